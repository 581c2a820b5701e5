import json
import shutil
from collections import Counter
from datetime import datetime

import pytest

from tests.support.fleet import CommandLineFleet
from tests.support.real_data import DATA, needs_real_data

pytestmark = needs_real_data


def opened(name, tmp_path):
    shutil.copytree(DATA / "workspaces" / name, tmp_path / name, copy_function=shutil.copyfile)
    for folder in (tmp_path / name, *(tmp_path / name).rglob("*/")):
        folder.chmod(0o755)
    expected = json.loads((DATA / "workspaces" / f"{name}.expected.json").read_text())
    return CommandLineFleet(tmp_path / name), expected, datetime.fromisoformat(expected["as_of"])


@pytest.mark.parametrize("name", ["suspended-agent", "crash-task-and-lock", "open-questions"])
def test_a_real_workspace_reads_as_expected(name, tmp_path):
    fleet, expected, now = opened(name, tmp_path)
    tasks, agents = fleet.list("tasks", now=now), fleet.agents(now=now)
    assert Counter(task["status"] for task in tasks) == +Counter(expected["tasks"])
    assert {task["path"].removeprefix("tasks/"): task["title"] for task in tasks} == expected["task_titles"]
    assert sorted(agents) == expected["agents"]
    assert [name for name, agent in agents.items() if agent["state"] == "suspended"] == expected["suspended"]
    assert {name: agent["crashes"] for name, agent in agents.items() if agent["crashes"]} == expected[
        "crashes"
    ]
    incidents = fleet.list("incidents", now=now)
    assert [incident["agent_id"] for incident in incidents] == expected["suspended"]
    assert sum(incident["report"] is not None for incident in incidents) == expected["incidents"]
    status = fleet.run("status", now=now)
    assert (f"{expected['threads']} threads awaiting" in status.out) is bool(expected["threads"])
    assert status.code == (3 if expected["suspended"] else 0)
    assert fleet.status(now=now)["warnings"] == []


def test_the_missing_key_is_named_with_what_it_blocks(tmp_path):
    fleet, _, now = opened("suspended-agent", tmp_path)
    agent = fleet.agent("implementer-1", now=now)
    assert (agent["since"], agent["blocks"], agent["host"]) == (
        "2026-02-20T12:03:21+00:00",
        ["TASK-001"],
        None,
    )
    assert agent["diagnosis"]["cause"] == "OPENAI_API_KEY is not set"


def test_no_cause_is_made_up_and_a_stale_lock_is_stuck(tmp_path):
    fleet, _, now = opened("crash-task-and-lock", tmp_path)
    assert fleet.agent("quality-1", now=now)["diagnosis"]["cause"] == "no known cause in the log"
    assert fleet.agent("implementer-1", now=now)["state"] == "working"
    shutil.rmtree(fleet.root / "tasks/blocked")
    agent = fleet.agent("implementer-1", now=datetime.fromisoformat("2026-02-22T12:10:41Z"))
    assert (agent["state"], agent["reason"]) == ("stuck", "claim_timeout")
    assert agent["summary"] == "claimed TASK-001 9h04m ago"
    assert agent["blocks"] == ["TASK-001", "TASK-002", "TASK-003"]
