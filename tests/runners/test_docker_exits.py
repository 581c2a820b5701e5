"""Orders of events that a real engine cannot be made to give on demand."""

import pytest

from console.runners.docker.engine import EngineEvent
from console.runners.docker.exit import Death, death, died_with_engine, has_restarted, others_stopped_at
from store.records.diagnosis import Exit

SECOND = 10**9


def event(seconds, action, container="a", code=None, signal=""):
    return EngineEvent(seconds * SECOND, container, action, code, signal)


@pytest.mark.parametrize("stop_at", [11, 13])
def test_a_stop_is_known_whether_its_event_leads_or_trails_the_death(stop_at):
    events = [event(10, "kill", signal="15"), event(12, "die", code=143), event(stop_at, "stop")]
    assert death(events, SECOND, None).stopped


@pytest.mark.parametrize(("short_at", "is_named"), [(10, False), (59, True), (61, True)])
def test_only_a_shortage_near_the_death_explains_a_sigkill(short_at, is_named):
    events = [event(short_at, "oom"), event(60, "die", code=137)]
    assert death(events, SECOND, None).exit.out_of_memory is is_named


def test_a_stop_waits_for_those_signalled_with_it_but_not_for_a_reload():
    events = [event(10, "kill", "b", signal="15"), event(10, "kill", "c", signal="1")]
    assert others_stopped_at(events, "a", 10 * SECOND) is None
    assert others_stopped_at([*events, event(20, "die", "b")], "a", 10 * SECOND) == 20 * SECOND


def test_a_start_that_a_busy_engine_forgot_proves_no_restart():
    busy = [event(100 + number, "exec_start", "b") for number in range(256)]
    assert not has_restarted(busy, "a", 10 * SECOND, was_away_at=0)
    assert has_restarted(busy, "a", 10 * SECOND, was_away_at=50 * SECOND)
    assert has_restarted(busy[:9], "a", 10 * SECOND, was_away_at=0)
    assert not has_restarted([event(10, "start")], "a", 10 * SECOND, was_away_at=50 * SECOND)


@pytest.mark.parametrize(
    ("how", "should_outlive_it", "is_explained"),
    [
        (Exit(255), True, True),
        (Exit(0), True, False),
        (Exit(0), False, True),
        (Exit(3), False, False),
        (Exit(signal=9, out_of_memory=True), False, False),
    ],
)
def test_a_death_with_no_events_is_judged_by_its_status(how, should_outlive_it, is_explained):
    assert died_with_engine(Death(None, how, False, False, None), should_outlive_it) is is_explained
