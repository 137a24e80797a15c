"""What the name of a file or a folder says that it is. No I/O."""

import posixpath
import re

from ...workspace.merge import is_notebook

PAGE_TYPES = (".md", ".markdown", ".rmd", ".qmd", ".rst")
CONVERTED_TYPES = (".html", ".pdf", ".tex", ".txt", ".py", ".jl", ".r")
SOURCE_TYPES = (
    *(".cu", ".cuf", ".cuh", ".hip", ".cl", ".metal", ".mm", ".c", ".cc", ".cpp", ".cxx", ".h"),
    *(".hpp", ".f", ".f90", ".f95", ".f03", ".f08", ".py", ".jl", ".rs", ".r", ".sh", ".slurm"),
    *("/makefile", "/cmakelists.txt"),
)
# A name's last word, or its first if a number follows.
_SOLVED = r"(?:solutions?|answers|solved|solns?)"
_NEW_WORD = r"^|(?:[ _.-]with)?[ _.(-]{1,9}|(?<=\d)|(?-i:(?<=[a-z])(?=[A-Z][a-z]))"
SOLVED = re.compile(
    rf"(?:{_NEW_WORD}){_SOLVED}\)?(?:[ _.-]v\d+)?$|^{_SOLVED}[ _.-]*(?=\d)",
    re.IGNORECASE,
)
MENTIONS_SOLVED = re.compile(rf"(?<![a-z])(?:{_SOLVED}|sol|answer)(?![a-z])", re.IGNORECASE)
# What Jupyter, its converters, Python and file managers add to the name of a copy.
COPIED = re.compile(
    r"(?:-checkpoint|[ -]{1,3}copy ?\d{0,3}| ?\(\d{1,3}\)|\.cpython-\d+"
    r"|\.(?:ipynb|md|rst|py|cu|c|cpp|slides|nbconvert|tar)){1,3}$",
    re.IGNORECASE,
)
SOLVED_FOLDER = re.compile(rf"(?:^|[ _.-]){_SOLVED}$|^{_SOLVED}[ _.\d-]", re.IGNORECASE)
ABOUT_THE_REPOSITORY = re.compile(
    r"licen[cs]e.*|copying|contribut(ing|ors)|code.of.conduct|change(log|s)|authors|citation"
    r"|security|notice|todo|agents|claude|.*_template",
    re.IGNORECASE,
)
START = re.compile(
    r"[\d_ .-]{0,9}(?:start(?:[_ -].*)?|.*[_ -]start(?:[_ -]here)?(?<!quick.start)|index|toc"
    r"|(?:table.of.)?contents|welcome|syllabus|schedule|summary)",
    re.IGNORECASE,
)
NUMBERED = re.compile(
    r"\d|(?:lect(?:ure)?|lab|week|hw|homework|session|day|part|ch(?:apter)?|module|unit|ex"
    r"|exercise|task|lesson|assignment|project|practical|tutorial|episode|step)[ _.-]*\d",
    re.IGNORECASE,
)
NOT_TAUGHT = {"_build", "node_modules", "site-packages", "__pycache__", "__macosx", "_templates"}


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def original(path: str) -> str:
    """The path with no ending, which a file shares with its copies and its other formats."""
    folders = [x for x in path.split("/")[:-1] if x != ".ipynb_checkpoints"]
    return "/".join([*folders, COPIED.sub("", stem(path))])


def is_page(path: str) -> bool:
    return path.lower().endswith(PAGE_TYPES)


def is_document(path: str) -> bool:
    return is_notebook(path) or is_page(path)


def is_converted(path: str) -> bool:
    """Whether a notebook or a page may have been converted to it."""
    return is_document(path) or path.lower().endswith(CONVERTED_TYPES)


def is_source(path: str) -> bool:
    return f"/{path}".lower().endswith(SOURCE_TYPES)


def is_readme(path: str) -> bool:
    return is_document(path) and stem(path).lower() == "readme"


def is_start(path: str) -> bool:
    """Whether it may be a table of contents."""
    return is_readme(path) or (is_document(path) and bool(START.fullmatch(stem(path))))


def is_about_the_repository(path: str) -> bool:
    return is_page(path) and bool(ABOUT_THE_REPOSITORY.fullmatch(stem(path)))


def is_numbered(path: str) -> bool:
    return bool(NUMBERED.match(posixpath.basename(path)))


def is_generated(path: str) -> bool:
    return not NOT_TAUGHT.isdisjoint(path.lower().split("/"))


def looks_solved(inside: str) -> bool:
    """Whether a file is a solution, by its path inside the course."""
    *folders, name = original(inside).split("/")
    folders = [x.removesuffix("_files") for x in folders]  # A converted notebook's pictures.
    return bool(SOLVED.search(name)) or any(map(SOLVED_FOLDER.search, folders))


def unsolved(inside: str) -> str:
    """The path of the exercise that a solution answers, if that lies beside it."""
    *folders, base = original(inside).split("/")
    kept = (folder for folder in folders if not SOLVED_FOLDER.search(folder))
    return "/".join([*kept, SOLVED.sub("", base) + posixpath.splitext(inside)[1]])
