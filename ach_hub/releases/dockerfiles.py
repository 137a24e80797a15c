"""Writes the Dockerfile of a tutorial's environment, and confines one that we don't trust."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from ..base.errors import AchError
from ..catalog.compose import image_name
from ..catalog.dockerfile import Instruction, instructions
from ..catalog.environment import OLDEST_PYTHON, Environment
from ..launch.runtime import NO_GPUS

MICROMAMBA = "mambaorg/micromamba:2"
SOURCE, CONDA = "/opt/course", "/opt/course-env"
BINDER_ARGUMENTS = {"NB_USER": "jovyan", "NB_UID": "1000"}
UNATTENDED = (
    "ARG DEBIAN_FRONTEND=noninteractive",
    "ARG PIP_BREAK_SYSTEM_PACKAGES=1",
    "ARG PIP_ROOT_USER_ACTION=ignore",
    "ARG PIP_NO_CACHE_DIR=1",
)
PYTHON = '"$(command -v python || command -v python3)"'
PIP = f"{PYTHON} -m pip install --progress-bar=off"
APT = "apt-get update && apt-get install -y --no-install-recommends"
HAVE_GIT = f"command -v git >/dev/null || {{ {APT} ca-certificates git; }}"
HAVE_PIP = f"""{{ {PYTHON} -m pip --version || {PYTHON} -m ensurepip --default-pip; }} \\
    >/dev/null 2>&1 || {{ {APT} python3-pip; }}
{PYTHON} -c 'import sys; sys.version_info < (3, {OLDEST_PYTHON}) and sys.exit(
    "This is Python %d.%d, and the server needs 3.{OLDEST_PYTHON} or later. Ask for a newer one."
    % sys.version_info[:2])'"""
# pip does nothing, unless a repository has left out or made older what JupyterLab needs.
HAVE_JUPYTERLAB = f"{HAVE_PIP}\n{PIP} --quiet 'jupyterlab>=4,<5'"
COMMENT = "# "  # begins a script with what it does, for the log

PLAIN = ("ARG", "ENV", "SHELL", "USER", "WORKDIR")
# The hub decides how a server runs, and tells its own containers and images by their labels.
DROPPED = (
    "CMD",
    "ENTRYPOINT",
    "EXPOSE",
    "HEALTHCHECK",
    "LABEL",
    "MAINTAINER",
    "STOPSIGNAL",
    "VOLUME",
)
# Docker gives these to every step, and keeps them out of an image's history unless declared.
PROXY = re.compile(r"(https?|ftp|no)_proxy|(HTTPS?|FTP|NO)_PROXY")
HINTS = re.compile(r"--link(=\w+)?|--mount=type=cache,\S*")  # They only make BuildKit faster.
OWNER = r"--chown=[\w$:{}.-]+"
FLAGS = {"FROM": "--platform=.*", "RUN": "", "ADD": OWNER, "COPY": f"{OWNER}|--from=.*"}
STAGE_NUMBER = re.compile("--from=[0-9]{1,2}")
LOCAL_FILE = re.compile(r"[\w./*?@+-]+")
VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::-([^}]*))?\})")


def dockerfile_for(environment: Environment, base: str, own: str, variables: Iterable[str]) -> str:
    """`own` is the text of the repository's Dockerfile, if it has one."""
    lines = [own or f"FROM {base}", "", "USER root", *UNATTENDED, *_declared(variables)]
    lines += [_run("Checking for Git", HAVE_GIT)]  # First, since pip may install from it.
    lines += () if environment.dockerfile else _steps(environment)
    return "\n".join([*lines, _run("Checking for JupyterLab 4", HAVE_JUPYTERLAB), ""])


def _declared(variables: Iterable[str]) -> list[str]:
    return [f"ARG {name}" for name in variables if not PROXY.fullmatch(name)]


