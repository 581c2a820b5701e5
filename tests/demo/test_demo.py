import subprocess
import tempfile
from pathlib import Path

import pytest

from console.demo.stage import staged
from tests.support.fleet import PROGRAM, CommandLineFleet
from tests.support.waiting import wait_for


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def test_the_demo_plays_out_and_leaves_nothing(temporary):
    with staged() as root:
        demo = CommandLineFleet(root)
        assert "reply to TASK-001" in demo.wait_state("deployer-1", "suspended")["diagnosis"]["fixes"][0]
        demo.ok("reply", "TASK-001", "eu-west-1")
        demo.ok("resume", "deployer-1")
        (review,) = wait_for(lambda: [r for r in demo.list("reviews")[1:] if r["verdict"]], timeout=60)
        assert (review["agent_id"], review["reviewer_id"]) == ("planner-1", "scripted-reviewer")
        assert [event["agent_id"] for event in demo.events("auto_resumed")] == ["indexer-1"]
        assert demo.agent("crawler-1")["last_output"] == "GET /catalogue?page=3"
        assert demo.agent("cache-1")["memory_bytes"] > 2**20
        assert demo.wait_state("coder-1", "waiting")["request"]["text"] == "git push origin orders-paging"
        demo.ok("approve", "coder-1")
        assert "You approved" in demo.wait_state("coder-1", "idle")["last_message"]
        at_night = {
            each["id"]: each["state"] for each in demo.run("--at", "6h", "status", "--json").json["agents"]
        }
        assert [name for name in at_night if at_night[name] == "suspended"] == ["implementer-1", "quality-1"]
        assert demo.states()["implementer-1"] == "working"
        assert "migrator" not in demo.states()
        processes = demo.processes()
    assert list(Path.home().iterdir()) == []
    assert len(processes) >= 4
    assert [process for process in processes if process.is_running() and process.status() != "zombie"] == []
    assert list(temporary.iterdir()) == []


def test_a_killed_demo_cleans_up_too(temporary):
    demo = subprocess.Popen([PROGRAM, "demo"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    root = wait_for(lambda: next(temporary.glob("*/.agent-console/logs/quality-1.log"), None)).parents[2]
    leftovers = CommandLineFleet(root)
    demo.kill()
    demo.wait()
    wait_for(lambda: not root.exists())
    assert leftovers.processes() == []
