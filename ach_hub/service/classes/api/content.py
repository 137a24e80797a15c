"""Routes for what a class is taught: tutorials, syllabi, updates and solutions."""

from dataclasses import asdict

from ....base.background import in_thread
from ....catalog import notebooks
from ....classes import forms
from ....classroom import board, editions, lifecycle, publishing
from ...web import Routes
from .base import CLASS, Api, ClassApi

NOTEBOOK = "application/x-ipynb+json"


class TutorialsHandler(Api):
    async def get(self) -> None:
        self.require_creator()
        tutorials = await lifecycle.find_tutorials(self.classroom, self.ref)
        offered = [await board.describe_offered(self.classroom, each) for each in tutorials]
        self.write({"tutorials": offered})


class ComposedSyllabusHandler(Api):
    async def post(self) -> None:
        self.require_creator()
        form = self.body(forms.Composition)
        where = (form.tutorial, form.ref)
        tutorial = await lifecycle.offered(self.classroom, self.person, *where, shared=True)
        lessons = lifecycle.lessons_at(tutorial, form.lessons)
        self.offer_as("syllabus.ipynb", NOTEBOOK)
        self.write(notebooks.syllabus_notebook(tutorial.root, form.title, lessons))


class ClassTutorialHandler(ClassApi):
    async def get(self, name: str) -> None:
        edition = await editions.of_class(self.classroom, self.class_)
        self.write(board.describe_tutorial(edition.original))


class ClassTutorialsHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        self.require_creator()
        form = self.body(forms.NewTutorial)
        class_ = await lifecycle.add_tutorial(self.classroom, self.person, self.class_, form)
        await self.log(class_, "tutorial", f"{class_.tutorial_title} at {class_.commits[-1][:7]}")
        self.seating.fetch(class_.images[-1])
        self.set_status(201)
        self.write(await board.describe(self.classroom, class_, self.join_url(class_)))

    async def delete(self, name: str) -> None:
        self.require_owner()
        self.require_one_tutorial()
        gone, change = self.class_, self.classroom.classes.change
        class_ = await in_thread(change, gone.name, lambda now: now.without(gone.number))
        await self.log(class_, "remove-tutorial", gone.tutorial_title)
        self.write(await board.describe(self.classroom, class_, self.join_url(class_)))


class SyllabusHandler(ClassApi):
    async def get(self, name: str) -> None:
        edition = await editions.of_class(self.classroom, self.class_)
        self.offer_as(f"{self.class_.name}.ipynb", NOTEBOOK)
        self.write(edition.syllabus_notebook())


class ChangesHandler(ClassApi):
    async def get(self, name: str) -> None:
        self.require_one_tutorial()
        self.write(await publishing.preview(self.classroom, self.class_, self.ref))


class PublishHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        self.require_one_tutorial()
        form = self.body(forms.Publication)
        users = await self.chosen(form)
        commit = await publishing.publish(self.classroom, self.class_, form, users)
        image = ", with its image" * form.image if form.packages else ", on the default image"
        text = self.of_tutorial(commit[:7]) + image
        await self.log(self.class_, "publish", text, users)
        await self.seating.reconcile()
        await self.reply_with(self.class_.name, published=commit)


class BuildHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        self.require_one_tutorial()
        if await self.classroom.needs_build(image := self.class_.images[-1]):
            build = await self.classroom.builds.start(image.name, retry=True)
            if build and build.stage == "refused":
                raise build.error
            self.seating.fetch(image)
        self.set_status(202)
        self.write({"build": await board.unfinished_build(self.classroom, self.class_)})


class NewBuildHandler(Api):
    """The build of a tutorial that no class has yet."""

    async def get(self) -> None:
        build = await self.classroom.builds.status(await self.image(shared=True))
        self.write({"build": build and asdict(build)})

    async def post(self) -> None:
        build = await self.classroom.builds.start(await self.image(shared=False), retry=True)
        self.set_status(202)
        self.write({"build": build and asdict(build)})

    async def image(self, shared: bool) -> str:
        self.require_creator()
        where = (self.tutorial or "", self.ref)
        tutorial = await lifecycle.offered(self.classroom, self.person, *where, shared, max_age=60)
        return await lifecycle.image_name(self.classroom, tutorial, None, packages=True)


class RollBackHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        self.require_one_tutorial()
        form = self.body(forms.Rollback)
        users = await self.chosen(form)
        await publishing.roll_back(self.classroom, self.class_, form.what, users)
        await self.log(self.class_, "roll-back", self.of_tutorial(form.what), users)
        await self.reply_with(self.class_.name)


class SolutionsHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        form = self.body(forms.Release)
        users = await self.chosen(form, removed_too=True)
        if form.lessons is not None:
            self.require_one_tutorial()
        titles = []
        for class_ in [self.class_] if self.tutorial else self.class_.on_each():
            titles += await publishing.release(self.classroom, class_, form, users)
        await self.log(
            self.class_, "release" if form.released else "hold", ", ".join(titles), users
        )
        await self.reply_with(self.class_.name)


ROUTES: Routes = [
    ("api/tutorials", TutorialsHandler),
    ("api/build", NewBuildHandler),
    (r"api/syllabus\.ipynb", ComposedSyllabusHandler),
    (f"{CLASS}/tutorial", ClassTutorialHandler),
    (f"{CLASS}/tutorials", ClassTutorialsHandler),
    (rf"{CLASS}/syllabus\.ipynb", SyllabusHandler),
    (f"{CLASS}/changes", ChangesHandler),
    (f"{CLASS}/publish", PublishHandler),
    (f"{CLASS}/build", BuildHandler),
    (f"{CLASS}/roll-back", RollBackHandler),
    (f"{CLASS}/solutions", SolutionsHandler),
]
