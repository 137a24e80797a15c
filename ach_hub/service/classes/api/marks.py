"""Routes by which staff read hand-ins, set their marks, return them and export them."""

from typing import Annotated

from pydantic import Field

from ....base import clock
from ....base.background import in_thread
from ....base.errors import AchError
from ....base.forms import Form
from ....classes import forms, reading
from ....classes.hand_ins import HandIn
from ....classes.marks import Mark, Work
from ....classroom import gradebook
from ...web import Routes
from .base import CLASS, ClassApi

Comment = Annotated[str, Field(max_length=5000)]
Points = Annotated[float, Field(ge=0, le=10_000, allow_inf_nan=False)]


class Marking(Form):
    revision: int
    points: Annotated[dict[str, Points], Field(max_length=2000)] = {}
    comments: Annotated[dict[str, Comment], Field(max_length=2000)] = {}
    adjustment: Annotated[float, Field(ge=-10_000, le=10_000, allow_inf_nan=False)] = 0
    comment: Comment = ""


class Selection(forms.ForLearners):
    lesson: Annotated[str, Field(max_length=1000)]


class MarksApi(ClassApi):
    async def book(self, lesson: str | None = None) -> gradebook.Gradebook:
        lesson = self.get_query_argument("lesson", None) if lesson is None else lesson
        return await gradebook.read(self.classroom, self.class_, lesson)

    async def hand_in(self, id_: str) -> HandIn:
        return await in_thread(self.classroom.hand_ins.get, self.class_.name, int(id_))


class OverviewHandler(MarksApi):
    async def get(self, name: str) -> None:
        book = await self.book()
        self.write(await in_thread(book.overview, self.settings["marker"].waits_for))


class FileHandler(MarksApi):
    async def get(self, name: str) -> None:
        lms = self.get_query_argument("for", "").lower()
        data = await in_thread((await self.book()).as_csv, lms)
        self.offer_as(f"{self.class_.name}-marks-{lms}.csv", "text/csv; charset=utf-8")
        self.write(data)


class MarkHandler(MarksApi):
    async def get(self, name: str, id_: str) -> None:
        work = await in_thread(self.classroom.marks.work_of, await self.hand_in(id_))
        self.write(gradebook.describe(work, int(id_), self.settings["marker"].waits_for))

    async def put(self, name: str, id_: str) -> None:
        form, store, marker = self.body(Marking), self.classroom.marks, self.person.name
        work = await in_thread(store.work_of, await self.hand_in(id_))
        await in_thread(store.choose, work, int(id_), lambda mark: _set(mark, form, marker))
        await self.get(name, id_)


def _set(mark: Mark, form: Marking, marker: str) -> Mark:
    if form.revision != mark.revision:
        raise AchError(
            f"{mark.marker or 'Someone'} has changed this mark since you opened it, so yours was "
            "not saved. Look at theirs first.",
            status=409,
        )
    items = {each.id: each for each in mark.items}
    for id_ in {*form.points, *form.comments} - {*items}:
        raise AchError(f"It has no exercise {id_[:50]!r}. Open it again.", status=400)
    for id_, points in form.points.items():
        if points > (item := items[id_]).max_points and points != mark.points.get(id_):
            message = f"{item.title} is worth {item.max_points:g} at most."
            raise AchError(f"{message} Give more as an adjustment.", status=400)
    comments = {id_: text for id_, text in form.comments.items() if text.strip()}
    news = {"comments": comments, "marker": marker, "revision": mark.revision + 1}
    return mark.but(**form.model_dump() | news)


class PageHandler(MarksApi):
    async def get(self, name: str, id_: str) -> None:
        """It is sent as JSON, so that no browser shows it outside the marking page's frame."""
        hand_in, classroom = await self.hand_in(id_), self.classroom
        work = await in_thread(classroom.marks.work_of, hand_in)
        items = next(x.mark.items for x in work.versions if x.hand_in.id == hand_in.id)
        labels = {x.cell: f"{n}. {x.title}" for n, x in enumerate(items, 1) if x.cell is not None}
        with self.settings["reports"].hold(self.person.name):
            files = await in_thread(classroom.hand_ins.files, hand_in)
            html = await in_thread(reading.as_page, hand_in.path, files, labels)
        self.write({"html": html, "left_out": hand_in.left_out})


class SelectionApi(MarksApi):
    async def selected(self) -> tuple[gradebook.Gradebook, dict[str, Work], list[str] | None]:
        """One lesson's gradebook, the chosen learners' work by name, and any names given."""
        form = self.body(Selection)
        book, names = await self.book(form.lesson), await self.chosen(form)
        key = book.columns[0].key
        wanted = [each.name for each in book.members] if names is None else names
        return book, {x: book.works[x, key] for x in wanted if (x, key) in book.works}, names


class ReturnHandler(SelectionApi):
    async def post(self, name: str) -> None:
        book, works, names = await self.selected()
        column, held = book.columns[0], dict.fromkeys(names or (), gradebook.NOT_READY["missing"])
        early = {x.name for x in book.members if x.awaits_deadline(self.class_, column.key)}
        ready = {}
        for user, work in works.items():
            held.pop(user, None)
            if work.state in gradebook.NOT_READY:
                held[user] = gradebook.NOT_READY[work.state]
            elif work.state == "marked" and names is None and user in early:
                held[user] = "Their deadline has not passed."
            elif work.state == "marked":
                ready[user] = work
        title = (await gradebook.titles_of(self.classroom, self.class_)).get(column.key)
        about = {"lesson": column.key, "title": title or column.title, "returned": clock.now()}
        await in_thread(self.classroom.marks.give_back, [*ready.values()], about)
        if ready:
            await self.log(self.class_, "return", column.title, names and [*ready])
        notes = [
            f"Not returned to {', '.join(x for x in held if held[x] == why)}. {why}"
            for why in dict.fromkeys(held.values())
        ]
        self.write({"returned": [*ready], "not_returned": held, "notes": notes})


class AgainHandler(SelectionApi):
    async def post(self, name: str) -> None:
        book, works, names = await self.selected()
        column = book.columns[0]
        commit = self.class_.on_key(column.key).commits[-1]
        anew = {"stage": "new", "against": commit, "tries": 0, "retry_at": 0, "note": ""}
        ids = [each.hand_in.id for work in works.values() for each in work.versions]
        await in_thread(self.classroom.marks.change, ids, lambda mark: mark.but(**anew))
        await self.log(self.class_, "mark-again", column.title, names)
        self.write({"learners": [*works]})


ROUTES: Routes = [
    (f"{CLASS}/marks", OverviewHandler),
    (rf"{CLASS}/marks\.csv", FileHandler),
    (f"{CLASS}/marks/return", ReturnHandler),
    (f"{CLASS}/marks/again", AgainHandler),
    (f"{CLASS}/marks/([0-9]{{1,15}})", MarkHandler),
    (f"{CLASS}/marks/([0-9]{{1,15}})/page", PageHandler),
]
