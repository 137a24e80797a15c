"""Routes for what a class is taught: tutorials, syllabi, updates and solutions."""

from dataclasses import replace

from ....base.background import in_thread
from ....catalog import notebooks
from ....classes import forms
from ....classroom import board, editions, lifecycle, publishing
from ....launch.model import find_tutorial
from ...web import Routes
from .base import CLASS, Api, ClassApi

NOTEBOOK = "application/x-ipynb+json"


class TutorialsHandler(Api):
    async def get(self) -> None:
        self.require_creator()
        tutorials = await lifecycle.find_tutorials(self.classroom, self.ref)
        image_for = self.classroom.image_for
        offered = await in_thread(lambda: [replace(t, image=image_for(t, None)) for t in tutorials])
        self.write({"tutorials": [*map(board.describe_tutorial, offered)]})


class ComposedSyllabusHandler(Api):
    async def post(self) -> None:
        self.require_creator()
        form = self.body(forms.Composition)
        tutorials = await lifecycle.find_tutorials(self.classroom, form.ref)
        tutorial = find_tutorial(tutorials, form.tutorial)
        lessons = lifecycle.lessons_at(tutorial, form.lessons)
        self.offer_as("syllabus.ipynb", NOTEBOOK)
        self.write(notebooks.syllabus_notebook(tutorial.root, form.title, lessons))


class ClassTutorialHandler(ClassApi):
    async def get(self, name: str) -> None:
        edition = await editions.of_class(self.classroom, self.class_)
        self.write(board.describe_tutorial(edition.original))


class SyllabusHandler(ClassApi):
    async def get(self, name: str) -> None:
        edition = await editions.of_class(self.classroom, self.class_)
        self.offer_as(f"{self.class_.name}.ipynb", NOTEBOOK)
        self.write(edition.syllabus_notebook())


class ChangesHandler(ClassApi):
    async def get(self, name: str) -> None:
        self.write(await publishing.preview(self.classroom, self.class_, self.ref))


class PublishHandler(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Publication)
        users = await self.chosen(form)
        commit = await publishing.publish(self.classroom, self.class_, form, users)
        await self.log(self.class_, "publish", commit[:7] + ", with its image" * form.image, users)
        await self.seating.reconcile()
        await self.reply_with(self.class_.name, published=commit)


class RollBackHandler(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Rollback)
        users = await self.chosen(form)
        await publishing.roll_back(self.classroom, self.class_, form.what, users)
        await self.log(self.class_, "roll-back", form.what, users)
        await self.reply_with(self.class_.name)


class SolutionsHandler(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Release)
        users = await self.chosen(form, removed_too=True)
        titles = await publishing.release(self.classroom, self.class_, form, users)
        await self.log(
            self.class_, "release" if form.released else "hold", ", ".join(titles), users
        )
        await self.reply_with(self.class_.name)


ROUTES: Routes = [
    ("api/tutorials", TutorialsHandler),
    (r"api/syllabus\.ipynb", ComposedSyllabusHandler),
    (f"{CLASS}/tutorial", ClassTutorialHandler),
    (rf"{CLASS}/syllabus\.ipynb", SyllabusHandler),
    (f"{CLASS}/changes", ChangesHandler),
    (f"{CLASS}/publish", PublishHandler),
    (f"{CLASS}/roll-back", RollBackHandler),
    (f"{CLASS}/solutions", SolutionsHandler),
]
