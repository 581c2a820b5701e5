"""A database that is shared by mistake, or frozen."""

import shutil
import time

import pytest

from console.workspace.options import Options
from tests.faults.onlookers import Follower
from tests.monitor.agents import QUICK, agent
from tests.support.fleet import CommandLineFleet
from tests.support.waiting import wait_for


@pytest.fixture
def first(tmp_path, postgres_url):
    fleet = CommandLineFleet(tmp_path / "first", postgres_url)
    fleet.configure(QUICK + agent("w1"))
    yield fleet
    fleet.close()


def test_a_second_workspace_is_refused_until_the_first_has_really_gone(first, tmp_path, postgres_url):
    first.ok("monitor", "--once")
    pid = first.wait_pid("w1")
    second = CommandLineFleet(tmp_path / "second", postgres_url)
    second.configure(QUICK)
    for command in (["monitor", "--once"], ["status"], ["stop", "w1"]):
        refused = second.run(*command)
        assert refused.code == 1
        assert "AGENT_CONSOLE_HOST" in refused.err
    assert first.agent("w1")["pid"] == pid
    shutil.rmtree(second.root)
    first.root.rename(second.root)
    try:
        assert second.agent("w1")["pid"] == pid
    finally:
        second.root.rename(first.root)


def test_a_frozen_server_shows_as_stale_and_does_not_hold_the_monitor(first, postgres, postgres_url):
    monitor = first.start_monitor()
    view = Follower(Options(first.root, postgres_url))
    try:
        wait_for(lambda: view.summary)
        with postgres.frozen():
            began = time.monotonic()
            monitor.terminate()
            status = first.run("status")
            wait_for(lambda: view.summary.stale, timeout=15 - (time.monotonic() - began))
            assert monitor.wait(30) == 0
        assert status.code == 1
        assert "does not answer" in status.err
        wait_for(lambda: not view.summary.stale)
    finally:
        view.stop()
