"""Decides which cells are observed, and which of their variables.

Only names that the lesson itself shows are watched. Any other is the solution's private choice,
which a right answer need not share.
"""

import ast
import re
from collections.abc import Iterable, Sequence

from ..server.exercises.sheet import Watch
from ..workspace.code import parse, statements
from ..workspace.writefile import written_file
from .flow import Flow, use_of
from .plan import CodeCell
from .set_up import imports

MAX_WATCHED = 12  # before a cell, and after it. Each takes a millisecond or two.
MAX_RELATED = 40
SETTING = re.compile(r"[=(,{] (- )?(0 \. )?\d*[1-9]")  # in a line of a source file
# It finds names in code that is not yet valid, and in code that is commented out.
ASSIGNED = re.compile(r"^[ \t]*(?:# *)?\(?((?:\w+ *, *)*\w+)\)? *(?::[^=\n]+)?=(?!=)", re.MULTILINE)


def with_watches(code: Sequence[CodeCell]) -> tuple[CodeCell, ...]:
    flow, public, related = Flow(), set[str](), list[str]()
    reads, modules, words = [], _modules(code), _lesson_words(code)
    for each in code:
        use = use_of(each.solved)
        reads.append(flow.reads(use))
        flow.add(use, each.exercise, use.touches & flow.sources.keys() - modules)
    found = []
    for at, each in enumerate(code):
        use = use_of(each.solved)
        used, needed = _used_later(code, reads, at)
        needed &= words
        if each.exercise:
            outputs = _answer_names(each, used, needed, public) - {*each.rules.ignore}
        else:
            outputs = use_of(each.source).sets | use_of(each.source).touches & public
        mine, theirs = imports(each.source), imports(each.solved)
        swapped = {name for name, line in mine.items() if theirs.get(name, line) != line}
        outputs = outputs - modules | swapped
        if each.cell is not None and (each.exercise or each.tests or any(reads[at].values())):
            shown = reads[at].keys() if each.exercise else _reached(each, reads[at])
            watch = Watch(
                inputs=_some(public & shown, first=outputs),
                outputs=_some(outputs, first=needed),
                asserts="" if each.rules.off else each.asserts,
                related=related[-MAX_RELATED:] if each.exercise else [],
                given=_given(each) if each.exercise else [],
            )
            each = each.model_copy(update={"watch": watch, "needed": (*sorted(needed & outputs),)})
        found.append(each)
        public = public - use.sets | (outputs if each.exercise else use_of(each.source).sets)
        related = [name for name in related if name not in use.sets]
        related += _some(outputs) if each.exercise else []
    return (*found,)


def _reached(each: CodeCell, reads: Iterable[str]) -> set[str]:
    """What a cell reads, but for what only its hidden tests do."""
    hidden = use_of(each.solved).reads - use_of(each.source).reads
    return {*reads} - hidden


def _modules(code: Sequence[CodeCell]) -> set[str]:
    return {name.partition(".")[0] for each in code for name in imports(each.solved)}


def _some(names: Iterable[str], first: Iterable[str] = ()) -> list[str]:
    names = sorted(filter(str.isidentifier, names), key=lambda name: (name not in first, name))
    return names[:MAX_WATCHED]


def _used_later(
    code: Sequence[CodeCell], reads: Sequence[Iterable[str]], at: int
) -> tuple[set[str], set[str]]:
    """The names of a cell that later cells read, and those that the lesson's own code reads."""
    use = use_of(code[at].solved)
    alive, used, needed = use.sets | use.touches, set[str](), set[str]()
    for later, names in zip(code[at + 1 :], reads[at + 1 :], strict=True):
        used |= alive & {*names}
        if later.cell is not None and not later.exercise:
            needed |= alive & {*names}
        alive -= use_of(later.solved).sets
    return used, needed


def _lesson_words(code: Sequence[CodeCell]) -> set[str]:
    return {word for each in code for word in re.findall(r"\w+", each.source)}


def _answer_names(each: CodeCell, used: set[str], needed: set[str], public: set[str]) -> set[str]:
    """The variables that hold an exercise's answer, without the steps on the way to it."""
    use = use_of(each.solved)
    asked = {name for names in ASSIGNED.findall(each.source) for name in re.findall(r"\w+", names)}
    asked |= use_of(each.source).sets | {*re.findall(r"`(\w+)[`(]", each.about + each.source)}
    asked |= {*re.findall(r"\w{3,}", each.about + each.source)} & use.sets
    mentioned = asked | {*re.findall(r"\w+", each.source)} & use.sets & used
    final: set[str] = set()
    for node in tree.body if (tree := parse(each.solved)) else ():
        step = use_of(ast.unparse(node))
        if step.sets and not step.later:
            final -= step.reads
        is_simple = not isinstance(
            node, ast.For | ast.While | ast.With | ast.Import | ast.ImportFrom
        )
        final |= step.sets if is_simple else (step.sets | step.touches) & step.reads
    in_place = use.touches & (public | asked) - (use.sets - final - used)
    return needed | use.sets & mentioned & (used | final) | in_place


def _given(each: CodeCell) -> list[str]:
    """The lesson's own settings, trial calls and asserts. A result depends on their staying."""
    use, found = use_of(each.solved), []
    tree, common = parse(each.solved), statements(each.source)
    if written_file(each.source) and not tree:
        return sorted(filter(SETTING.search, common & statements(each.solved)))
    nodes = [*ast.walk(tree)] if tree else []
    stored = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    for node in tree.body if tree else ():
        if (text := ast.unparse(node)) not in common:
            continue
        step, parts = use_of(text), [*ast.walk(node)]
        is_setting = isinstance(node, ast.Assign) and all(stored.count(n) == 1 for n in step.sets)
        has_number = any(isinstance(getattr(part, "value", None), int | float) for part in parts)
        is_trial = step.reads & use.later.keys() or is_setting and not step.reads & {*stored}
        if is_trial and has_number and not step.later or "assert" in text:
            found.append(text)
    return found
