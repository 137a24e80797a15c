"""What the name of a file or a folder says that it is. No I/O."""

import posixpath
import re

from ...workspace.merge import is_notebook

PAGE_TYPES = (".md", ".markdown", ".rmd", ".qmd", ".rst")
SOURCE_TYPES = (
    *(".cu", ".cuf", ".cuh", ".hip", ".cl", ".metal", ".mm", ".c", ".cc", ".cpp", ".cxx", ".h"),
    *(".hpp", ".f", ".f90", ".f95", ".f03", ".f08", ".py", ".jl", ".rs", ".r", ".sh", ".slurm"),
    *("/makefile", "/cmakelists.txt"),
)
# A whole name, or its end, or the start of a folder's name or of one with a number.
_SOLVED = r"(?:solutions?|answers|solved|solns?)"
SOLVED = re.compile(rf"(?:^|[ _.(-]{{1,9}}){_SOLVED}\)?$|^{_SOLVED}[ _.-]*(?=\d)", re.IGNORECASE)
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


def is_page(path: str) -> bool:
    return path.lower().endswith(PAGE_TYPES)


def is_document(path: str) -> bool:
    return is_notebook(path) or is_page(path)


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
    folders = inside.split("/")[:-1]
    return bool(SOLVED.search(stem(inside))) or any(map(SOLVED_FOLDER.search, folders))


def unsolved(inside: str) -> str:
    """The path of the exercise that a solution answers, if that lies beside it."""
    *folders, name = inside.split("/")
    base, extension = posixpath.splitext(name)
    kept = (folder for folder in folders if not SOLVED_FOLDER.search(folder))
    return "/".join([*kept, SOLVED.sub("", base) + extension])
