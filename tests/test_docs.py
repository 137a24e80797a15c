"""The manual agrees with the code, and with itself."""

import re
from pathlib import Path

import pytest

from docs import generate

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_contributors_guide_names_modules_that_exist():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "docs/contributor.md").read_text())
    missing = [x for x in named if not ((ROOT / "ach_hub" / x).exists() or (ROOT / x).exists())]
    assert named and not missing


def test_the_reference_has_every_setting_as_it_is():
    """When this fails: python -m docs.generate"""
    page = generate.PAGE.read_text()
    assert page == generate.generated(page)
    assert sorted(" ".join(generate.TABLE.findall(page)).split()) == sorted(generate.OWNERS)


def test_the_threat_model_names_tests_that_exist():
    named = set(re.findall(r"test_\w+", (generate.PAGE.parent / "security.md").read_text()))
    code = "".join(file.read_text() for file in Path(__file__).parent.rglob("test_*.py"))
    assert named and named <= set(re.findall(r"def (test_\w+)", code))
