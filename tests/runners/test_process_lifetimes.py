import json
import os
import pickle
import random
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from console.runners.protocol import Exited
from store.records.diagnosis import Exit
from tests.runners.events import Events
from tests.runners.host import RUNAWAY, both_ways, finish, linux, printed, state
from tests.support.waiting import wait_for

MONITOR = """
import os, pickle, queue, resource, sys, threading
from pathlib import Path
from console.runners.process.runner import ProcessRunner
events = queue.Queue()
runner = ProcessRunner(Path(sys.argv[1]), events.put)
launches = pickle.load(sys.stdin.buffer)
"""


def monitor(host, launches, code):
    command = [sys.executable, "-c", MONITOR + code, host.runs]
    return subprocess.run(command, input=pickle.dumps(launches), stdout=subprocess.PIPE, timeout=30)


def test_a_disk_that_takes_no_more_is_an_environment_fault(host):
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
runner.ensure(launches[0])
found = events.get().diagnosis
print(f'["{found.category}", "{found.cause}"]')
"""
    assert json.loads(monitor(host, [host.launch()], code).stdout) == ["environment", "disk full"]


def test_a_monitor_out_of_descriptors_never_calls_a_living_run_failed(host, events):
    host.runner(events).ensure(launch := host.launch())
    pid = events.started(launch).pid
    code = """
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
runner.ensure(launches[0])
first = events.get()
resource.setrlimit(resource.RLIMIT_NOFILE, limits)
print(type(first).__name__, events.get().pid)
"""
    assert monitor(host, [launch], code).stdout.split() == [b"Lost", b"%d" % pid]


def test_monitors_killed_at_any_moment_start_each_run_once(host, events):
    launches = [host.launch(f"echo {n} >> starts; exit {n}") for n in range(40)]
    chance = random.Random(6)
    for first in range(0, 40, 4):
        code = f"""
threading.Timer({chance.uniform(0, 0.008)}, os.kill, (os.getpid(), 9)).start()
for launch in launches: runner.ensure(launch)
"""
        assert monitor(host, launches[max(0, first - 4) : first + 4], code).returncode == -9
    for runner in (host.runner(events), host.runner(Events())):
        for launch in launches:
            runner.ensure(launch)
    assert [events.exited(launch).exit.code for launch in launches] == list(range(40))
    assert sorted(map(int, (host.folder / "starts").read_text().split())) == list(range(40))


@pytest.mark.parametrize("ending", ["stop", "crash"])
@linux
def test_a_descendant_that_left_the_session_does_not_survive(host, events, ending):
    launch, runner = host.launch(RUNAWAY + "exec sleep 60"), host.runner(events)
    runner.ensure(launch)
    grandchild = int(printed(launch)[0])
    runner.set_frozen(launch, True)
    wait_for(lambda: state(grandchild) == "frozen")
    if ending == "stop":
        runner.stop(launch)
    else:
        os.kill(events.started(launch).pid, signal.SIGKILL)
    assert events.exited(launch).requested == (ending == "stop")
    assert state(grandchild) == "gone"


def test_stop_thaws_and_gives_descendants_their_time(host, events):
    child = """sh -c 'trap "sleep 0.1; echo saved; exit" TERM; echo up; while :; do :; done' & wait"""
    launch, runner = host.launch(child, stop_timeout=timedelta(seconds=30)), host.runner(events)
    runner.ensure(launch)
    printed(launch)
    runner.set_frozen(launch, True)
    runner.stop(launch)
    assert events.exited(launch).log_tail == "up\nsaved"


def test_a_successor_finishes_a_stop(host, events):
    launch = host.launch('trap "" TERM; echo up; exec sleep 60', stop_timeout=timedelta(seconds=0.5))
    first = host.runner(Events())
    first.ensure(launch)
    printed(launch)
    first.stop(launch)
    first.close()
    ended = finish(host, events, launch)
    assert ended.exit == Exit(signal=9)
    assert ended.requested


@both_ways
def test_an_agent_outlives_its_wrapper_and_is_not_started_again(host, events, portable):
    launch, first = host.launch(), host.runner(events, portable=portable)
    first.ensure(launch)
    pid = events.started(launch).pid
    shell = psutil.Process(pid).ppid()
    os.kill(shell, signal.SIGKILL)
    wait_for(lambda: state(shell) == "gone")
    host.runner(later := Events()).ensure(launch)
    assert later.started(launch).pid == pid and not events.of(Exited, launch)
    os.kill(pid, signal.SIGKILL)
    assert events.exited(launch).exit == later.exited(launch).exit == Exit(None, None)


@linux
@pytest.mark.parametrize("differs", ["start time", "boot"])
def test_a_reused_pid_is_dead_and_never_signalled(host, events, differs):
    launch = host.launch()
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        try:
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            born = Path(f"/proc/{stranger.pid}/stat").read_text().split()[21]
            boot, born = (boot, "1") if differs == "start time" else ("earlier", born)
            host.runs.mkdir()
            (host.runs / "run-0.run").write_text(
                f"begin {boot} {2**51} 1.0\nclaimed {stranger.pid} {stranger.pid}\nborn {born} {born}\n"
            )
            host.runner(events).stop(launch)
            assert events.exited(launch).exit == Exit(None, None)
            assert state(stranger.pid) == "alive"
        finally:
            stranger.kill()


def test_the_tail_is_text_of_bounded_size(host, events):
    assert finish(host, events, host.launch(r"printf 'mine \377'")).log_tail == "mine �"
    assert len(finish(host, events, host.launch("printf %999999s .")).log_tail) == 65536


def test_the_tail_spans_a_rotation_and_a_new_monitor(host, events):
    launch, first = host.launch("seq 40; exec sleep 60"), host.runner(events, log_cap=1000)
    launch.log.parent.mkdir()
    launch.log.write_text("earlier\n" * 120)
    first.ensure(launch)
    wait_for(launch.log.with_name("alpha.log.1").exists)
    first.close()
    host.runner(events).stop(launch)
    assert events.exited(launch).log_tail.split() == [str(n) for n in range(1, 41)]


def test_endless_output_is_rotated_again_and_again(host, events):
    launch, runner = host.launch("while :; do echo flood; done"), host.runner(events, log_cap=10_000)
    runner.ensure(launch)
    older, seen = launch.log.with_name("alpha.log.1"), set()
    wait_for(older.exists)
    wait_for(lambda: seen.add(older.stat().st_mtime_ns) or len(seen) > 3)
    runner.stop(launch)
    assert "flood\nflood" in events.exited(launch).log_tail
    wait_for(lambda: launch.log.stat().st_size <= 10_000)
    assert older.stat().st_size <= 10_000 + 65536
