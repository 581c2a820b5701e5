"""Agents that report through our hook, from their first prompt to the end of their session."""

import pytest

from tests.support.fleet import at

REFUSED = {"state": "idle", "error": "API Error: 401 Invalid API key"}
ENDS = {"state": "idle", "finished": True}


def says(fleet, minutes, name="coder", **fields):
    fleet.mail(name, {"type": "progress", "session": "s-123456", **fields}, minutes)


def test_the_same_error_again_is_no_recovery(fleet):
    says(fleet, 0, **REFUSED)
    fleet.ok("resume", "coder", "--no-wait", now=at(1))
    says(fleet, 2, **REFUSED)
    assert "failed again after its resume" in fleet.ok("show", "coder", now=at(3)).out
    assert fleet.events("verified", now=at(3)) == []


def test_a_new_session_escapes_neither_budget_nor_probation(fleet):
    fleet.configure("[policy]\ntoken_budget = 1000")
    for name in ("coder", "claude-123456"):
        says(fleet, 0, name, state="working", tokens=900, message_id="m1")
        says(fleet, 1, name, **ENDS)
    assert fleet.states(now=at(1)) == {"coder": "stopped"}
    says(fleet, 2, state="working", tokens=900, message_id="m2")
    assert fleet.once(3)[0]["reason"] == "budget"

    fleet.checkin("planner", 3, coherence=0.35, risk=0.65)
    fleet.once(9)
    verdict = ("--verdict", "resume", "--root-cause", "x", "--condition", "max_risk=0.3")
    fleet.ok("review", "synthesis", "REV-1", *verdict, now=at(9))
    says(fleet, 10, "planner", **ENDS)
    fleet.checkin("planner", 11, coherence=0.9, risk=0.5, state="working")
    assert "condition_breach" in [decision["reason"] for decision in fleet.once(12)]


def test_a_session_that_ended_while_held_leaves_once_it_is_released(fleet):
    fleet.configure("[policy]\ntoken_budget = 10")
    says(fleet, 0, state="working", tokens=900)
    fleet.once(1)
    says(fleet, 2, **ENDS)
    assert fleet.states(now=at(2)) == {"coder": "waiting"}
    fleet.ok("resume", "coder", "--force", "--reason", "done anyway", now=at(3))
    fleet.once(4)
    assert fleet.states(now=at(4)) == {}


def test_a_pause_follows_the_stated_reset_and_then_needs_a_person(fleet):
    says(fleet, 0, state="idle", error="API Error: 429 rate limit reached")
    says(fleet, 1, state="idle", error="You've hit your session limit", resets_at=at(300).isoformat())
    assert fleet.agent("coder", now=at(2))["until"] == at(300).isoformat()
    assert fleet.states(now=at(301)) == {"coder": "waiting"}
    fleet.once(301)
    assert fleet.states(now=at(302)) == {"coder": "waiting"}
    says(fleet, 303, state="working")
    assert fleet.states(now=at(303)) == {"coder": "working"}


@pytest.mark.parametrize(
    ("line", "hold"),
    [
        ({"state": "working", "session": "s-123456"}, "its hook denies tool calls"),
        ({"state": "working", "doing": "Indexing"}, "not enforced: told by directive only"),
        ({"cost": 0.25, "session": "nightly"}, "not enforced: told by directive only"),
    ],
    ids=["a hook", "a script", "a script's cost"],
)
def test_only_a_hook_is_said_to_enforce_a_hold(fleet, line, hold):
    fleet.configure("[policy]\ntoken_budget = 10")
    fleet.mail("coder", {"type": "progress", **line}, 0)
    fleet.mail("coder", {"type": "progress", "tokens": 900}, 0)
    fleet.once(1)
    assert fleet.agent("coder", now=at(1))["hold"] == hold
