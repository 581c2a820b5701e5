from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from console.rules.roster import configured
from console.rules.runs import after_clean_exit, stopped_by_operator, stopped_with_monitor
from console.rules.schedule import awaits_slot, next_slot, with_next_slot
from store.records.agents import Agent, Setup
from tests.rules.builders import POLICY, supervised
from tests.support.fleet import T0, at

BERLIN = ZoneInfo("Europe/Berlin")
HOURLY = Setup("launch", schedule="0 * * * *")


def slots(schedule, after, count):
    found = [datetime.fromisoformat(after)]
    for _ in range(count):
        found.append(next_slot(schedule, found[-1], BERLIN))
    return [f"{slot:%d %H:%M}" for slot in found[1:]]


def test_a_nightly_run_is_neither_lost_nor_doubled_when_the_clocks_change():
    assert slots("30 2 * * *", "2026-03-28T12:00Z", 2) == ["29 01:00", "30 00:30"]
    assert slots("30 2 * * *", "2026-10-24T12:00Z", 2) == ["25 00:30", "26 01:30"]
    assert slots("@hourly", "2026-10-24T23:30Z", 3) == ["25 00:00", "25 01:00", "25 02:00"]


def waiting():
    return with_next_slot(configured(Agent("a", "h", T0), HOURLY, "h", None, (), T0), at(1), UTC)


def test_it_does_not_start_on_load_nor_with_the_next_monitor():
    assert waiting().runs.start_at == at(60)
    assert stopped_with_monitor(waiting(), at(2)) == waiting()


def test_slots_that_pass_during_a_run_are_skipped():
    agent = supervised(setup=HOURLY)
    assert not awaits_slot(agent)
    agent = after_clean_exit(agent, at(130), POLICY)
    assert with_next_slot(agent, at(130), UTC).runs.start_at == at(180)


@pytest.mark.parametrize(("schedule", "start_at"), [("5 * * * *", None), (None, T0 + timedelta(minutes=2))])
def test_a_changed_schedule_takes_effect_but_ends_no_stop(schedule, start_at):
    setup = Setup("launch", schedule=schedule)
    assert configured(waiting(), setup, "h", None, (), at(2)).runs.start_at == start_at
    stopped = stopped_by_operator(waiting(), at(1))
    assert configured(stopped, setup, "h", None, (), at(2)).runs == stopped.runs
