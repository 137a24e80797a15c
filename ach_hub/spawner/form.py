"""The spawn page's form."""

import contextlib
import time

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..accounting.budgets import Owner
from ..base.background import in_thread
from ..base.errors import AchError
from ..classroom import background_runs, editions, launches
from ..classroom.classroom import Classroom
from ..gpu.model import Learner, Need, Request
from ..gpu.placement import free_for
from ..gpu.pool import Occupancy
from ..launch.jobs import GpuOffer
from ..launch.model import NO_JOB_OPTIONS, wrong_architecture

MAX_AGE = 3
PATIENCE = 2

_templates = Environment(
    loader=PackageLoader("ach_hub.spawner"), autoescape=True, undefined=StrictUndefined
)


async def render_form(classroom: Classroom, learner: Learner, hub_url: str) -> str:
    catalog, pool = classroom.catalog, classroom.pool
    await catalog.refresh(MAX_AGE, PATIENCE)
    memberships = (await in_thread(classroom.classes.memberships, learner.name)).values()
    offered = catalog.tutorials()  # A lesson that a class has yet to release is not listed.
    tutorials = [(await editions.holds_on(classroom, learner.name, x)).tutorial for x in offered]
    in_class_only = {t.name for t in tutorials} - {
        t.name for t in launches.for_self_study(classroom, memberships)
    }
    last = await in_thread(classroom.seats.last_choice, learner.name)
    owner: Owner = ("learner", learner.name)
    balance = (await in_thread(classroom.budgets.balances, [owner], time.time())).get(owner)
    try:
        occupancy, gpu_failure = await in_thread(pool.occupancy), None
        spares = {x.id for x in await in_thread(classroom.seats.all) if x.launch.spare_for}
        occupancy = background_runs.without(occupancy, spares)  # They give way.
        tutorials = await in_thread(classroom.as_started, tutorials)
    except AchError as error:
        occupancy, gpu_failure = Occupancy([], []), error.message
    cards = [card for card in occupancy.cards if not card.excluded]
    offer = None
    if scheduler := classroom.host.scheduler:
        try:
            offer = await scheduler.offer(await scheduler.complete(NO_JOB_OPTIONS))
        except AchError as error:
            offer, gpu_failure = GpuOffer(""), error.message
        occupancy, cards = Occupancy([], []), []
    most = offer.per_job if offer else len(cards)

    def refusal(need: Need) -> str | None:
        if offer:
            return offer.refusal(need, 0, learner, pool.policy)
        return pool.refusal(cards, need, learner)

    machine: frozenset[str] = frozenset()
    with contextlib.suppress(AchError):  # A start will say that the engine doesn't answer.
        machine = await classroom.host.architectures()
    return _templates.get_template("form.html").render(
        tutorials=tutorials,
        classes=[c for c, member in memberships if not (c.ended or member.removed)],
        ended=[c for c, member in memberships if c.ended and member.joined and not member.removed],
        in_class_only=in_class_only,
        chosen=max(
            tutorials,
            key=lambda t: (t.name not in in_class_only, t.full_name == last.get("tutorial")),
            default=None,
        ),
        last=last,
        last_syllabi=await in_thread(classroom.seats.last_syllabi, learner.name),
        offer=offer,
        has_gpus=bool(occupancy.cards or most),
        cards=cards,
        free=await in_thread(free_for, cards, occupancy.queue, learner, pool.policy),
        foreign_slots=sum(x.slots - x.emptied().free for x in cards if not x.outage),
        lent_slots=sum(card.slots for card in cards if card.is_lent),
        waiting=len(occupancy.queue),
        obstacle=occupancy.obstacle_to(Request("", learner.name, Need(), learner.groups)),
        why_unavailable={each.name: refusal(each.need()) for each in tutorials},
        unfit={each.name: wrong_architecture(each, machine) for each in tutorials},
        most=most if pool.max_per_user is None else min(most, pool.max_per_user),
        is_shared=(offer.slots_per_gpu if offer else pool.seats_per_gpu) > 1,
        whole_cards=pool.policy.allows_whole_cards(learner),
        balance=balance,
        gpu_failure=gpu_failure,
        stale=any(repository.failure for repository in catalog.by_name.values()),
        problems=classroom.problems() if learner.admin else [],
        isolated=classroom.host.isolates,
        hub_url=hub_url,
    )


def options_in(form: dict[str, list[str]]) -> dict[str, str | list[str]]:
    """Turn a submitted form into user options, as the REST API would give them."""
    return {
        k: values[0] if len(values) == 1 else values for k, values in form.items() if k != "_xsrf"
    }
