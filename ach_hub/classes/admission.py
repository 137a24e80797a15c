"""Who may join a class, start in it, or study its tutorial alone. No I/O."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..base.errors import AchError
from ..catalog.model import Tutorial
from ..launch.model import one_value
from .model import Class, Member, Membership


def check_joining(class_: Class, member: Member | None) -> None:
    """Raise unless someone with the class's code may join. Members pass a closed link."""
    _check_standing(class_, member)
    if member is None and not class_.link_open:
        raise AchError("This class's link is closed. Ask your instructor to open it.", status=403)
    if member is None and class_.is_roster_only:
        raise AchError(
            "You are not on this class's roster. Check the name that you logged in with, or ask "
            "your instructor to add it.",
            status=403,
        )


def chosen_class(
    options: Mapping[str, Any], memberships: Mapping[str, Membership]
) -> Membership | None:
    """Return the class that the spawn options name, or None if they name none.

    It is on the tutorial that they name, or else on the one that the learner last started.
    """
    if (name := one_value("class", options.get("class"))) is None:
        return None
    for option, value in options.items():
        allowed = (None, "0") if option == "gpus" else (None,)
        if option not in ("class", "tutorial") and one_value(option, value) not in allowed:
            raise AchError(
                f"A class decides its own {option[:40]}. Leave that option out; only one of its "
                "tutorials and gpus=0 go with a class.",
                status=400,
            )
    if name not in memberships:
        raise AchError(f"You are in no class {name[:100]!r}. Join it by its link.", status=400)
    class_, member = memberships[name]
    _check_standing(class_, member, status=400)
    tutorial = one_value("tutorial", options.get("tutorial"))
    return class_.on_named(tutorial) if tutorial else class_.on(member.tutorial), member


def barring_class(tutorial: Tutorial, memberships: Iterable[Membership]) -> Class | None:
    """Find a class of the user's that forbids self-study of this tutorial, in any repository."""
    for class_, member in memberships:
        same = any(each.folder == tutorial.folder for each in class_.on_each())
        if same and class_.class_only and not member.removed and not class_.ended:
            return class_
    return None


def _check_standing(class_: Class, member: Member | None, status: int = 403) -> None:
    if class_.ended:
        raise AchError(
            f"{class_.title} has ended. You can download your work from the Classes page.",
            status=status,
        )
    if member and member.removed:
        raise AchError(
            f"You were taken off {class_.title}. Ask your instructor to take you back.",
            status=status,
        )
