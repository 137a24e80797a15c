"""Dates and timetables, as lecturers type and save them."""

import io
from datetime import date, datetime, time

import openpyxl
import pytest

from ach_hub.base.errors import AchError
from ach_hub.classes.dates import as_text, read_date, read_zone
from ach_hub.classes.forms import NewTimetable
from ach_hub.classes.scheduling import Entry, timetable_from
from ach_hub.classes.timetable import Dates, Lab, Timetable

BERLIN = "Europe/Berlin"
ENTRIES = [Entry(f"w{n}/lab.ipynb", "r/t", f"w{n}/lab.ipynb", f"Topic {n}") for n in (1, 2, 3)]
UNSET = Timetable()


def made(before=UNSET, file=None, **given):
    form = NewTimetable.read({"time_zone": BERLIN} | given).model_copy(update={"file": file})
    return timetable_from(form, ENTRIES, before)


@pytest.mark.parametrize(
    "typed",
    [
        "2027-02-01 14:30",
        "2027-02-01T14:30:00",
        "2027/2/1 14:30",
        "1.2.2027 14:30",
        "01.02.27 14.30",
        "1 Feb 2027 2:30pm",
        "1-Feb-27 14:30",
        "Monday, February 1st, 2027 at 2:30 PM",
        "Mon 1 Feb 2027 14h30",
        "2027-02-01 14:30 CET",
        "2027-02-01T13:30:00Z",
        "2027-02-01 08:30 -05:00",
        "2027-02-01 15:30 UTC+2",
    ],
)
def test_every_spelling_of_a_date_is_the_same_time(typed):
    assert read_date(typed, BERLIN, None, None) == datetime(2027, 2, 1, 14, 30)


@pytest.mark.parametrize(
    ("typed", "order", "meant"),
    [
        ("01/02/2027", "day-first", "2027-02-01 23:59"),
        ("01/02/2027", "month-first", "2027-01-02 23:59"),
        ("2/13/27 noon", None, "2027-02-13 12:00"),
        ("13/2/2027 24:00", None, "2027-02-14 00:00"),
        ("2/2/2027", None, "2027-02-02 23:59"),
    ],
)
def test_a_date_of_numbers_is_read_where_it_can_mean_one_thing(typed, order, meant):
    assert as_text(read_date(typed, BERLIN, order, time(23, 59))) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("01/02/2027 9:00", "could be 1 February or 2 January"),
        ("2027-03-28 02:30", "doesn't exist in Europe/Berlin"),
        ("2027-10-31 02:30", "comes twice in Europe/Berlin"),
        ("Tue 1 Feb 2027 9:00", "is a Monday"),
        ("1 Feb 9:00", "has no year"),
        ("Feb 2027", "has no day"),
        ("2027-02-01", "has no time of day"),
        ("2027-02-01 midnight", "start or the end"),
        ("2027-02-01 9:00 EST", "which is CET"),
        ("46419.375", "spreadsheet's number"),
        ("2027-02-30 9:00", "no date that the hub can read"),
        ("next week", "no date that the hub can read"),
    ],
)
def test_a_date_that_is_unclear_is_refused_with_its_cause(typed, cause):
    with pytest.raises(AchError, match=cause):
        read_date(typed, BERLIN, None, None)


def test_a_zone_is_known_by_its_city_and_not_by_an_abbreviation():
    assert [*map(read_zone, ["new york", "europe/berlin"])] == ["America/New_York", BERLIN]
    with pytest.raises(AchError, match="region and city"):
        read_zone("EST")


def test_weekly_dates_keep_their_hour_through_summer_time_and_can_skip_a_week():
    table, _ = made(weekly={"release": "2027-03-15 09:00", "labs": ["2027-03-16 14:00"]})
    first, second, third = (table.time_of(entry.key, "release") for entry in ENTRIES)
    assert (second - first, third - second) == (168 * 3600, 167 * 3600)
    later, _ = made(table, weekly={"lesson": "topic 3", "release": "2027-04-05 09:00"})
    assert [x.release.day for x in later.lessons.values()] == [15, 22, 5]
    assert [lab.begins.day for lab in later.labs] == [16, 23]
    assert table.shifted(364).lessons[ENTRIES[0].key] == Dates(datetime(2028, 3, 13, 9))


def test_a_forgotten_line_does_not_release_a_lesson():
    table, _ = made(weekly={"release": "2150-03-15 09:00"})
    with pytest.raises(AchError, match="would have no release date: Topic 2, Topic 3"):
        made(table, file=b"Lesson,Release\nTopic 1,2150-03-16\n")
    assert not UNSET.shifted(7).since  # A copy of a class with no dates has no time zone either.


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Lesson", "Release", "Due", "Lab"])
    book.active.append(["w1/lab", datetime(2027, 2, 1, 9), date(2027, 2, 14), "2027-02-02 14:00"])
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "file",
    [
        b"lesson,release,deadline,lab\nw1/lab.ipynb,2027-02-01 09:00,2027-02-14,2027-02-02 14:00\n",
        "Spring\r\n\r\nLesson;Release date;Due (23:59);Lab 1;Room\r\n"
        "Topic 1;1/2/2027 9:00;14/2/2027;2/2/2027 14:00;B1\r\nReading week;;-;;\r\n".encode(
            "utf-16"
        ),
        workbook(),
    ],
    ids=["plain", "saved", "workbook"],
)
def test_a_file_gives_the_same_timetable_however_it_is_saved(file):
    table, _ = made(file=file)
    key = ENTRIES[0].key
    assert table.lessons == {key: Dates(datetime(2027, 2, 1, 9), datetime(2027, 2, 14, 23, 59))}
    assert table.labs == (Lab(datetime(2027, 2, 2, 14), key),)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("lab.ipynb,2027-02-01,", "Line 2: 'lab.ipynb' could be w1/lab.ipynb"),
        ("Topik 1,2027-02-01,", "Did you mean Topic 1"),
        ("Topic 1,2027-02-08,2027-02-01", "solution .* must come after the deadline"),
        ("Topic 1,2027-02-01,\nTopic 1,2027-02-02,", "Line 3: This lesson has another deadline"),
        ("Topic 1,Feb 1, 2027,Feb 2, 2027", "more cells than headings"),
        ("", "no dates under its headings"),
        (",2027-02-01,", "dates but no lesson"),
    ],
)
def test_a_wrong_line_is_named(lines, cause):
    with pytest.raises(AchError, match=cause):
        made(file=f"Lesson,Deadline,Solution\n{lines}\n".encode())
