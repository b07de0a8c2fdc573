from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bridge.engine.hooks.context import ToolError
from bridge.features.reminders.schedule import at, first_firing, in_minutes, next_firing

MADRID = ZoneInfo("Europe/Madrid")  # in 2027, 02:00 to 03:00 is skipped on 28 March and repeated on 31 October


def moment(text):
    return datetime.fromisoformat(f"2027-{text}").timestamp()


@pytest.mark.parametrize(
    ("cron", "start", "firings"),
    [
        ("0 9 * * 1-5", "03-25 12:00+01", ["03-26 09:00+01", "03-29 09:00+02"]),
        ("0 9 * * *", "10-29 12:00+02", ["10-30 09:00+02", "10-31 09:00+01"]),
        ("30 2 * * *", "03-27 12:00+01", ["03-28 03:00+02", "03-29 02:30+02"]),
        ("0,30 2,3 * * *", "03-27 12:00+01", ["03-28 03:00+02", "03-28 03:30+02", "03-29 02:00+02"]),
        ("30 2 * * *", "10-30 12:00+02", ["10-31 02:30+02", "11-01 02:30+01"]),
        ("30 2 * * *", "10-31 02:10+01", ["11-01 02:30+01"]),
        ("0 * * * *", "10-31 01:30+02", ["10-31 02:00+02", "10-31 02:00+01", "10-31 03:00+01"]),
        ("0 * * * *", "03-28 00:30+01", ["03-28 01:00+01", "03-28 03:00+02"]),
    ],
)
def test_a_schedule_keeps_local_time_when_the_clocks_change(cron, start, firings):
    now = moment(start)
    for expected in firings:
        now = next_firing(cron, MADRID, now)
        assert now == moment(expected)


@pytest.mark.parametrize(
    ("way", "written", "now", "expected"),
    [
        (in_minutes, "20", "03-28 01:50+01", "03-28 03:10+02"),
        (in_minutes, "20", "10-31 02:50+02", "10-31 02:10+01"),
        (at, "2027-03-28 09:00", "03-27 12:00+01", "03-28 09:00+02"),
        (at, "2027-03-28 02:30", "03-27 12:00+01", "03-28 03:30+02"),
        (at, "2027-10-31T02:30", "10-30 12:00+02", "10-31 02:30+02"),
        (at, "2027-10-31T02:30", "10-31 02:10+01", "10-31 02:30+01"),
        (at, "2027-06-02T09:00:00Z", "06-01 12:00+02", "06-02 11:00+02"),
        (at, "9:05", "06-01 12:00+02", "06-02 09:05+02"),
        (at, "17:00", "06-01 12:00+02", "06-01 17:00+02"),
        (first_firing, "*/15 * * * *", "06-01 12:00+02", "06-01 12:15+02"),
    ],
)
def test_the_first_firing(way, written, now, expected):
    assert way(written, MADRID, moment(now)) == moment(expected)


@pytest.mark.parametrize(
    ("way", "written", "problem"),
    [
        (first_firing, "* * * * *", "too frequent"),
        (first_firing, "0,5 9 1 1 *", "too frequent"),
        (first_firing, "0,55 * * * *", "too frequent"),
        (first_firing, "* 0 9 * * *", "five fields"),
        (first_firing, "0 25 * * *", "Bad hour"),
        (first_firing, "0 9 31 2 *", "Bad day"),
        (first_firing, "0 9 */30 2 1#2", "within 10 years"),
        (at, "2027-06-01 11:59", "It is now 2027-06-01 12:00"),
        (at, "2027-06-05", "HH:MM"),
        (at, "tomorrow 9:00", "HH:MM"),
        (at, "9999-12-31 23:59", "within 10 years"),
        (at, "0001-01-01 00:00", "future"),
        (in_minutes, "-5", "future"),
        (in_minutes, "nan", "future"),
        (in_minutes, "1e400", "within 10 years"),
        (in_minutes, "soon", "a number"),
    ],
)
def test_a_bad_time_names_its_fault(way, written, problem):
    with pytest.raises(ToolError, match=problem):
        way(written, MADRID, moment("06-01 12:00+02"))
