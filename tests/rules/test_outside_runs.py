from console.rules.resuming import is_back
from console.rules.runs import (
    runs_despite_restraint,
    with_run_from_outside,
    with_run_lost,
    with_run_seen,
    with_run_unwell,
)
from console.rules.state import standing_of
from store.records.agents import Restraint
from store.records.vocabulary import Reason, State
from tests.rules.builders import BUG, POLICY, supervised
from tests.support.fleet import at


def standing(agent):
    return standing_of(agent, None, None, at(2), POLICY)


def started_outside(**values):
    agent = with_run_from_outside(supervised(current=None, **values), "other", at(1))
    return with_run_seen(agent, at(1), 8, None)


def test_a_stopped_agent_that_another_starts_is_supervised():
    agent = started_outside(stopped_at=at(0))
    assert standing(agent).state is State.WORKING
    assert not runs_despite_restraint(agent)


def test_a_start_from_outside_lifts_no_suspension():
    agent = started_outside(suspension=Restraint(Reason.CRASH_LOOP, at(0)))
    assert standing(agent).state is State.SUSPENDED
    assert runs_despite_restraint(agent)


def test_it_ends_a_wait_for_the_provider_but_no_cooldown():
    assert started_outside(pause=Restraint(Reason.PROVIDER_LIMIT, at(0), at(9))).restraints.pause is None
    cooling = standing(started_outside(pause=Restraint(Reason.COOLDOWN, at(0), at(9))))
    assert cooling.state is State.PAUSED
    assert cooling.needs_attention


def test_an_unwell_run_needs_attention_until_it_is_seen_well():
    agent = with_run_unwell(with_run_unwell(supervised(), BUG, at(1)), BUG, at(2))
    assert standing(agent).state is State.STUCK
    assert standing(agent).needs_attention
    assert standing(agent).since == at(1)
    assert not is_back(agent, None, at(2), POLICY)
    assert standing(with_run_seen(agent, at(0), 7, None)).state is State.WORKING


def test_a_run_is_unknown_since_it_was_last_lost():
    agent = with_run_lost(with_run_lost(supervised(), "no answer", at(1)), "refused", at(2))
    assert (standing(agent).state, standing(agent).since) == (State.UNKNOWN, at(1))
    assert standing(with_run_lost(with_run_seen(agent, at(0), 7, None), "again", at(2))).since == at(2)
