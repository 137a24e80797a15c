"""Brings classes in line with the operator's declarations, whenever one of those changes."""

import json

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.names import slug
from ..classes import forms
from ..classes.model import Class
from ..classes.people import CONFIG
from . import enrolment, lifecycle
from .classroom import Classroom


async def apply_declarations(classroom: Classroom) -> None:
    failures = []
    for name in classroom.class_settings.declared:
        try:
            await _apply(classroom, name)
        except AchError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise AchError("\n".join(failures))


async def _apply(classroom: Classroom, name: str) -> None:
    """Apply the declared settings that changed. An instructor's changes to the others stay."""
    given = await in_thread(classroom.class_settings.declaration, name)
    form, fact = forms.NewClass.read(given), f"declared class {name}"
    now = {key: slug(json.dumps(value)) for key, value in given.items()}
    applied = await in_thread(classroom.state.recall, fact)
    before = json.loads(applied or "{}")
    changed = {key for key in now | before if now.get(key) != before.get(key)}
    if not changed:
        return
    class_ = await in_thread(classroom.classes.find, form.name)
    notes = []
    if class_ is None:
        notes = await lifecycle.create(classroom, CONFIG, form)
    elif form.tutorial not in (class_.folder, class_.tutorial):
        raise AchError(f"It teaches {class_.folder}, which can't change. Declare another class.")
    else:
        if {"syllabus", "lessons"} & changed:
            changed |= {"syllabus", "lessons"}
        settings = form.model_dump(include=changed & {*forms.Settings.model_fields, "ref"})
        await lifecycle.change(classroom, CONFIG, class_, settings)
        if "more_tutorials" in changed:
            await _apply_more_tutorials(classroom, class_, form.more_tutorials)
        if changed & forms.Roster.model_fields.keys():
            notes = await enrolment.add_roster(classroom, class_, form)
    for note in notes:
        classroom.log.warning("The roster of %s: %s", name, note)
    await in_thread(classroom.state.record, fact, json.dumps(now))


async def _apply_more_tutorials(
    classroom: Classroom, class_: Class, declared: list[forms.NewTutorial]
) -> None:
    for form in declared:
        if any(form.tutorial in (each.folder, each.tutorial) for each in class_.on_each()):
            settings = form.model_dump(include={"ref", "syllabus", "lessons"})
            await lifecycle.change(classroom, CONFIG, class_.on_named(form.tutorial), settings)
        else:
            await lifecycle.add_tutorial(classroom, CONFIG, class_, form)
