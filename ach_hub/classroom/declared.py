"""Brings classes in line with the operator's declarations, whenever one of those changes."""

import json

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.names import slug
from ..classes import forms
from ..classes.model import Class
from ..classes.people import CONFIG
from . import enrolment, lifecycle, timetables
from .classroom import Classroom

TUTORIAL = "tutorial "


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
    now |= {_key(each): slug(each.model_dump_json()) for each in form.more_tutorials}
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
        for each in form.more_tutorials:
            if _key(each) in changed:
                class_ = await _apply_tutorial(classroom, class_, each)
        for key in changed - now.keys():
            if key.startswith(TUTORIAL):
                advice = "`ach-hub class remove-tutorial` takes it out."
                classroom.log.warning("The class %s keeps its %s. %s", name, key, advice)
        if "timetable" in changed and form.timetable:
            class_ = await in_thread(classroom.classes.get, form.name)
            notes = await timetables.change(classroom, class_, form.timetable)
        elif "timetable" in changed:
            notes = ["It keeps its timetable. `ach-hub class timetable --remove` takes it away."]
        if changed & forms.Roster.model_fields.keys():
            notes += (await enrolment.add_roster(classroom, class_, form))[1]
    for note in notes:
        classroom.log.warning("The class %s: %s", name, note)
    await in_thread(classroom.state.record, fact, json.dumps(now))


def _key(form: forms.NewTutorial) -> str:
    return TUTORIAL + form.tutorial


async def _apply_tutorial(classroom: Classroom, class_: Class, form: forms.NewTutorial) -> Class:
    if not any(form.tutorial in (each.folder, each.tutorial) for each in class_.on_each()):
        return await lifecycle.add_tutorial(classroom, CONFIG, class_, form)
    settings = form.model_dump(include={"ref", "syllabus", "lessons"})
    return await lifecycle.change(classroom, CONFIG, class_.on_named(form.tutorial), settings)
