"""Reads a cell's code without its comments and layout."""

import ast
import hashlib
import re
import warnings

from .writefile import written_file

# A magic or a shell command, which may be assigned, or a call for help such as `np.sum?`.
MAGIC = re.compile(r"^([ \t]*(?:\w+ *= *)?)([%!?](?!=).*|[\w.]+\?+$)", re.MULTILINE)
TIMED = re.compile(r"^([ \t]*)%time[ \t]+", re.MULTILINE)
STRING = r"""(?<!\\)"(?:\\.|[^"\\\n])*"|(?<!\\)'(?:\\.|[^'\\\n])*'"""
HASH_COMMENTS = rf"({STRING})|#.*"
COMMENTS = {  # by a file's ending
    r"c|cc|cpp|cxx|cu|cuh|h|hpp": rf"({STRING})|//.*|/\*[\s\S]*?(?:\*/|\Z)",
    r"f|f90|f95|f03|cuf": rf"({STRING}|!\$.*)|!.*",  # `!$acc` is a directive.
}


def parse(code: str) -> ast.Module | None:
    """A cell's Python, with each magic as a list of its text. None if it is no Python."""
    code = MAGIC.sub(lambda magic: f"{magic[1]}[{magic[2].strip()!r}]", TIMED.sub(r"\1", code))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def statements(code: str) -> set[str]:
    """A cell's statements, written in one way. Of code that is no valid Python, its lines."""
    if (ending := _ending(code)) != "py":
        return {_tokens(line) for line in _without_comments(code, ending).splitlines()}
    trees = [tree] if (tree := parse(code)) else filter(None, map(parse, code.splitlines()))
    try:
        return {ast.unparse(node) for tree in trees for node in tree.body}
    except RecursionError:
        return set()


def digest(code: str) -> str:
    """It is the same for two cells if `same_code` holds."""
    return hashlib.sha256(essence(code).encode(errors="replace")).hexdigest()[:16]


def same_code(one: str, other: str) -> bool:
    """Whether two cells differ in no more than comments, docstrings and white space."""
    return one == other or essence(one) == essence(other)


def essence(code: str) -> str:
    ending = _ending(code)
    if ending == "py" and (tree := parse(code)):
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
                node.value = ast.Constant("")
        try:
            return ast.dump(tree)
        except RecursionError:
            return code
    return _tokens(_without_comments(code, ending))


def _ending(code: str) -> str:
    return (written_file(code) or ".py").rpartition(".")[2].lower()


def _tokens(code: str) -> str:
    return " ".join(re.findall(r"\w+|\S", code))


def _without_comments(code: str, ending: str) -> str:
    comments = next((c for e, c in COMMENTS.items() if re.fullmatch(e, ending)), HASH_COMMENTS)
    return re.sub(comments, lambda found: found[1] or "", code)
