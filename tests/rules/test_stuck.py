from datetime import timedelta

import pytest

from console.rules.reports import with_checkin, with_tool_call
from console.rules.resuming import resumed
from console.rules.state import next_change, standing_of
from console.rules.stuck import may_auto_resume, stuck_of
from console.rules.time_jumps import shifted
from console.rules.vitals import is_safe, margin_of
from store.records.agents import Claim, Probation, Restraint, Setup
from store.records.reports import Checkin, Conditions, ToolCall
from store.records.vocabulary import Activity, Reason
from tests.rules.builders import POLICY, changed, observed, reporting, supervised
from tests.support.fleet import T0, at


def reason_at(agent, minutes):
    stuck = stuck_of(agent, at(minutes), POLICY)
    return stuck and stuck.reason


@pytest.mark.parametrize(
    ("coherence", "risk", "void", "margin", "safe"),
    [
        (0.35, 0.65, False, "critical", False),
        (0.43, 0.30, False, "critical", True),
        (0.45, 0.30, False, "critical", True),
        (0.451, 0.30, False, "tight", True),
        (0.9, 0.55, False, "critical", True),
        (0.55, 0.45, False, "tight", True),
        (0.56, 0.44, False, "comfortable", True),
        (0.40, 0.10, False, "critical", False),
        (0.90, 0.60, False, "critical", False),
        (0.90, 0.10, True, "critical", False),
        (None, 0.10, False, "comfortable", False),
        (None, None, False, None, False),
    ],
)
def test_margin_and_safety(coherence, risk, void, margin, safe):
    vitals = reporting(coherence, risk, void).work.vitals
    assert (margin_of(vitals, POLICY), is_safe(vitals, POLICY)) == (margin, safe)


@pytest.mark.parametrize(
    ("figures", "limit", "reason"),
    [
        ((0.43, 0.3), 5, "critical_margin_timeout"),
        ((0.5, 0.3), 15, "tight_margin_timeout"),
        ((0.9, 0.1), 30, "activity_timeout"),
        ((None, None), 30, "activity_timeout"),
    ],
)
def test_silence_counts_only_over_its_limit(figures, limit, reason):
    agent = reporting(*figures)
    assert (reason_at(agent, limit), reason_at(agent, limit + 0.01)) == (None, reason)
    assert next_change(agent, at(1), POLICY) == at(limit)


@pytest.mark.parametrize(
    "excuse",
    [
        {"activity": Activity.IDLE},
        {"activity": Activity.WAITING, "awaits_permission": True},
        {"question": Claim("TASK-001", "?", T0)},
        {"pause": Restraint(Reason.PROVIDER_LIMIT, T0, at(900))},
        {"stopped_at": T0},
        {"suspension": Restraint(Reason.CRASH_LOOP, T0)},
    ],
)
def test_an_agent_that_is_not_meant_to_work_is_never_stuck(excuse):
    assert reason_at(reporting(0.35, 0.65, **excuse), 600) is None


def test_a_quiet_process_is_stuck_only_if_it_has_reported_or_asks_for_the_timeout():
    assert reason_at(supervised(), 600) is None
    assert reason_at(supervised(has_reported=True), 31) == "activity_timeout"
    assert reason_at(supervised(setup=Setup("launch", sets_activity_timeout=True)), 31) == "activity_timeout"


def test_a_lock_is_stale_after_200_minutes_without_other_life():
    agent = observed(claim=Claim("TASK-001", "x", T0, True))
    assert (reason_at(agent, 200), reason_at(agent, 201)) == (None, "claim_timeout")
    assert reason_at(changed(agent, quiet_since=at(100)), 201) is None


def test_a_new_run_does_not_inherit_silence_or_a_loop():
    agent = reporting()
    for _ in range(5):
        agent = with_tool_call(agent, ToolCall(T0, "Bash", "in", "out"), POLICY)
    assert reason_at(agent, 0) == "cognitive_loop"
    assert not may_auto_resume(agent, T0, POLICY)
    assert reason_at(resumed(agent, at(300), "ana", None), 301) is None


def test_two_auto_resumes_in_an_hour_make_it_unsafe():
    agent = reporting(0.43, 0.3, auto_resumes=(at(0), at(10)), last_at=at(11))
    assert (may_auto_resume(agent, at(59), POLICY), may_auto_resume(agent, at(61), POLICY)) == (False, True)


def test_unanswered_auto_resumes_never_expire():
    assert not may_auto_resume(reporting(0.9, 0.1, auto_resumes=(at(31), at(62))), at(93), POLICY)


def test_only_figures_given_during_probation_can_breach_it():
    agent = reporting(0.35, 0.65, probation=Probation("REV-1", Conditions(max_risk=0.5), at(10), at(70)))
    innocent = (Checkin(at(11), coherence=0.9), Checkin(at(9), risk=0.9), Checkin(at(71), risk=0.9))
    assert [with_checkin(agent, checkin).restraints.probation.breach for checkin in innocent] == [None] * 3
    assert (
        with_checkin(agent, Checkin(at(11), risk=0.55)).restraints.probation.breach
        == "risk 0.55 breaches max_risk 0.5"
    )


def test_sleep_and_a_clock_set_back_are_no_silence():
    woken = shifted(reporting(0.35, 0.65), timedelta(hours=8), at(481))
    assert (reason_at(woken, 481), reason_at(woken, 486)) == (None, "critical_margin_timeout")
    rewound = shifted(woken, timedelta(hours=-1), at(421))
    assert (reason_at(rewound, 421), reason_at(rewound, 426)) == (None, "critical_margin_timeout")


def test_suspension_wins_over_every_other_state():
    agent = reporting(0.35, 0.65, suspension=Restraint(Reason.CRASH_LOOP, T0), stopped_at=T0, down_since=T0)
    assert standing_of(agent, None, T0, at(600), POLICY).state == "suspended"
