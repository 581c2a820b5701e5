import time
from datetime import UTC, datetime

import pytest

from store.times import local_hour, local_midnight, parse_time

NOW = datetime(2026, 3, 8, 12, tzinfo=UTC)
"""In New York, 08:00 on the day when the clocks went forward."""


@pytest.fixture
def zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("12h", "2026-03-08T00:00"),
        (" 1D2h ", "2026-03-07T10:00"),
        ("03:10", "2026-03-08T07:10"),
        ("1:30", "2026-03-08T06:30"),
        ("08:00", "2026-03-08T12:00"),
        ("08:00:01", "2026-03-07T13:00:01"),
        ("2026-03-01", "2026-03-01T05:00"),
        ("2026-03-01T12:00:00Z", "2026-03-01T12:00"),
        ("2026-03-01 12:00+08:00", "2026-03-01T04:00"),
    ],
)
def test_a_time_is_read_in_the_local_zone(zone, text, utc):
    zone("EST5EDT,M3.2.0,M11.1.0")
    assert parse_time(text, NOW) == datetime.fromisoformat(f"{utc}Z")


@pytest.mark.parametrize(
    "text", ["", "yesterday", "25:00", "12", "-3h", "2026-13-01", "999999d", "0001-01-01"]
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="is not a time; write one like"):
        parse_time(text, NOW)


def test_hours_begin_at_local_midnight_in_a_zone_of_half_hours(zone):
    zone("IST-5:30")
    assert local_midnight(NOW) == datetime(2026, 3, 7, 18, 30, tzinfo=UTC)
    assert local_hour(NOW) == datetime(2026, 3, 8, 11, 30, tzinfo=UTC)
