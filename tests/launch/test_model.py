import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ach_hub.base.errors import AchError
from ach_hub.base.names import slug
from ach_hub.base.state import State
from ach_hub.launch.model import CPU_HOST, choose, plan
from ach_hub.launch.seats import Seats

from ..rigs.tutorials import TUTORIALS, VECTORS, WAVES


def test_form_link_and_api_options_agree():
    form = {"tutorial": ["vectors"], "syllabus": ["short"], "gpus": ["2"], "exclusive": ["on"]}
    api = {"tutorial": "r/vectors", "syllabus": "short", "gpus": 2, "exclusive": True}
    assert choose(form, TUTORIALS, {}) == choose(api, TUTORIALS, {})
    assert choose(form, TUTORIALS, {}).as_options() == api


def test_no_options_mean_the_last_choice_while_it_exists():
    last = {"tutorial": "r/vectors", "syllabus": "short"}
    assert choose({}, TUTORIALS, last).syllabus == "short"
    assert choose({}, TUTORIALS, last | {"syllabus": "gone"}).syllabus is None
    assert choose({}, [WAVES], last).tutorial is WAVES
    assert choose({"syllabus": "short"}, TUTORIALS, {}).tutorial is VECTORS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tutorial": "Vectors"}, "Did you mean vectors. Choose from: waves, vectors"),
        ({"tutorial": "vectors", "syllabus": "x"}, "Choose from: short"),
        ({"tutorial": "waves", "syllabus": "short"}, "It has none"),
        ({"image": "mine"}, "Choose from: tutorial, syllabus, gpus, exclusive"),
        ({"tutorial": ["waves", "vectors"]}, "one value"),
        ({"tutorial": {"a": 1}}, "one value"),
        *(({"gpus": wrong}, "count") for wrong in (-1, 1.5, True, "all", "9" * 5000)),
        ({"exclusive": "maybe"}, "true or false"),
    ],
)
def test_a_wrong_option_says_what_is_right(options, message):
    with pytest.raises(AchError, match=message) as error:
        choose(options, TUTORIALS, {})
    assert error.value.status == 400


def test_a_host_with_no_gpu_runs_on_the_cpu_and_says_so():
    launch = plan(choose({}, TUTORIALS, {}), host_has_gpus=False, stale=False)
    assert (launch.gpus, launch.gpu_notice) == (0, CPU_HOST)


def test_a_launch_survives_storage(tmp_path):
    launch = plan(choose({"tutorial": "vectors"}, TUTORIALS, {}), True, stale=False)
    seats = Seats(State(folder=tmp_path))
    seats.open("ada", "", "token", launch)
    assert [seat.launch for seat in seats.all()] == [launch]
    [(stored,)] = seats.state.read("SELECT launch FROM seats")
    assert json.loads(stored) == json.loads(json.dumps(asdict(launch)))


def test_workspace_names_never_change():
    launch = plan(choose({}, TUTORIALS, {}), True, stale=False)
    assert launch.workspace("Ada@example.org") == "ada-example-org-waves-r-f7fba53bffff9cbb"


@given(st.lists(st.text(), min_size=1, max_size=4), st.lists(st.text(), min_size=1, max_size=4))
def test_slugs_are_valid_and_distinct(one, other):
    assert (slug(*one) == slug(*other)) == (one == other)
    assert slug(*one).replace("-", "").isalnum()
    assert slug(*one).isascii() and len(slug(*one)) <= 100
