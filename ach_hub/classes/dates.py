"""Reads dates and time zones as people type them. What could mean two things is refused."""

import re
from collections.abc import Iterable
from datetime import datetime, time, timedelta, timezone
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from ..base.errors import AchError
from ..base.messages import did_you_mean

Order = Literal["day-first", "month-first"]

EXAMPLE = "Write it like 2027-02-01 09:00."
NUMERIC = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})([./-])(\d{1,2})\2(\d{1,2})(?!\d)")
WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?", re.IGNORECASE)
# Two defaults that differ in everything show which parts a text lacks.
DEFAULTS = datetime(2004, 1, 1, 1), datetime(2008, 3, 2, 2)


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() if "/" in name or name == "UTC"}


def read_zone(text: str) -> str:
    """An IANA name, or the city that ends one. An abbreviation says nothing of summer time."""
    typed = "_".join(text.lower().split())
    cities = [name for key, name in sorted(_zones().items()) if key.endswith(f"/{typed}")]
    if found := _zones().get(typed) or (len(cities) == 1 and "gmt" not in typed and cities[0]):
        return found
    raise AchError(
        f"{text[:60]!r} is no time zone.{did_you_mean(text[:60], [*_zones().values()])} Give one "
        "by its region and city, like Europe/Berlin or America/New_York.",
        status=400,
    )


def order_shown_by(texts: Iterable[str]) -> Order | None:
    """Whether dates such as 25/02/2027 put the day first, if they agree and any of them shows."""
    pairs = [(int(x[1]), int(x[3])) for x in map(NUMERIC.search, texts) if x and x[2] != "."]
    day_first, month_first = (any(pair[n] > 12 for pair in pairs) for n in (0, 1))
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def as_text(local: datetime) -> str:
    return local.replace(tzinfo=None).isoformat(" ", "seconds" if local.second else "minutes")


def read_date(text: str, zone: str, order: Order | None, hour: time | None) -> datetime:
    """The time on the zone's wall clock. A date with no time of day gets `hour`, if given."""
    try:
        return _read(text, ZoneInfo(zone), order, hour)
    except AchError as error:
        raise AchError(f"{text[:60]!r} {error}", status=400) from None
    except (ValueError, OverflowError):
        message = f"{text[:60]!r} is no date that the hub can read. {EXAMPLE}"
        raise AchError(message, status=400) from None


def _read(text: str, zone: ZoneInfo, order: Order | None, hour: time | None) -> datetime:
    if re.search("midnight", text, re.IGNORECASE):
        raise AchError("could be the start or the end of that day. Write 00:00 or 23:59.")
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise AchError(f"is a spreadsheet's number for a date. Format it as a date. {EXAMPLE}")
    weekday, labels = WEEKDAY.search(text), []
    plain = NUMERIC.sub(lambda found: _in_iso(found, order), WEEKDAY.sub("", text))
    plain = YEAR_FIRST.sub(r"\1-\3-\4", plain)
    plain = re.sub(r"(?i)\b(12(:00)? )?noon\b", "12:00", plain)
    plain = re.sub(r"(?<= )(\d{1,2})\.(\d\d)(?![\d.])", r"\1:\2", plain)  # 9.30
    plain = re.sub(r"\b(?:UTC|GMT) ?(?=[+-])", "", plain)  # dateutil would turn the sign round.
    plain, is_day_end = re.subn(r"(?<![\d:])24:00(:00)?", "00:00", plain)

    def offset(name: str | None, seconds: int | None) -> timezone | None:
        labels.append(name if seconds is None else None)
        return None if seconds is None else timezone(timedelta(seconds=seconds))

    one, other = (parser.parse(plain, default=x, tzinfos=offset) for x in DEFAULTS)
    for part in ("day", "month", "year"):
        if getattr(one, part) != getattr(other, part):
            raise AchError(f"has no {part}. {EXAMPLE}")
    if not 2000 <= one.year < 2200 or not re.search(rf"{one.year}|[a-zA-Z]\W+{one:%y}\b", plain):
        raise AchError(f"has no year that a class could be in. {EXAMPLE}")
    if weekday and weekday[1].lower() != f"{one:%a}".lower():
        raise AchError(f"is a {one:%A}. Correct the date or the day of the week.")
    if one.hour != other.hour:
        if hour is None:
            raise AchError(f"has no time of day. {EXAMPLE}")
        one = datetime.combine(one, hour)
    one = one.replace(microsecond=0) + timedelta(days=is_day_end)
    local = one.astimezone(zone) if one.tzinfo else one.replace(tzinfo=zone)
    _check_hour(local, zone)
    if labels and labels[0] not in (None, local.tzname()):
        raise AchError(f"is not in the class's time, which is {local.tzname()} ({zone}) then.")
    return local.replace(tzinfo=None)


def _in_iso(found: re.Match[str], order: Order | None) -> str:
    first, second, year = int(found[1]), int(found[3]), int(found[4])
    year += 2000 * (year < 100)
    order = "day-first" if found[2] == "." else order or order_shown_by([found[0]])
    if order is None and first != second:
        one, other = datetime(year, second, first), datetime(year, first, second)
        raise AchError(
            f"could be {one.day} {one:%B} or {other.day} {other:%B}. Write it like "
            f"{one:%Y-%m-%d}, or say whether the day or the month comes first."
        )
    day, month = (second, first) if order == "month-first" else (first, second)
    return f"{datetime(year, month, day):%Y-%m-%d}"


def _check_hour(local: datetime, zone: ZoneInfo) -> None:
    first, second = (local.replace(fold=fold).timestamp() for fold in (0, 1))
    if first != second:
        what = "comes twice" if first < second else "doesn't exist"
        change = "back" if first < second else "forward"
        raise AchError(f"{what} in {zone}, where the clocks go {change} then. Give another hour.")
