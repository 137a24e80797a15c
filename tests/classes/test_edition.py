"""Which solutions a learner's edition holds back."""

from dataclasses import replace

from ach_hub.classes.edition import ANYONE, Edition
from ach_hub.classes.model import Member
from ach_hub.content.revisions import revision_of

from ..rigs.classes import CLASS
from ..rigs.repository import LESSON, SECOND, SOLUTION, notebook
from ..rigs.tutorials import mirrored


def test_every_kind_of_solution_is_held_until_its_lesson_is_released(repository, tmp_path):
    others = [
        "tutorials/vectors/notebooks/advanced/10__scaling_Solution.ipynb",
        "tutorials/vectors/notebooks/Solutions/of no lesson.IPYNB",
        "tutorials/vectors/notebooks/.ipynb_checkpoints/x__SOLUTION-checkpoint.ipynb",
        "tutorials/vectors/test/y__SOLUTION.ipynb",
    ]
    folder = "tutorials/vectors/notebooks/advanced/Solutions"
    sources = {f"{folder}/scale.cu": '#include "scale.h" // solved', f"{folder}/scale.h": "solved"}
    others += [f"{folder}/data/of_no_lesson.csv", "tutorials/vectors/src/solution/Makefile"]
    others += ["tutorials/vectors/notebooks/basics/solutions/scale.cu"]  # another module's, copied
    repository.commit(dict.fromkeys(others, notebook("# solved")) | sources)
    repository.commit({SECOND: notebook("%%writefile Sources/scale.cu\n// TODO")})
    mirror, tutorials = mirrored(repository, tmp_path)
    tutorial, holding = tutorials["vectors"], replace(CLASS, hold_solutions=True)

    def readable(class_, member=ANYONE):
        revision = revision_of(
            mirror, tutorial.commit, tutorial.root, Edition(class_, member, tutorial)
        )
        with mirror.tree(revision.id) as tree:
            return {path for path in tree.entries if b"solved" in tree.read(path)}

    assert readable(holding) == set()
    assert readable(replace(holding, released=(LESSON,))) == {SOLUTION}
    assert readable(holding, Member("ada", released=(SECOND,))) == {*sources, others[0], others[4]}
    both = replace(holding, released=(LESSON, SECOND))
    assert readable(both) == {SOLUTION, *sources, others[0], *others[4:]}
    assert readable(CLASS) == {SOLUTION, *sources, *others}
