import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.diagnosis.resets import FURTHEST, stated_reset

NOW = datetime(2026, 3, 7, 12, 0, tzinfo=UTC)  # a Saturday; New York's clocks go forward that night


@pytest.fixture(autouse=True)
def machine_two_hours_east():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("You've hit your session limit · resets 3:45pm (Europe/Paris)", "03-07 14:45"),
        ("limit reached ∙ resets 12am (UTC)", "03-08 00:00"),
        ("Your limit will reset at 6am (America/New_York).", "03-08 10:00"),
        ("resets 9pm (UTC+8)", "03-07 13:00"),
        ("resets 11:58am (UTC)", "03-07 12:00"),
        ("resets Mar 10, 9am (UTC)", "03-10 09:00"),
        ("resets Mon 12:00am (UTC)", "03-09 00:00"),
        ("Try again at 4:10 PM.", "03-07 14:10"),
        ("or try again at Mar 9th, 2026 8:05 AM.", "03-09 06:05"),
        ("Try again in 2 days 3 hours 4 minutes.", "03-09 15:04"),
        ("Please try again in 1m30.5s.", "03-07 12:01:30.5"),
        ("Please try again in 250ms.", "03-07 12:00:00.25"),
        ("Please retry after 20 seconds.", "03-07 12:00:20"),
        ('  "retryDelay": "41s"', "03-07 12:00:41"),
        ("Retry-After: 120", "03-07 12:02"),
        ("{'retry-after-ms': '1500'}", "03-07 12:00:01.5"),
        ("Retry-After: Sat, 07 Mar 2026 13:00:00 GMT", "03-07 13:00"),
        ("usage limit reached|1772892000", "03-07 14:00"),
        ('{"type":"error","resets_at":1772892000}', "03-07 14:00"),
        ('{"type":"result","is_error":true,"result":"limit · resets 5pm (UTC)"}', "03-07 17:00"),
        ("You will regain access on 2026-04-01 at 00:00 UTC.", "04-01 00:00"),
        ("try again in 5s\ntry again in 9s", "03-07 12:00:09"),
    ],
)
def test_stated_times(log, expected):
    assert stated_reset(log, NOW) == datetime.fromisoformat(f"2026-{expected}Z")


@pytest.mark.parametrize(
    "log",
    [
        "Please try again later.",
        "resets 3pm (Mars/Olympus)",
        "resets 25:00",
        "resets Feb 30, 3pm",
        "reset 3 counters",
        "limit reached|1000000000",
        "try again in 999999999 days",
        "try again in 5s\nthinking\nError: 429",
    ],
)
def test_no_time_is_guessed(log):
    assert stated_reset(log, NOW) is None


WORDS = [
    "resets ",
    "try again in ",
    "at ",
    "Mar ",
    "3",
    "12",
    ":",
    "45",
    "pm",
    " (",
    "UTC",
    "/",
    ")",
    "h",
    " ",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=10).map("".join))
def test_a_reset_is_never_past_or_far_off(log):
    reset = stated_reset(log, NOW)
    assert reset is None or NOW <= reset <= NOW + FURTHEST
