from datetime import timedelta

import pytest

from console.rules.crashes import after_crash, after_provider_limit, restart_delay, spell_exit
from console.rules.resuming import is_back, pardoned, resumed
from console.rules.runs import after_clean_exit
from store.records.agents import Run, Setup
from store.records.diagnosis import Exit
from store.records.vocabulary import Reason, Restart
from tests.rules.builders import BUG, LIMIT, POLICY, changed, supervised
from tests.support.fleet import at


def crashed_at(minutes, agent=None):
    agent = agent or supervised()
    for minute in minutes:
        agent = after_crash(agent, at(minute), "exit 1", BUG, POLICY)
    return agent


@pytest.mark.parametrize(
    ("minutes", "is_suspended"),
    [
        ((0, 1), False),
        ((0, 1, 2), True),
        ((0, 14, 29), True),
        ((0, 15, 30), True),
        ((0, 16, 32), False),
        ((0, 16, 32, 48, 64), False),
        ((0, 16, 32, 33), True),
    ],
)
def test_the_window_slides(minutes, is_suspended):
    agent = crashed_at(minutes)
    assert (agent.restraints.suspension is not None, agent.runs.start_at is None) == (
        is_suspended,
        is_suspended,
    )
    assert agent.crashes.count == len(minutes)


def test_backoff_doubles_up_to_a_minute():
    seconds = [restart_delay(count).total_seconds() for count in (1, 2, 3, 4, 7, 8, 5000)]
    assert seconds == [0, 1, 2, 4, 32, 60, 60]


def test_a_resume_clears_the_window():
    agent = resumed(pardoned(crashed_at((0, 1, 2))), at(3), "ana", None)
    assert (agent.restraints.suspension, agent.crashes.count, agent.runs.start_at) == (None, 0, at(3))
    again = crashed_at((4,), agent)
    assert (again.restraints.suspension, again.recovery.resume, again.recovery.setback.text) == (
        None,
        None,
        "died again after its resume (exit 1)",
    )


@pytest.mark.parametrize(("seconds", "verified"), [(9.9, False), (10, True)])
def test_a_resume_is_verified_by_the_new_run_staying_up(seconds, verified):
    agent = resumed(supervised(), at(60), "ana", None)
    assert not is_back(agent, None, at(61), POLICY), "the old run proves nothing"
    agent = changed(agent, current=Run("new", "launch", at(61), started_at=at(61)))
    assert is_back(agent, None, at(61) + timedelta(seconds=seconds), POLICY) is verified


@pytest.mark.parametrize(
    ("restart", "after_failure", "after_success"),
    [(Restart.ON_FAILURE, True, False), (Restart.ALWAYS, True, True), (Restart.NEVER, False, False)],
)
def test_the_restart_setting(restart, after_failure, after_success):
    agent = supervised(setup=Setup("launch", restart=restart))
    assert (crashed_at((1,), agent).runs.start_at is not None) is after_failure
    finished = after_clean_exit(agent, at(1), POLICY)
    assert (finished.runs.start_at is not None, finished.runs.stopped_at is None) == (
        after_success,
        after_success,
    )
    assert finished.crashes.count == 0


def test_an_agent_that_exits_at_once_is_not_spun():
    agent = supervised(setup=Setup("launch", restart=Restart.ALWAYS))
    assert after_clean_exit(agent, at(0), POLICY).runs.start_at == at(0) + timedelta(seconds=1)


def test_a_provider_limit_waits_until_its_stated_reset_and_does_not_count():
    agent = after_provider_limit(supervised(), at(1), "exit 1", LIMIT, at(91), POLICY)
    assert (agent.restraints.pause.reason, agent.runs.start_at, agent.crashes.count) == (
        Reason.PROVIDER_LIMIT,
        at(91),
        0,
    )


def test_provider_waits_back_off_and_end_after_six_hours_in_all():
    agent, now, waits = supervised(), at(0), []
    while paused := after_provider_limit(agent, now, "exit 1", LIMIT, None, POLICY):
        waits.append(paused.runs.start_at - now)
        agent, now = paused, paused.runs.start_at
    assert [wait.total_seconds() for wait in waits[:7]] == [30, 60, 120, 240, 480, 900, 900]
    assert sum(waits, timedelta()) == timedelta(hours=6)


def test_a_long_run_earns_the_provider_allowance_back():
    agent = supervised(provider_waited=timedelta(hours=6))
    assert after_provider_limit(agent, at(5), "exit 1", LIMIT, None, POLICY) is None
    assert after_provider_limit(agent, at(31), "exit 1", LIMIT, None, POLICY).runs.start_at == at(31.5)


def test_exits_in_words():
    exits = (Exit(3), Exit(signal=9), Exit(137, out_of_memory=True), Exit(), Exit(signal=99))
    assert [spell_exit(status) for status in exits] == [
        "exit 3",
        "killed by SIGKILL",
        "out of memory",
        "exit status unknown",
        "killed by signal 99",
    ]
