"""A run's report as JUnit XML."""

from dataclasses import replace
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from ach_hub.validation.junit import junit
from ach_hub.validation.model import Outcome
from ach_hub.validation.verdict import describe

from ..rigs.validation import ORDER, run


@given(st.text(min_size=1))
def test_any_output_makes_well_formed_junit(text):
    failed = replace(run(1), outcomes=(Outcome("a.ipynb", 1, text, 3, text, text, {"size": text}),))
    unreached = replace(failed, order=replace(ORDER, paths=("a.ipynb", "b.ipynb")), failure=text)
    suite = ElementTree.fromstring(junit(describe(unreached, [], 2)))[0]
    assert [suite.get(each) for each in ("tests", "failures", "errors", "skipped")] == [*"3111"]
