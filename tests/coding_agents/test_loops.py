import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.rules.loops import derive, find_loop, remember
from store.records.policy import Policy
from store.records.reports import ToolCall
from tests.support.real_data import DATA, needs_real_data

AT = datetime(2026, 3, 1, tzinfo=UTC)
POLICY = Policy()


def calls_of(letters, policy=POLICY):
    """One call a letter. Capitals fail, and `z` polls."""
    calls = ()
    for letter in letters:
        call = ToolCall(
            AT, "Bash", "input", letter, summary=letter, failed=letter.isupper(), polling=letter == "z"
        )
        calls = remember(calls, call, policy)
    return calls


def is_safe(calls, policy=POLICY):
    coherence, risk = derive(calls, policy)
    return coherence > policy.min_coherence and risk < policy.max_risk


@pytest.mark.parametrize(
    ("letters", "evidence"),
    [
        ("xaaaaa", "the same call with the same result 5 times running: a"),
        ("ababab", "a cycle of 2 calls with the same results 3 times running: a; b"),
        ("aabaabaab", "a cycle of 3 calls with the same results 3 times running: a; a; b"),
        ("xabcdabcdabcd", "a cycle of 4 calls with the same results 3 times running: a; b; c; d"),
        ("", None),
        ("aaaa", None),
        ("ababa", None),
        ("aaaaab", None),
        ("abcde" * 4, None),
        ("z" * 30, None),
        ("za" * 15, None),
        ("aFbFcFdFeFgF", None),
    ],
)
def test_what_is_a_loop(letters, evidence):
    assert find_loop(calls_of(letters), POLICY) == evidence


def test_a_higher_limit_is_not_undercut_by_the_cycle_rule():
    policy = Policy(loop_repeats=20)
    assert find_loop(calls_of("a" * 19, policy), policy) is None
    assert find_loop(calls_of("a" * 20, policy), policy)


def test_calls_that_give_neither_input_nor_result_are_no_loop():
    calls = ()
    for _ in range(50):
        calls = remember(calls, ToolCall(AT, "Bash", "", ""), POLICY)
    assert len(calls) == 12
    assert find_loop(calls, POLICY) is None


@pytest.mark.parametrize(
    ("letters", "figures"),
    [("", (1, 0)), ("ABCDEFGHIJ", (1, 0.36)), ("aFbFcFdFeF", (0.85, 0.225)), ("AAAAA", (0.2, 0.8))],
)
def test_the_documented_formula(letters, figures):
    assert derive(calls_of(letters), POLICY) == figures


@given(st.text("aABz", max_size=30), st.integers(2, 9), st.floats(0, 0.9), st.floats(0.1, 1))
def test_derived_figures_are_unsafe_exactly_in_a_loop(letters, repeats, coherence, risk):
    policy = Policy(loop_repeats=repeats, min_coherence=round(coherence, 2), max_risk=round(risk, 2))
    calls = calls_of(letters, policy)
    assert is_safe(calls, policy) == (find_loop(calls, policy) is None)


@needs_real_data
def test_real_runs_that_succeeded_are_not_held():
    runs, held = Counter(), Counter()
    for line in (DATA / "agent-runs.jsonl").read_text().splitlines():
        run, calls = json.loads(line), ()
        resolved = run["outcome"] == "resolved"
        runs[resolved] += 1
        for name, given_input, result, failed in run["steps"]:
            calls = remember(calls, ToolCall(AT, name, given_input, result, bool(failed)), POLICY)
            if find_loop(calls, POLICY) or not is_safe(calls):
                held[resolved] += 1
                break
    assert held[True] <= runs[True] / 100
    assert held[True] == 0
    assert runs[True] == 150
    assert held[False] == 54
    assert runs[False] == 150
