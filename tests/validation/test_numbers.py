import re

import pytest

from ach_hub.validation import numbers

FROM_THE_DOCS = r"([\d.]+) GB/s"


@pytest.mark.parametrize("pattern", [FROM_THE_DOCS, r"(\S+) GB/s", r"rate: (\d*)"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("125", 125), ("0.125", 0.125), ("0,125", 0.125)],
        *[("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1,234,567", 1234567), ("1.234", 1.234)],
        *[("1.5e-05", 1.5e-05), ("1,5E3", 1500), ("1e999", None)],
    ],
)
def test_a_metric_is_the_whole_number_that_was_printed(pattern, text, value):
    found = numbers.printed(re.search(pattern, f"rate: {text} GB/s"))
    assert (found, numbers.value_of(found)) == (text, value)


@pytest.mark.parametrize(
    ("pattern", "output", "value"),
    [
        (FROM_THE_DOCS, "change: -3 GB/s", -3),
        (FROM_THE_DOCS, "10-20 GB/s", 20),
        (FROM_THE_DOCS, "copy...5.5 GB/s", None),
        (FROM_THE_DOCS, "1,2,3 GB/s", 3),
        (r"^(\d+),", "12,5", 12),
        (r",(\d+)$", "12,5", 5),
        (FROM_THE_DOCS, "\u22123 GB/s", -3),
        (r"([\d,]+) GB/s", "12,5 GB/s", 12.5),
        (r"rate(=\d+)?", "rate 5", None),
    ],
)
def test_what_only_lies_beside_a_metric_is_left_out(pattern, output, value):
    assert numbers.value_of(numbers.printed(re.search(pattern, output))) == value


@pytest.mark.parametrize(
    ("pattern", "output", "cause"),
    [
        (r"(\S+) GB/s", "1,234 GB/s", "thousands or decimals"),
        (FROM_THE_DOCS, "12,5 GB/s", "Put the comma in the pattern"),
        (r"shape=\((\d+)", "shape=(3,4)", "Put the comma in the pattern"),
        (r"([\d.]+)$", "1024,53", "Put the comma in the pattern"),
    ],
)
def test_a_number_that_can_be_read_two_ways_has_no_value_and_says_why(pattern, output, cause):
    found = numbers.printed(re.search(pattern, output))
    assert numbers.is_number(found) and numbers.value_of(found) is None
    assert cause in numbers.doubt_about(found)
