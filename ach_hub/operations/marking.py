"""Marks a notebook for a command, and first makes its key if need be. It blocks."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from ..base.errors import AchError
from ..classroom import marking
from ..classroom.classroom import Classroom
from ..classroom.keys import Assignment
from ..exercises.key_store import Entry
from ..exercises.notebooks import Notebook
from ..validation.model import Run
from .validation import follow, hub_for

KEPT_SECONDS = 30 * 86400  # for which a key is kept after a command has used it


def mark_notebook(
    classroom: Classroom,
    assignment: Assignment,
    notebook: Notebook,
    asker: str,
    config: Path | None,
    say: Callable[[str], None],
    *,
    new_key: bool = False,
    cell_seconds: float | None = None,
) -> marking.Marks:
    store, key_id = classroom.keys, assignment.key_name.id
    classroom.runs.prune()
    making = marking.for_key(classroom, assignment, asker, background=False)
    with hub_for(classroom, making.order, config, say) as hub, contextlib.ExitStack() as stack:
        placed = []

        def carry_out(errand: marking.Errand, purpose: str) -> Run:
            """Return as soon as there is a result. The hub clears the server away meanwhile."""
            placed.append(id_ := errand.place(hub.runs).id)
            stack.callback(hub.runs.forget, id_)
            return follow(
                hub, id_, lambda run: say(f"{purpose}: {run.step}"), until=lambda x: x.has_result
            )

        def make_key() -> Entry:
            run = carry_out(making, "Making the key")
            entry = marking.take_key(classroom, assignment, hub.runs, run, KEPT_SECONDS)
            if entry.failure:
                raise AchError(
                    f"No key could be made for {assignment.lesson.path}. {entry.failure}"
                )
            return entry

        entry = store.entry(key_id)
        if new_key or not (entry and store.key(key_id)) or entry.next_try <= time.time():
            entry = make_key()
        store.keep(key_id, KEPT_SECONDS)
        answers = marking.for_notebook(classroom, assignment, notebook, asker, False, cell_seconds)
        run = carry_out(answers, "Marking")
        if (
            run.conditions.backend and run.conditions.image_id != entry.image_id
        ):  # Its name has moved.
            make_key()
        key = store.key(key_id)
        assert key
        marks = marking.take_marks(key, hub.runs, run)
        for id_ in placed if hub is classroom else ():
            follow(hub, id_, lambda run: None)
        return marks
