"""Who an agent belongs to, when it both reports and is named in another orchestrator's files."""

import json

import pytest

from tests.support.fleet import at


@pytest.mark.parametrize("claims_first", [False, True])
def test_an_agent_that_reports_is_reviewed_and_held_though_it_claims_a_task(fleet, claims_first):
    steps = [
        lambda: fleet.checkin("coder-1", 0, coherence=0.35, risk=0.65),
        lambda: (fleet.task(1, "claimed", agent_id="coder-1"), fleet.lock(1, "coder-1", at(0))),
    ]
    for step in reversed(steps) if claims_first else steps:
        step()
        fleet.once(0)
    fleet.checkin("critic", 5, coherence=0.9, risk=0.1, reviewer=True, state="idle")
    (opened,) = fleet.once(6)
    assert opened["reviewer_id"] == "critic"
    fleet.ok("review", "synthesis", "REV-1", "--root-cause", "it loops", "--verdict", "block", now=at(7))
    fleet.once(7)
    agent = fleet.agent("coder-1", now=at(7))
    assert agent["kind"] == "reporting"
    assert agent["state"] == "suspended"
    assert agent["task_id"] == "TASK-001"
    assert fleet.directive("coder-1")["action"] == "hold"
    assert len(list(fleet.root.glob("tasks/blocked/*.md"))) == 1


def test_its_orchestrator_is_still_told_when_that_one_suspended_it(fleet):
    fleet.checkin("coder-1", -10, coherence=0.9, risk=0.1)
    fleet.once(-10)
    history = fleet.crash_history("coder-1", [at(-3), at(-2), at(-1)], suspended=True)
    fleet.once(0)
    assert fleet.agent("coder-1", now=at(0))["state"] == "suspended"
    assert list(fleet.root.glob("tasks/blocked/*.md")) == []
    fleet.ok("resume", "coder-1", "--no-wait", now=at(1))
    assert not any(entry["is_suspended"] for entry in json.loads(history.read_text())["histories"])
    assert fleet.agent("coder-1", now=at(1))["state"] == "resuming"
