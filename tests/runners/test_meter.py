"""The meter, on real process trees that the real runner started."""

import os
import queue
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from console.runners.process.meter import LinuxMeter, TreeMeter
from console.runners.process.runner import ProcessRunner
from console.runners.protocol import Exited, Launch
from store.records.agents import Run
from store.sizes import MEGABYTE
from tests.support.waiting import wait_for

HOLD = "held = b'x' * (60 << 20)\n"
READY = "print('ready'); time.sleep(600)\n"
FORKS = HOLD + "for _ in range(5):\n    if not os.fork(): time.sleep(600)\n" + READY
DAEMON = f"if not os.fork():\n    os.setsid()\n    if os.fork(): os._exit(0)\n    {HOLD}    {READY}"
DAEMON += "os.wait(); time.sleep(600)\n"


class Trees:
    def __init__(self, folder, portable=False):
        self.folder, self.events, self.launches = folder, queue.Queue(), []
        self.runner = ProcessRunner(folder, self.events.put, portable=portable)

    def start(self, source):
        name = f"run{len(self.launches)}"
        command = (sys.executable, "-uSc", "import os, time\n" + source)
        launch = Launch(name, name, self.folder / f"{name}.log", timedelta(0), command=command)
        self.launches.append(launch)
        self.runner.ensure(launch)
        started = self.events.get(timeout=30)
        wait_for(lambda: "ready" in launch.log.read_text())
        return Run(name, "digest", started.at, started_at=started.at, pid=started.pid)

    def close(self):
        for launch in self.launches:
            self.runner.stop(launch)
            while not isinstance(self.events.get(timeout=30), Exited):
                pass
        self.runner.close()


@pytest.fixture
def trees(tmp_path, request):
    trees = Trees(tmp_path, getattr(request, "param", False))
    yield trees
    trees.close()


def test_pages_that_forks_share_count_once(trees):
    run, meter = trees.start(FORKS), LinuxMeter(trees.folder)
    reading = meter.read([run])[run.id]
    assert reading.processes == 6
    assert 60 < reading.memory_bytes / MEGABYTE < 90
    assert meter.over({run: 100 * MEGABYTE}) == {}
    assert run in meter.over({run: 50 * MEGABYTE})


def test_a_daemon_counts_for_its_own_run_only(trees):
    parent, other = trees.start(DAEMON), trees.start(READY)
    readings = LinuxMeter(trees.folder).read([parent, other])
    assert readings[parent.id].memory_bytes > 60 * MEGABYTE
    assert readings[other.id].memory_bytes < 20 * MEGABYTE


def test_the_cpu_of_children_that_have_ended_counts(trees):
    burn = "if not os.fork():\n    while time.process_time() < 0.2: pass\n    os._exit(0)\nos.wait()\n"
    run = trees.start(burn + READY)
    assert 0.18 < LinuxMeter(trees.folder).read([run])[run.id].cpu_seconds < 0.6


def test_a_reused_pid_is_neither_measured_nor_killed(trees):
    run, meter = trees.start(READY), LinuxMeter(trees.folder)
    earlier = replace(run, id="earlier")
    meter.kill(earlier)
    assert meter.read([earlier, run]).keys() == {run.id}


def test_a_killed_run_ends_as_a_crash_with_its_daemons(trees):
    run, meter = trees.start(DAEMON), LinuxMeter(trees.folder)
    meter.kill(run)
    assert not trees.events.get(timeout=30).requested
    assert meter.read([run]) == {}


@pytest.mark.parametrize("trees", [True], indirect=True)
def test_other_systems_measure_too(trees):
    run = trees.start(HOLD + READY)
    assert 60 < TreeMeter(trees.folder).read([run])[run.id].memory_bytes / MEGABYTE < 90


@pytest.mark.needs_root
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("source", [FORKS, DAEMON], ids=["forks", "daemon"])
def test_another_user_sees_a_lower_bound(trees, source):
    run, meter = trees.start(source), LinuxMeter(trees.folder)
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.setuid(65534)
            reading = meter.read([run])[run.id]
            os.write(writer, f"{reading.memory_bytes} {reading.is_partial}".encode())
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with open(reader) as answer:
        memory, is_partial = answer.read().split()
    assert 60 < int(memory) / MEGABYTE < 90
    assert is_partial == "True"
