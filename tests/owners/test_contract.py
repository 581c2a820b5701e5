"""What every owner promises. A new kind is tested as soon as it has a sample here."""

from datetime import timedelta

import pytest

from console.owners.protocol import Enforcement, Presence, ResumeRoute
from console.owners.registry import owner_of
from console.rules.reports import with_life
from console.rules.restraints import held_for_review
from console.rules.resuming import is_back, overdue_at, resumed
from console.rules.runs import with_new_run, with_run_seen
from console.rules.stuck import may_auto_resume, stuck_of
from store.records.agents import Setup, Vitals
from store.records.vocabulary import Kind, Reason
from tests.rules.builders import POLICY, changed, observed, reporting, supervised
from tests.support.fleet import T0, at

SAMPLES = {
    Kind.SUPERVISED: supervised(),
    Kind.REPORTING: reporting(),
    Kind.OBSERVED: observed(),
    Kind.REVIEWER: reporting(kind=Kind.REVIEWER, setup=Setup(has_review_command=True)),
}


@pytest.fixture(params=Kind)
def agent(request):
    return SAMPLES[request.param]


def working_again(agent, since):
    if owner_of(agent).starts_runs:
        agent = with_run_seen(with_new_run(agent, "next", since), since, 8, None)
    return with_life(agent, since)


def test_a_resume_is_verified_by_new_evidence_and_never_by_time_alone(agent):
    agent = resumed(agent, at(5), "ana", None)
    assert not is_back(agent, None, at(500), POLICY)
    assert is_back(working_again(agent, at(6)), None, at(7), POLICY)


def test_a_held_agent_is_never_back(agent):
    agent = working_again(resumed(agent, at(5), "ana", None), at(6))
    assert not is_back(held_for_review(agent, "REV-1", Reason.COGNITIVE_LOOP, at(6)), T0, at(7), POLICY)


def test_an_unverified_resume_falls_overdue(agent):
    assert overdue_at(resumed(agent, T0, "ana", None), POLICY) >= T0 + POLICY.resume_timeout


def test_only_an_owner_that_starts_runs_plans_or_schedules_one(agent):
    owner = owner_of(agent)
    assert (owner.plan_resume(agent, ()).route is ResumeRoute.RESTART) is owner.starts_runs
    assert (resumed(agent, T0, "ana", None).runs.start_at is not None) is owner.starts_runs


def test_the_fleets_command_never_changes_the_route(agent):
    owner = owner_of(agent)
    plan = owner.plan_resume(agent, ("wake",))
    assert plan.route is owner.plan_resume(agent, ()).route
    assert plan.needs_job or not plan.command


def test_a_hold_claims_no_more_than_can_be_done(agent):
    owner = owner_of(agent)
    assert owner.enforcement(agent, can_freeze=False) is not Enforcement.FROZEN
    assert (owner.enforcement(agent, can_freeze=True) is Enforcement.FROZEN) is owner.starts_runs
    assert (owner.enforcement(agent, can_freeze=True) is not Enforcement.ADVICE) is owner.is_governed


def test_only_an_agent_that_works_gets_stuck_and_only_a_governed_one_is_auto_resumed(agent):
    owner = owner_of(agent)
    agent = changed(agent, has_reported=True, vitals=Vitals(T0, 0.9, 0.1))
    assert (stuck_of(agent, at(31), POLICY) is not None) is owner.does_work
    assert may_auto_resume(agent, at(31), POLICY) is owner.is_governed


def test_presence_changes_with_time_only_when_it_says_so(agent):
    owner, moment = owner_of(agent), timedelta(microseconds=1)
    changes_at = owner.presence_changes_at(agent, POLICY)
    first, last = owner.presence(agent, T0, POLICY), owner.presence(agent, at(9999), POLICY)
    if changes_at is None:
        assert first is last is Presence.PRESENT
    else:
        assert owner.presence(agent, changes_at - moment, POLICY) is first
        assert owner.presence(agent, changes_at + moment, POLICY) is last
