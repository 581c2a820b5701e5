from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.rules.loops import spell_rut
from console.rules.reports import with_progress, with_tool_call
from console.rules.stuck import alarm_of, may_auto_resume, stall_of, stuck_of
from scripts.stall_rates import half_of, replay
from store.records.policy import Policy
from store.records.reports import Progress, ToolCall
from store.records.vocabulary import Activity, OnStall, Reason
from tests.rules.builders import POLICY, reporting
from tests.support.fleet import T0, at
from tests.support.real_data import DATA, needs_real_data

HOLD = Policy(on_stall=OnStall.HOLD)
CIRCLING = "abcde" * 3
NEW = [f"n{number}" for number in range(41)]


def after(results, policy=POLICY, agent=None):
    """One call a result. Capitals fail, `z` polls, and `_` is blank."""
    agent = agent or reporting()
    for result in results:
        marks = {"failed": result.isupper(), "polling": result == "z", "blank": result == "_"}
        call = ToolCall(T0, "Bash", result, result, summary=f"run {result}", outcome=result, **marks)
        agent = with_tool_call(agent, call, policy)
    return agent


@pytest.mark.parametrize(
    ("results", "evidence"),
    [
        (CIRCLING, "10 of 15 recent calls repeated a result: run a → a"),
        ("AbAcAdAeAfA", "5 of 11 recent calls repeated a result, and 6 failed: run A → A"),
        ("ABCDEFGHIJKLMNOPQRSTUV", "20 of 20 recent calls failed"),
        ("z".join(CIRCLING), "10 of 15 recent calls repeated a result: run a → a"),
        ("ABCDEFGHIJ", None),
        ("abcdeabcde", None),
        ("z" * 60, None),
        ("_z" * 60, None),
        ([*"abcdefghij", *NEW, *"abcdefghij"], None),
    ],
)
def test_what_is_a_stall(results, evidence):
    stall = stall_of(after(results))
    assert (stall and spell_rut(stall)) == evidence


def test_different_calls_that_all_give_one_result_are_a_stall():
    agent = reporting()
    for number in range(8):
        agent = with_tool_call(agent, ToolCall(T0, "Bash", f"try {number}", "denied", failed=True), POLICY)
    assert stall_of(agent).times == 8
    assert stall_of(agent).repeated[0].summary == "various calls, such as Bash"


def test_a_stall_outlasts_one_good_call_and_ends_with_real_progress():
    assert stall_of(after([*CIRCLING, *NEW[:5]]))
    assert stall_of(after([*CIRCLING, *NEW[:11]])) is None


def test_a_stall_makes_an_agent_stuck_only_where_the_policy_holds_and_whatever_its_own_figures():
    assert stuck_of(after(CIRCLING), T0, POLICY) is None
    held = after(CIRCLING, HOLD, reporting(0.9, 0.1))
    assert stuck_of(held, T0, HOLD).reason is Reason.STALL
    assert not may_auto_resume(held, T0, HOLD)


@pytest.mark.parametrize(("trouble", "policy"), [("aaaaa", POLICY), ("ababab", POLICY), (CIRCLING, HOLD)])
def test_trouble_counts_through_later_calls_until_it_is_long_past_or_the_turn_ends(trouble, policy):
    agent = after([*trouble, *NEW[:20]], policy)
    assert stuck_of(agent, T0, policy)
    assert alarm_of(after(map(str, range(30)), policy, agent)) is None
    assert alarm_of(with_progress(agent, Progress(T0, Activity.IDLE))) is None


def test_a_loop_is_resumed_unreviewed_only_on_the_agents_own_safe_figures():
    assert not may_auto_resume(after("aa", Policy(loop_repeats=2)), T0, POLICY)
    assert may_auto_resume(after("aaaaa", agent=reporting(0.9, 0.1)), T0, POLICY)


def test_derived_risk_ranks_agents_that_are_in_no_loop():
    ladder = ("abcdefgh", "abcdefgH", "abcdefga", "abcdeabc", CIRCLING, CIRCLING.upper())
    risks = [after(results).work.vitals.risk for results in ladder]
    assert risks == sorted(set(risks))
    assert risks[0] == 0


@given(st.text("abcdeABCz_", max_size=40))
def test_derived_figures_alone_never_make_an_agent_stuck(results):
    agent = after(results)
    assert (stuck_of(agent, at(29), POLICY) is None) == (alarm_of(agent) is None)


def test_words_are_kept_only_for_the_last_calls_and_for_repeats():
    calls = after([*"aba", *NEW[:7]]).work.calls
    assert [call.outcome for call in calls if call.summary] == ["a", *NEW[2:7]]


@needs_real_data
def test_the_documented_rates_on_the_held_out_runs():
    counts = {True: Counter(), False: Counter()}
    for (is_good, _), run in half_of(DATA / "agent-runs-2.jsonl", held_out=True):
        counts[is_good] += replay(run)
    assert counts[True] == {"runs": 173}
    assert counts[False] == {"runs": 162, "stall": 68, "stall before any loop": 54, "loop": 32}
