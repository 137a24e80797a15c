"""Routes that send learners' work and progress as files."""

from ....base.background import in_thread
from ....base.errors import AchError
from ....classes.model import Class
from ....classes.progress import as_csv
from ....classroom import board, editions, exercise_grid, taught
from ....exercises.results import ResultStore
from ...web import Routes
from .base import CLASS, Api, ClassApi


class DownloadHandler(Api):
    async def send_work(self, class_: Class, users: list[str], name: str) -> None:
        bytes_each = int(self.classroom.class_settings.collected_per_learner * 2**30)
        with self.settings["downloads"].hold(self.person.name):
            self.offer_as(f"{name}.zip", "application/zip")
            await self.stream(self.classroom.host.collect(class_.work_of(users), bytes_each))


class OwnWorkHandler(DownloadHandler):
    async def get(self, name: str) -> None:
        self.require_in_person()
        memberships = await in_thread(self.classroom.classes.memberships, self.person.name)
        if name not in memberships:
            raise AchError("You have no work in that class.", status=403)
        await self.send_work(memberships[name][0], [self.person.name], name)


class WorkHandler(ClassApi, DownloadHandler):
    async def get(self, name: str) -> None:
        names = self.get_query_arguments("learner") or None
        users = [member.name for member in await self.members(names, removed_too=True)]
        await self.log(self.class_, "collect", "", names and users)
        await self.send_work(self.class_, users, f"{self.class_.name}-work")


class ProgressFileHandler(ClassApi):
    async def get(self, name: str) -> None:
        taught = [await editions.of_class(self.classroom, each) for each in self.class_.on_each()]
        rows = (row for each in taught for row in board.progress_rows(self.classroom, each))
        self.offer_as(f"{self.class_.name}-progress.csv", "text/csv; charset=utf-8")
        removed = {m.name for m in await self.members(None, removed_too=True) if m.removed}
        self.write(await in_thread(as_csv, rows, removed))


class ResultsFileHandler(ClassApi):
    async def get(self, name: str) -> None:
        classroom, class_ = self.classroom, self.class_
        lessons = [x for each in class_.on_each() for x in await taught.lessons_of(classroom, each)]
        members = await self.members(None, removed_too=True)
        attempts = await in_thread(ResultStore(classroom.state).of_class, class_.name)
        self.offer_as(f"{class_.name}-results.csv", "text/csv; charset=utf-8")
        self.write(await in_thread(exercise_grid.as_csv, lessons, members, attempts))


ROUTES: Routes = [
    (rf"{CLASS}/work\.zip", WorkHandler),
    (rf"{CLASS}/my-work\.zip", OwnWorkHandler),
    (rf"{CLASS}/progress\.csv", ProgressFileHandler),
    (rf"{CLASS}/results\.csv", ResultsFileHandler),
]
