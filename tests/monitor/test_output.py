"""A log's backlog is parsed outside the lock, counts once, and delays no other agent's restart."""

import json
import os
import signal
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest

from console.ingest import batches
from console.monitor.loop import Monitor
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.errors import DatabaseAwayError
from tests.support.locks import calls_under_lock
from tests.support.waiting import wait_for

STREAM = (Path(__file__).parents[1] / "coding_agents/recorded/claude-normal-stream.jsonl").read_bytes()


@pytest.fixture
def monitor(fleet):
    """It runs `a` and `b`, and passes only when the test says so."""
    fleet.configure("".join(f"[agents.{name}]\ncommand = {json.dumps(['sleep', '600'])}\n" for name in "ab"))
    fleet.write(".agent-console/monitor.log", "")  # so that the fleet ends the agents
    with closing(Workspace(Options(fleet.root))) as workspace:
        monitor = Monitor(workspace, lambda decision: None)
        monitor.begin()
        wait_for(lambda: monitor.run_pass(()) is not None and not monitor.is_busy)
        yield monitor
        monitor.end()


def pid_of(monitor, name):
    run = monitor.workspace.fleet.agents[name].runs.current
    return run and run.pid


def append(fleet, name, data):
    with (fleet.root / f".agent-console/logs/{name}.log").open("ab") as log:
        log.write(data)


def read_all(output):
    while output.backlog:
        output.read_some()


def test_a_stream_counts_the_same_line_by_line_and_across_failed_commits(fleet, monitor, monkeypatch):
    output, store = monitor.supervisor.output, monitor.workspace.store
    append(fleet, "a", STREAM)
    output.look()
    read_all(output)
    append(fleet, "b", STREAM)
    output.look()
    monkeypatch.setattr(batches, "BATCH_SECONDS", -1)
    while output.backlog:
        failing = patch.object(store.database, "commit", side_effect=DatabaseAwayError("disk full"))
        with failing, pytest.raises(DatabaseAwayError):
            output.read_some()
        output.read_some()
    agents = fleet.agents()
    assert agents["a"]["tokens"] > 0
    assert agents["b"]["tokens"] == agents["a"]["tokens"]


def test_a_stream_that_jq_has_coloured_counts_the_same(fleet, monitor):
    append(fleet, "a", STREAM)
    append(fleet, "b", STREAM.replace(b'"type":', b'\x1b[34;1m"type"\x1b[0m\x1b[1;39m:\x1b[0m'))
    monitor.supervisor.output.look()
    read_all(monitor.supervisor.output)
    agents = fleet.agents()
    assert agents["a"]["tokens"] > 0
    assert agents["b"]["tokens"] == agents["a"]["tokens"]


def test_an_exit_waits_for_its_own_log_and_for_no_other(fleet, monitor, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SECONDS", -1)
    supervisor, agents = monitor.supervisor, monitor.workspace.fleet.agents
    append(fleet, "a", STREAM * 3)
    first = {name: agents[name].runs.current for name in "ab"}
    for name in "ab":
        os.kill(pid_of(monitor, name), signal.SIGKILL)
    wait_for(lambda: len(supervisor._events) == 2)
    slow = ("console.coding_agents.streams.read_stream_line", "console.diagnosis.diagnose.diagnose")
    with calls_under_lock(monitor.workspace.store, *slow) as offenders:
        for _ in range(2):
            supervisor.take_events()
        assert agents["b"].runs.current != first["b"]
        assert agents["a"].runs.current == first["a"]
        while supervisor.has_events:
            supervisor.take_events()
    assert offenders == []
    assert agents["a"].runs.current != first["a"]
    (log,) = (file for file in monitor.workspace.fleet.files.values() if file.path.endswith("/a.log"))
    assert log.entry.offset == 3 * len(STREAM)
