"""Reads the roster in a request, to enrol it or to show what enrolling would do. It blocks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..base.errors import AchError
from ..classes import forms
from ..classes.model import Member
from ..classes.roster import TOP, Question, Roster


def roster_in(form: forms.Roster) -> Roster:
    _read(form, roster := Roster())
    return roster


def preview(form: forms.Roster, members: Sequence[Member]) -> dict[str, Any]:
    """Show what enrolling a roster would do. A refused one has rows and columns, but no names."""
    roster, problem, setting = Roster(), None, None
    try:
        _read(form, roster)
    except Question as question:
        problem, setting = question.text, question.setting
    except AchError as error:
        problem = error.message
    removed = {member.name.lower() for member in members if member.removed}
    present = {member.name.lower(): member for member in members if not member.removed}
    names, left_out = ([], []) if problem else (roster.names, roster.left_out)
    barred = [name for name in names if name.lower() in removed]
    listed = {name.lower() for name in names}
    changed = [
        name
        for name, fields in roster.particulars.items()
        if name.lower() in present and replace(member := present[name.lower()], **fields) != member
    ]
    return {
        "names": [name for name in names if name not in barred],
        "added": [name for name in names if name not in barred and name.lower() not in present],
        # Guests and others who came by the link were never the registrar's to list.
        "dropped": [
            x.name for name, x in present.items() if x.rostered and listed and name not in listed
        ],
        "changed": changed,
        "particulars": {name: fields for name, fields in roster.particulars.items() if fields},
        "left_out": left_out
        + [f"{x} is left out: they were removed from the class." for x in barred],
        "problem": problem,
        "asks_for": setting and f"roster_{setting}",
        "sheets": roster.sheets,
        "lines": [{"line": row.line, "text": row.text} for row in roster.rows[:TOP]],
        "heading_line": roster.heading.line,
        "columns": [{"number": n, "text": text} for n, text in roster.columns.items()],
        "column": roster.column,
    }


def _read(form: forms.Roster, roster: Roster) -> None:
    if form.roster and form.roster_file is not None:
        raise AchError("Give the roster as names or as a file, not both.", status=400)
    if form.roster_file is not None:
        roster.read(form.roster_file, *form.choices)
    elif isinstance(form.roster, list):
        roster.names = form.roster
    elif form.roster and form.roster.strip():
        roster.read(form.roster, *form.choices)
