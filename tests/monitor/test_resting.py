"""A monitor with nothing to do looks less often, and misses nothing for it. No file event reaches these."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from console.ingest import ingest
from console.monitor import loop
from console.monitor.upkeep.systemd import Systemd
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.records.hosts import SILENT_AFTER


@pytest.fixture
def resting(fleet, monkeypatch):
    """`pass_after(seconds)` makes a pass so much later, and gives the pause that it asks for."""
    clock = SimpleNamespace(at=time.monotonic(), thread_time=lambda: 0.0)
    clock.monotonic = lambda: clock.at
    for module in (loop, ingest):
        monkeypatch.setattr(module, "time", clock)
    fleet.checkin("alpha", state="idle")
    with closing(Workspace(Options(fleet.root))) as workspace:
        monitor = loop.Monitor(workspace, lambda _: None)
        monitor.begin()

        def pass_after(seconds, paths=()):
            clock.at += seconds
            while not (pause := monitor.run_pass(paths)):
                paths = ()
            return round(pause, 3)

        pass_after(0, None)
        pass_after(2)
        yield SimpleNamespace(pass_after=pass_after, agents=workspace.fleet.agents)
        monitor.end()


def test_it_beats_well_within_the_limit_and_sooner_once_something_happens(fleet, resting):
    assert resting.pass_after(5) == 4.5 < SILENT_AFTER.total_seconds() - 2
    fleet.checkin("beta")
    assert resting.pass_after(0, {".agent-console/mailboxes/beta/inbox.jsonl"}) == loop.HEARTBEAT_SECONDS


def test_a_missed_event_is_found_and_the_next_one_sooner(fleet, resting):
    resting.pass_after(60)
    fleet.checkin("beta")
    resting.pass_after(6)
    assert "beta" not in resting.agents
    resting.pass_after(55)
    assert "beta" in resting.agents
    for _ in range(3):
        pause = resting.pass_after(5)
    assert pause > loop.HEARTBEAT_SECONDS
    fleet.checkin("gamma")
    resting.pass_after(6)
    assert "gamma" in resting.agents


def test_the_loop_waits_no_longer_than_the_watchdog_allows():
    assert Systemd({"WATCHDOG_USEC": "3000000"}).patience < 1.5
    assert Systemd({}).patience > 60
