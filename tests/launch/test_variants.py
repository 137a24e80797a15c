import pytest
from traitlets import TraitError

from ach_hub.gpu.model import Driver, Gpu
from ach_hub.launch.variants import best_variant, layer_name
from ach_hub.releases.settings import Releases

ALL = ["cpu", "cuda11.8", "cuda12.4", "cuda12.9", "cuda13.1"]


@pytest.mark.parametrize(
    ("variants", "capabilities", "cuda", "picked"),
    [
        (ALL, [], None, "cpu"),
        (ALL[1:], [], None, "cuda13.1"),
        (ALL, [8.9], (13, 2), "cuda13.1"),
        (ALL, [8.9], (12, 8), "cuda12.4"),
        (ALL, [8.9, 7.0], (13, 2), "cuda12.9"),
        (["cpu", "cuda13.1"], [8.9], (13, 0), "cuda13.1"),
        (["cpu", "cuda13.1"], [8.9], (12, 8), None),
        (["cpu", "cuda"], [None], None, "cuda"),
        (ALL, [None], None, "cuda11.8"),
    ],
)
def test_a_seat_gets_the_newest_variant_that_it_can_run(variants, capabilities, cuda, picked):
    gpus = [Gpu("GPU-a", "x", capability=each) for each in capabilities]
    assert best_variant(variants, gpus, Driver("1", cuda)) == picked


def test_packages_outlast_a_release_but_never_cross_to_another_image_or_variant():
    assert layer_name("r/t:cpu-1234567-89abcdef") == layer_name("r/t:cpu-7654321-00000000")
    apart = ["r/t:cpu-1234567-89abcdef", "r/t:cuda13.1-1234567-89abcdef", "r/t:1", "r/t:2", "q/t:1"]
    assert len({*map(layer_name, apart)}) == len(apart)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"registry": "https://example.org"}, "no https"),
        ({"variants": {"t": {"gpu": {}}}}, "not a variant"),
        ({"variants": {"t": {"cpu": {"buildargs": {}}}}}, "Did you mean build_args"),
    ],
)
def test_wrong_settings_are_refused(settings, says):
    with pytest.raises(TraitError, match=says):
        Releases(**settings)
