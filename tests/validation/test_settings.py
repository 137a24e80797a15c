"""What an operator may declare in `c.Validation.tutorials`."""

import pytest
from traitlets import TraitError

from ach_hub.validation.settings import Validation


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ({"schedule": "nightly"}, "03:00"),
        ({"schedule": "mun 03:00"}, "not a schedule"),
        ({"metric": {}}, "Did you mean metrics"),
        ({"metrics": {"x": "("}}, "not a regular expression"),
        ({"metrics": {"x": r"\d+"}}, "parentheses"),
        ({"metrics": {"x": {"pattern": "(.)", "requierd": True}}}, "metrics"),
        ({"metrics": {"x": "(.)"}, "parameters": {"x": "(.)"}}, "Rename"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_place(entry, says):
    with pytest.raises(TraitError, match=rf"tutorials\['t'\].*{says}"):
        Validation(tutorials={"t": entry})