def _steps(environment: Environment) -> Iterator[str]:
    folder = f"{SOURCE}/{environment.folder}"
    if packages := environment.apt_packages:
        script = f'{APT} "$@" && rm -rf /var/lib/apt/lists/*'
        yield _run(f"Installing {environment.apt}", script, *packages)
    yield f"COPY . {SOURCE}"
    if environment.conda or environment.python:
        wanted = ["--file", f"{SOURCE}/{environment.conda}"]
        if not environment.conda:
            wanted = ["--channel=conda-forge", f"python={environment.python}"]
        # A build has no GPU, and conda would then choose the CPU's PyTorch without a word.
        script = f"""export MAMBA_ROOT_PREFIX=/tmp/mamba
export CONDA_OVERRIDE_CUDA="${{CONDA_OVERRIDE_CUDA-${{CUDA_VERSION%.*}}}}"
micromamba create --yes --prefix {CONDA} "$@"
micromamba install --yes --prefix {CONDA} --channel=conda-forge 'jupyterlab>=4.2,<5' pip
rm -rf /tmp/mamba"""
        yield f"COPY --from={MICROMAMBA} /bin/micromamba /usr/local/bin/micromamba"
        yield _run(f"Installing {environment.conda or environment.runtime}", script, *wanted)
        yield f"ENV CONDA_PREFIX={CONDA} PATH={CONDA}/bin:$PATH"
    if path := environment.requirements:
        script = f'{HAVE_PIP}\ncd "$1"; {PIP} -r "$2"'
        yield _run(f"Installing {path}", script, folder, f"{SOURCE}/{path}")
    if path := environment.post_build:
        yield _run(f"Running {path}", 'cd "$1"; chmod +x "$2"; "$2"', folder, f"{SOURCE}/{path}")


def _run(title: str, script: str, *arguments: str) -> str:
    """As a JSON list, so that the repository's paths stay text."""
    script = f"{COMMENT}{' '.join(title.split())}\n{script}"
    return f"RUN {json.dumps(['/bin/sh', '-ec', script, 'sh', *arguments])}"


def confined(text: str, label: str, variables: Iterable[str]) -> tuple[str, list[str]]:
    """Write a Dockerfile anew for Docker's classic builder, and list the images that it uses.

    Each instruction takes one line, and each image is named outright, so the engine can't read
    more into it than we do. No step gets a GPU, and the engine itself downloads nothing.
    """
    lines, images, stages = list[str](), list[str](), list[str]()
    arguments, may_have_gpus = dict[str, str](), True

    def used(name: str, finished: list[str]) -> str:
        if not name or name.lower() not in (*finished, "scratch"):
            images.append(image_name(name))
        return name

    for each in (each for each in instructions(text) if each.name not in DROPPED):
        flags = [flag for flag in each.flags if not HINTS.fullmatch(flag)]
        try:
            _check(each, flags)
            if each.name == "FROM":
                base, *alias = _expanded(each.rest, arguments).split() or [""]
                lines += [" ".join(["FROM", used(base, stages), *alias]), f"LABEL {label}"]
                lines += _declared(variables)
                stages.append("".join(alias[1:]).lower())
                may_have_gpus = True
                continue
            for flag in flags:
                if flag.startswith("--from=") and not STAGE_NUMBER.fullmatch(flag):
                    used(flag.removeprefix("--from="), stages[:-1])
        except AchError as error:
            raise AchError(f"Line {each.line} of the Dockerfile: {error}") from None
        if each.name == "ARG" and not stages:
            for name, _, value in (word.partition("=") for word in each.rest.split()):
                arguments[name] = _expanded(value.strip("\"'"), arguments)
        if each.name == "RUN" and may_have_gpus:
            lines += [f"ENV {name}={value}" for name, value in NO_GPUS.items()]
        may_have_gpus = each.name == "ENV" or (may_have_gpus and each.name != "RUN")
        rest = json.dumps(each.paths) if each.name == "ADD" else each.rest
        lines.append(" ".join([each.name, *flags, rest]))
    return "\n".join([*lines, ""]), [*dict.fromkeys(images)]


def _check(each: Instruction, flags: list[str]) -> None:
    if each.name not in (*PLAIN, *FLAGS):
        raise _unsupported(each.name)
    if each.rest.endswith("\\") or each.rest.startswith(("<<", "--")):
        raise _unsupported(f"{each.name} {each.rest}")
    for flag in flags if each.name in FLAGS else ():
        if not re.fullmatch(FLAGS[each.name], flag, re.ASCII):
            raise _unsupported(f"{each.name} {flag}")
    if each.name == "ADD" and not all(map(LOCAL_FILE.fullmatch, each.paths[:-1])):
        raise AchError("ADD may name only the repository's files. Download with RUN, or use COPY.")


def _unsupported(what: str) -> AchError:
    return AchError(
        f"The hub's confined builder doesn't take {what[:60]!r}. Write it without that, "
        "or ask the operator to build it with `ach-hub images release`."
    )


def _expanded(text: str, arguments: Mapping[str, str]) -> str:
    return VARIABLE.sub(lambda x: arguments.get(x[1] or x[2]) or x[3] or "", text[:1000])[:1000]


def as_progress(line: str) -> str:
    """Say a step of ours by its title, since its script would tell a lecturer little."""
    return re.sub(rf'RUN \["/bin/sh", "-ec", "{COMMENT}(.*?)\\n.*', r"\1", line)
