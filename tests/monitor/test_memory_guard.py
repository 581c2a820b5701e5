"""`max_memory`, on real leaks under a real monitor."""

import re
from contextlib import closing

import psutil
import pytest

from console.rules.memory import past_memory_limit
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.sizes import MEGABYTE
from tests.support.waiting import wait_for

HOLDS = "import time\nheld = b'x' * (60 << 20)\nprint('holding')\ntime.sleep(600)\n"
STUBBORN_DAEMON = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    print(os.getpid())
    held = b'x' * (60 << 20)
time.sleep(600)
"""


def configure(fleet, source, limit):
    command = fleet.script("worker", source)
    policy = 'crash_limit = 2\nstop_timeout = "5m"\nstable_after = "0s"'
    fleet.configure(f'[agents.worker]\ncommand = {command}\nmax_memory = "{limit}"\n{policy}\n')


def crashes(fleet):
    return fleet.list("show", "worker")["crash_history"]


def test_a_tree_past_its_limit_is_killed_and_the_crash_counts(fleet):
    configure(fleet, STUBBORN_DAEMON, "40M")
    fleet.start_monitor()
    diagnosis = fleet.wait_state("worker", "suspended")["diagnosis"]
    assert diagnosis["cause"] == "out of memory"
    assert re.fullmatch(r"its processes used [4-7]\d(\.\d)?M, past max_memory = 40M", diagnosis["evidence"])
    assert "max_memory" in diagnosis["fixes"][0]
    assert [crash["status"] for crash in crashes(fleet)] == ["out of memory"] * 2
    daemon = int(crashes(fleet)[-1]["log_tail"])
    assert not psutil.pid_exists(daemon) or psutil.Process(daemon).status() == "zombie"


def test_a_new_limit_holds_for_the_run_that_is_on(fleet):
    configure(fleet, HOLDS, "1G")
    fleet.start_monitor()
    pid = fleet.wait_pid("worker")
    configure(fleet, HOLDS, "2G")
    fleet.ok("monitor", "reload")
    assert fleet.agent("worker")["max_memory_bytes"] == 2048 * MEGABYTE
    assert fleet.agent("worker")["pid"] == pid
    configure(fleet, HOLDS, "30M")
    fleet.ok("monitor", "reload")
    assert wait_for(lambda: crashes(fleet))[0]["status"] == "out of memory"
    assert fleet.events("restart") == []


@pytest.mark.parametrize("was_killed", [False, True], ids=["before the kill", "after the kill"])
def test_the_next_monitor_finishes_what_a_dead_one_began(fleet, was_killed):
    configure(fleet, HOLDS, "1G")
    monitor = fleet.start_monitor()
    pid = fleet.wait_pid("worker")
    monitor.kill()
    monitor.wait()
    with closing(Workspace(Options(fleet.root))) as workspace, workspace.store.write() as tx:
        tx.put(past_memory_limit(tx.fleet.agents["worker"], 1536 * MEGABYTE, 1024 * MEGABYTE))
    if was_killed:
        psutil.Process(pid).kill()
    fleet.start_monitor()
    fleet.wait_pid("worker", other_than=pid)
    (crash,) = crashes(fleet)
    assert crash["counted"]
    assert crash["diagnosis"]["evidence"] == "its processes used 1.5G, past max_memory = 1G"


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ('command = "x"\nmax_memory = 512', 'in quotes, like "512M"'),
        ('command = "x"\nmax_memory = "lots"', "'lots' is not a size"),
        ('command = "x"\nmax_memory = "0G"', "for no limit, remove the line"),
        ('max_memory = "2G"', "add a command"),
        ('container = "box"\nmax_memory = "1.5GB"', "docker update --memory 1.5G --memory-swap 1.5G box"),
    ],
)
def test_a_limit_that_cannot_hold_is_refused(fleet, lines, problem):
    fleet.configure(f"[agents.worker]\n{lines}\n")
    ran = fleet.run("status")
    assert ran.code == 2
    assert "agents.worker.max_memory" in ran.err
    assert problem in ran.err
