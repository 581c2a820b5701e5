import pytest

from console.rules.runs import RunEnd, after_interruption, ending_of, is_due_to_start, stopping
from console.rules.state import standing_of
from store.records.agents import Setup
from store.records.diagnosis import Exit
from store.records.vocabulary import Restart
from tests.rules.builders import POLICY, supervised
from tests.support.fleet import at


@pytest.mark.parametrize("status", [Exit(0), Exit(1), Exit(signal=9), Exit()])
def test_the_status_of_an_interrupted_run_says_nothing(status):
    assert ending_of(supervised().runs.current, status, False, was_interrupted=True) is RunEnd.INTERRUPTED


def test_our_own_stop_outranks_an_interruption():
    run = stopping(supervised()).runs.current
    assert ending_of(run, Exit(signal=9), False, was_interrupted=True) is RunEnd.REQUESTED


def test_an_interrupted_agent_starts_again_uncounted():
    agent = after_interruption(supervised(), at(5), "the machine was restarted")
    assert is_due_to_start(agent, at(5))
    assert agent.crashes == supervised().crashes


def test_runs_that_are_interrupted_at_once_do_not_spin():
    assert not is_due_to_start(after_interruption(supervised(), at(0), "why"), at(0))


def test_an_agent_that_is_never_restarted_is_down_with_attention():
    agent = after_interruption(supervised(setup=Setup("launch", restart=Restart.NEVER)), at(5), "a reboot")
    assert not is_due_to_start(agent, at(60))
    assert standing_of(agent, None, None, at(60), POLICY).needs_attention
    assert agent.crashes.diagnosis.cause == "a reboot"
    assert agent.crashes.count == 0
