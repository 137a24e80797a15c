"""Where a repository keeps its tutorials, and where each keeps the files that set it up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..content.tree import MAX_PATH, Files
from .model import Problem
from .recipe import HPCCM_RECIPE

# NVIDIA's tutorials are moving from the first to the second.
SETUP_FOLDERS = ("brev", "docker")
COMPOSE_NAMES = ("docker-compose.yml", "docker-compose.yaml", "compose.yml", "compose.yaml")
SETUP_FILES = (*COMPOSE_NAMES, HPCCM_RECIPE, "test.bash")
COMPOSE_PLACES = " or ".join(f"{folder}/{COMPOSE_NAMES[0]}" for folder in SETUP_FOLDERS)
SLIDE_TYPES = (".pdf", ".pptx", ".ppt", ".odp", ".key")
NOT_SERVED = "not-served"


def root_of(folder: str) -> str:
    return f"tutorials/{folder}"


def files_in(tree: Files, root: str) -> list[str]:
    """The files under `root` that can be lessons or go with them. Hidden ones can't."""
    prefix = f"{root}/" if root else ""
    return [
        path
        for path, entry in tree.entries.items()
        if entry.is_file and path.startswith(prefix) and "/." not in f"/{path[len(prefix) :]}"
        if len(path) <= MAX_PATH and path.encode(errors="replace").decode() == path
    ]


def tutorial_files(tree: Files, within: str = "") -> dict[str, list[str]]:
    """List the tutorials' files, by the name of each tutorial's folder."""
    folders = defaultdict(list)
    for path in files_in(tree, "tutorials"):
        _, folder, *rest = path.split("/")
        if rest and within in ("", "tutorials", root_of(folder)):
            folders[folder].append(path)
    return dict(sorted(folders.items()))


def is_nvidias(tree: Files, within: str = "") -> bool:
    """Whether the repository, or that folder of it, is laid out like NVIDIA's.

    Any course may have a folder called docker, and one of NVIDIA's may lack a file for a while.
    """
    for folder, paths in tutorial_files(tree, within).items():
        inside = {path.removeprefix(f"{root_of(folder)}/").lower() for path in paths}
        folders = {path.rpartition("/")[0].partition("/")[0] for path in inside}
        is_set_up = not inside.isdisjoint(f"docker/{name}" for name in SETUP_FILES)
        if "brev" in folders or ("notebooks" in folders and is_set_up):
            return True
    return False


def compose_file(paths: Iterable[str], root: str) -> str | None:
    """The Compose file of the tutorial in `root`, or where it belongs if it is missing.

    The image's recipe and the test script lie beside it. None if there is no set-up folder.
    """
    by_name = {path.removeprefix(f"{root}/").lower(): path for path in paths}
    for name in (f"{folder}/{file}" for folder in SETUP_FOLDERS for file in COMPOSE_NAMES):
        if name in by_name:
            return by_name[name]
    for folder in SETUP_FOLDERS:
        if any(name.startswith(f"{folder}/") for name in by_name):
            return f"{root}/{folder}/{COMPOSE_NAMES[0]}"
    return None


def not_served(root: str, reason: str) -> Problem:
    return Problem(
        root.encode(errors="replace").decode(), f"It is not served. {reason}", NOT_SERVED
    )


def overlooked(tree: Files, found: Iterable[str]) -> Iterator[Problem]:
    """What looks like a tutorial, but is not among the folders that `tutorial_files` has found."""
    reasons, roots = {}, {*map(root_of, found)}
    for path, entry in tree.entries.items():
        parts = path.split("/")
        if "/".join(parts[:2]) in roots:
            continue
        if len(parts) == 2 and parts[0] == "tutorials" and not entry.is_file:
            kind = "symbolic link" if entry.is_link else "submodule"
            reasons[path] = f"It is a {kind}. Put a copy of its files in its place."
        elif parts[-1].lower() in COMPOSE_NAMES and "".join(parts[-2:-1]).lower() in SETUP_FOLDERS:
            reasons["/".join(parts[:-2]) or "."] = (
                "A tutorial must be in tutorials/NAME, with a plain name that doesn't start with "
                "a dot. Move it there."
            )
    return (not_served(root[:MAX_PATH], reason) for root, reason in sorted(reasons.items()))
