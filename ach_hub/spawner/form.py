"""The spawn page's form."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..background import in_thread
from ..classroom import Classroom
from ..errors import AchError

MAX_AGE = 3
PATIENCE = 2

_templates = Environment(
    loader=PackageLoader("ach_hub.spawner"), autoescape=True, undefined=StrictUndefined
)


async def render_form(classroom: Classroom, user: str, is_admin: bool, hub_url: str) -> str:
    catalog = classroom.catalog
    await catalog.refresh(MAX_AGE, PATIENCE)
    tutorials = catalog.tutorials()
    last = await in_thread(classroom.seats.last_choice, user)
    try:
        cards, gpu_failure = await in_thread(classroom.pool.cards), None
    except AchError as error:
        cards, gpu_failure = [], error.message
    return _templates.get_template("form.html").render(
        tutorials=tutorials,
        chosen=max(tutorials, key=lambda t: t.full_name == last.get("tutorial"), default=None),
        last=last,
        cards=cards,
        gpu_failure=gpu_failure,
        stale=any(repository.failure for repository in catalog.by_name.values()),
        problems=catalog.problems() if is_admin else [],
        isolated=classroom.backend != "local",
        hub_url=hub_url,
    )
