"""Orders the runs whose time has come."""

from datetime import datetime

from ...base.background import in_thread
from ...base.errors import AchError
from ...classroom import orders
from ...classroom.classroom import Classroom
from ...launch.model import NO_JOB_OPTIONS, JobOptions
from ...validation.schedule import Schedule

ASKER = "the schedule"


async def order_due(classroom: Classroom) -> None:
    settings, catalog, state = classroom.validation, classroom.catalog, classroom.state
    given = (entry.get("schedule") for entry in settings.tutorials.values())
    if not any(Schedule.read(text).due(datetime.now()) for text in given if text):
        return
    await catalog.refresh(max_age=60)
    failures = []
    for tutorial in catalog.tutorials():
        declared = settings.declared_for(tutorial)
        slot = declared.schedule and Schedule.read(declared.schedule).due(datetime.now())
        for job in [*map(JobOptions, declared.partitions)] or [NO_JOB_OPTIONS]:
            where = f" in {job.partition}" * bool(job.partition)
            fact = f"scheduled run of {tutorial.full_name}{where}"
            if not slot or await in_thread(state.recall, fact) == str(slot):
                continue
            try:
                order = await orders.for_tutorial(classroom, tutorial, declared, ASKER, job=job)
                await in_thread(classroom.runs.add, order)
                await in_thread(state.record, fact, str(slot))
            except AchError as error:
                failures.append(f"{tutorial.name}{where}: {error}")
    if failures:
        raise AchError(" ".join(failures))
