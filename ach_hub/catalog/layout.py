"""Where a repository keeps its tutorials, and where each keeps the files that set it up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..content.tree import MAX_PATH, Files
from .model import Problem

# NVIDIA's tutorials are moving from the first to the second.
SETUP_FOLDERS = ("brev", "docker")
COMPOSE_NAMES = ("docker-compose.yml", "docker-compose.yaml", "compose.yml", "compose.yaml")
COMPOSE_PLACES = " or ".join(f"{folder}/{COMPOSE_NAMES[0]}" for folder in SETUP_FOLDERS)
NOT_SERVED = "not-served"


def tutorial_files(tree: Files) -> dict[str, list[str]]:
    """List the tutorials' files, by the name of each tutorial's folder."""
    folders = defaultdict(list)
    for path, entry in tree.entries.items():
        top, *rest = parts = path.split("/")
        hidden = any(part.startswith(".") for part in parts)
        is_text = len(path) <= MAX_PATH and path.encode(errors="replace").decode() == path
        if top == "tutorials" and is_text and len(rest) > 1 and entry.is_file and not hidden:
            folders[rest[0]].append(path)
    return dict(sorted(folders.items()))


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
    reasons, roots = {}, {f"tutorials/{folder}" for folder in found}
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
