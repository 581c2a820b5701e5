"""State that was restored, deleted, copied or moved under a running fleet."""

import shutil
import subprocess

import psutil
import pytest

from tests.monitor.agents import QUICK, agent
from tests.support.fleet import CommandLineFleet
from tests.support.waiting import wait_for

STATE = ".agent-console"


def sleepers(fleet):
    return [each.pid for each in fleet.processes() if each.cmdline() == ["sleep", "600"]]


def end(monitor):
    monitor.terminate()
    monitor.wait()


def delete(fleet, pattern):
    for path in list(fleet.root.glob(pattern)):
        (shutil.rmtree if path.is_dir() else type(path).unlink)(path)


@pytest.fixture
def pid(fleet):
    """Of `w1`, which runs with no monitor."""
    fleet.configure(QUICK + agent("w1"))
    fleet.ok("monitor", "--once")
    return wait_for(lambda: sleepers(fleet))[0]


def test_a_restored_database_adopts_the_run_that_began_after_its_backup(fleet, pid, tmp_path):
    monitor = fleet.start_monitor()
    fleet.ok("backup", tmp_path / "backup.db")
    fleet.ok("restart", "w1")
    newer = fleet.wait_pid("w1", other_than=pid)
    end(monitor)
    delete(fleet, f"{STATE}/console.db*")
    fleet.ok("--db", tmp_path / "backup.db", "copy-to", fleet.root / STATE / "console.db")
    fleet.start_monitor()
    assert fleet.wait_pid("w1", other_than=pid) == newer
    assert sleepers(fleet) == [newer]
    fleet.ok("monitor", "stop", "--agents")
    assert sleepers(fleet) == []


@pytest.mark.parametrize("lost", [STATE, f"{STATE}/console.db*", f"{STATE}/runs"])
def test_a_run_is_adopted_whatever_was_deleted(fleet, pid, lost):
    delete(fleet, lost)
    assert fleet.run("status").code == 3
    fleet.ok("monitor", "--once")
    assert fleet.agent("w1")["pid"] == pid
    assert sleepers(fleet) == [pid]


def test_status_names_what_runs_when_even_the_config_is_gone(fleet, pid):
    delete(fleet, "*")
    status = fleet.run("status")
    fleet.configure(QUICK + agent("w1"))
    fleet.ok("monitor", "--once")
    assert status.code == 3
    assert "unknown to the database: w1" in status.out
    assert "No agents yet" not in status.out


def test_a_monitor_whose_database_is_deleted_goes_on_with_the_same_run(fleet, pid):
    fleet.start_monitor()
    delete(fleet, f"{STATE}/console.db*")
    wait_for(lambda: "adopted a run" in fleet.monitor_log(), fleet.monitor_log)
    assert fleet.wait_pid("w1") == pid
    fleet.ok("monitor", "stop", "--agents")
    assert sleepers(fleet) == []


def test_a_monitor_whose_folder_is_deleted_ends_and_the_next_adopts(fleet, pid):
    monitor = fleet.start_monitor()
    wait_for((fleet.root / STATE / "reserve").exists)
    delete(fleet, STATE)
    assert monitor.wait(30) == 1
    fleet.start_monitor()
    assert fleet.wait_pid("w1") == pid
    fleet.ok("monitor", "stop", "--agents")
    assert sleepers(fleet) == []


def test_a_copy_is_refused_and_told_the_way_out(fleet, pid, tmp_path):
    subprocess.run(["cp", "-a", fleet.root, tmp_path / "copy"], check=True)
    copy = CommandLineFleet(tmp_path / "copy")
    copy.configure(QUICK)
    refused = copy.run("monitor", "--once")
    assert refused.code == 1
    assert f"a copy of {fleet.root}" in refused.err
    delete(copy, STATE)
    copy.ok("monitor", "--once")
    assert sleepers(fleet) == [pid]


def test_a_moved_workspace_keeps_one_run(fleet, pid, tmp_path):
    moved = CommandLineFleet(fleet.root.rename(tmp_path / "moved"))
    try:
        delete(moved, f"{STATE}/console.db*")
        moved.ok("monitor", "--once")
        assert moved.agent("w1")["pid"] == pid
        assert sleepers(moved) == []
    finally:
        psutil.Process(pid).kill()
        moved.close()


def test_a_link_and_another_database_lead_to_the_same_run(fleet, pid, tmp_path):
    (tmp_path / "link").symlink_to(fleet.root)
    CommandLineFleet(tmp_path / "link", db=str(tmp_path / "other.db")).ok("monitor", "--once")
    assert sleepers(fleet) == [pid]
