import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from console.rules.loops import find_loop, remember, spell_rut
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


def loop_in(calls, policy=POLICY):
    loop = find_loop(calls, AT, policy)
    return loop and spell_rut(loop)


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
    assert loop_in(calls_of(letters), POLICY) == evidence


def test_a_higher_limit_is_not_undercut_by_the_cycle_rule():
    policy = Policy(loop_repeats=20)
    assert loop_in(calls_of("a" * 19, policy), policy) is None
    assert loop_in(calls_of("a" * 20, policy), policy)


def test_calls_that_give_neither_input_nor_result_are_no_loop():
    calls = ()
    for _ in range(50):
        calls = remember(calls, ToolCall(AT, "Bash", "", ""), POLICY)
    assert len(calls) == 40
    assert loop_in(calls, POLICY) is None


@needs_real_data
def test_real_runs_that_succeeded_are_not_held():
    runs, held = Counter(), Counter()
    for line in (DATA / "agent-runs.jsonl").read_text().splitlines():
        run, calls = json.loads(line), ()
        resolved = run["outcome"] == "resolved"
        runs[resolved] += 1
        for name, given_input, result, failed in run["steps"]:
            calls = remember(calls, ToolCall(AT, name, given_input, result, bool(failed)), POLICY)
            if loop_in(calls):
                held[resolved] += 1
                break
    assert held[True] <= runs[True] / 100
    assert held[True] == 0
    assert runs[True] == 150
    assert held[False] == 54
    assert runs[False] == 150
