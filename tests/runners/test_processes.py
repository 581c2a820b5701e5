import json
import os
import pickle
import pwd
import random
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from console.monitor.processes.runner import ProcessRunner
from console.monitor.runner import Exited, Launch, Started, StartFailed
from store.records.diagnosis import Exit
from tests.runners.conftest import Events
from tests.support.waiting import wait_for

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
both_ways = pytest.mark.parametrize("portable", [pytest.param(False, marks=linux), True])
# Each prints the PID of a grandchild once that ignores SIGTERM.
STUBBORN = """sh -c 'trap "" TERM; echo $$; exec sleep 60' & """
RUNAWAY = """(env -i setsid sh -c 'trap "" TERM; echo $$; exec sleep 60' &); """


class Host:
    def __init__(self, folder):
        self.folder, self.runs = folder, folder / "runs"
        self.runners, self.launches = [], []
        self.options = {}

    def runner(self, sink, **options):
        self.options = options or self.options
        self.runners.append(ProcessRunner(self.runs, sink, **self.options))
        return self.runners[-1]

    def launch(self, script="exec sleep 60", **changes):
        launch = Launch(
            "alpha",
            f"run-{len(self.launches)}",
            self.folder / "logs" / "alpha.log",
            timedelta(seconds=0.2),
            ("sh", "-c", script),
            cwd=self.folder,
            env={"PATH": os.environ["PATH"]},
        )
        self.launches.append(replace(launch, **changes))
        return self.launches[-1]

    def clean_up(self):
        for runner in self.runners:
            runner.close()
        events = Events()
        runner = self.runner(events)
        for launch in self.launches:
            runner.stop(launch)
        wait_for(lambda: len({e.run_id for e in events if type(e) is not Started}) == len(self.launches))
        runner.close()


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    yield host
    host.clean_up()


def state(pid):
    with suppress(psutil.NoSuchProcess):
        status = psutil.Process(pid).status()
        return {"zombie": "gone", "dead": "gone", "stopped": "frozen"}.get(status, "alive")
    return "gone"


def printed(launch, count=1):
    wait_for(lambda: launch.log.exists() and launch.log.read_text().count("\n") >= count)
    return launch.log.read_text().split()


def finish(host, events, launch):
    host.runner(events).ensure(launch)
    return events.exited(launch)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("exit 0", Exit(0)),
        ("exit 3", Exit(3)),
        ("exit 137", Exit(137)),
        ("kill 0", Exit(signal=signal.SIGTERM)),
        *((f"ulimit -c 0; kill -{n} $$", Exit(signal=n)) for n in (1, 2, 3, 9, 11, 13, 15)),
    ],
)
def test_exit_status(host, events, script, expected):
    ended = finish(host, events, host.launch(f"echo hello; {script}"))
    assert (ended.exit, ended.log_tail, ended.requested) == (expected, "hello", False)
    assert [type(event) for event in events] == [Started, Exited]


@both_ways
def test_started_names_the_agent_itself_and_its_death_is_seen(host, events, portable):
    launch, runner = host.launch("echo $$; exec sleep 60"), host.runner(events, portable=portable)
    runner.ensure(launch)
    runner.ensure(launch)
    pid = events.started(launch).pid
    assert printed(launch) == [str(pid)]
    assert os.getsid(pid) != os.getsid(0)
    os.kill(pid, signal.SIGKILL)
    assert events.exited(launch).exit == Exit(signal=9)


@pytest.mark.parametrize("odd", [{}, {"a.b-c": "点"}])
def test_environment_is_exact_and_no_argument_shows_it(host, events, odd):
    env = {"KEY": "s3cret $(x) 'y'", "IFS": "x", "PWD": "/elsewhere", "EMPTY": "", **odd}
    launch = host.launch(command=("/usr/bin/env",), env=env)
    assert dict(line.split("=", 1) for line in finish(host, events, launch).log_tail.split("\n")) == env
    sleeper = host.launch(command=("sleep", "60"), env=env)
    host.runner(events).ensure(sleeper)
    assert "s3cret" not in str(psutil.Process(events.started(sleeper).pid).parent().cmdline())


def test_arguments_are_not_interpreted(host, events):
    words = ("$HOME", "a  b", "; exit 1", "*", "", "`id`")
    launch = host.launch(command=("printf", "[%s]", *words))
    assert finish(host, events, launch).log_tail == "".join(f"[{word}]" for word in words)


@linux
@pytest.mark.parametrize("env", [{}, {"odd.name": ""}])
def test_nothing_of_the_monitor_is_inherited(host, events, env):
    launch = host.launch(command=("sleep", "60"), env=env)
    with open(host.folder / "lock", "w") as lock:
        os.set_inheritable(lock.fileno(), True)
        before = signal.signal(signal.SIGQUIT, signal.SIG_IGN)
        host.runner(events).ensure(launch)
        signal.signal(signal.SIGQUIT, before)
    agent = Path(f"/proc/{events.started(launch).pid}")
    wait_for(lambda: "(sleep) S" in (agent / "stat").read_text())
    files = {link.name: os.readlink(link) for link in (agent / "fd").iterdir()}
    assert files == {"0": "/dev/null", "1": str(launch.log), "2": str(launch.log)}
    status = dict(line.split(":", 1) for line in (agent / "status").read_text().splitlines())
    assert int(status["SigIgn"], 16) & 0x7FFFFFFF == int(status["SigBlk"], 16) == 0
    assert (agent / "cwd").resolve() == host.folder


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
def test_another_user_runs_without_access_to_the_run_files(events):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        host, nobody = Host(Path(folder)), pwd.getpwnam("nobody")
        script = "id -u; id -G; test -r runs/run-0.run && ! test -w runs/run-0.run && ! test -w runs"
        ended = finish(host, events, host.launch(script, user="nobody"))
        assert (ended.exit, ended.log_tail) == (Exit(0), f"{nobody.pw_uid}\n{nobody.pw_gid}")
        (host.folder / "private").mkdir(0o700)
        shut_out = host.launch(user="nobody", cwd=host.folder / "private")
        runaway = host.launch(RUNAWAY + "exec sleep 60", user="nobody", log=host.folder / "runaway.log")
        runner = host.runner(events)
        runner.ensure(shut_out)
        assert "Permission denied for nobody" in events.wait(StartFailed, shut_out).diagnosis.evidence
        runner.ensure(runaway)
        pid = int(printed(runaway)[0])
        host.clean_up()
        assert state(pid) == "gone"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"command": ("no-such-program",)}, "no-such-program not found"),
        ({"command": ("./plain",)}, "not executable"),
        ({"command": ("./orphan",)}, "interpreter /no/python not found"),
        ({"command": ("./windows",)}, "Windows line endings"),
        ({"command": ()}, "no command"),
        ({"command": ("true", "a\0")}, "NUL"),
        ({"command": ("true", "a" * 3_000_000)}, "too long"),
        ({"env": {"A=B": ""}}, "variable name"),
        ({"cwd": Path("/no/such/folder")}, "working folder"),
        ({"user": "no-such-user"}, "unknown user"),
    ],
)
def test_bad_config_is_diagnosed(host, events, changes, cause):
    (host.folder / "plain").write_text("true")
    for name, text in {"orphan": b"#!/no/python\n", "windows": b"#!/bin/sh\r\n"}.items():
        (host.folder / name).write_bytes(text)
        (host.folder / name).chmod(0o755)
    launch = host.launch(**changes)
    host.runner(events).ensure(launch)
    diagnosis = events.wait(StartFailed, launch).diagnosis
    assert diagnosis.category == "config" and cause in diagnosis.cause
    assert diagnosis.evidence and diagnosis.fixes


def test_a_fifo_for_a_log_does_not_stall(host, events):
    launch = host.launch(log=host.folder / "fifo")
    os.mkfifo(launch.log)
    host.runner(events).ensure(launch)
    assert events.wait(StartFailed, launch).diagnosis.category == "environment"


MONITOR = """
import os, pickle, queue, resource, sys, threading
from pathlib import Path
from console.monitor.processes.runner import ProcessRunner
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


@both_ways
def test_a_successor_adopts_thaws_and_sees_the_death(host, events, portable):
    launch, first = host.launch(STUBBORN + "wait"), host.runner(events, portable=portable)
    first.ensure(launch)
    started = events.started(launch)
    pids = [started.pid, int(printed(launch)[0])]
    first.set_frozen(launch, True)
    first.close()
    second = host.runner(later := Events())
    second.ensure(launch)
    assert later.started(launch) == started
    wait_for(lambda: {state(pid) for pid in pids} == {"frozen"})
    second.set_frozen(launch, False)
    wait_for(lambda: {state(pid) for pid in pids} == {"alive"})
    second.set_frozen(launch, True)
    os.kill(started.pid, signal.SIGKILL)
    assert later.exited(launch).exit == Exit(signal=9)
    assert state(pids[1]) == "gone"


def test_a_missed_crash_is_reported_until_forgotten_and_a_late_stop_does_not_excuse_it(host, events):
    launch, first = host.launch("echo last words; exec sleep 60"), host.runner(events)
    first.ensure(launch)
    pid = events.started(launch).pid
    shell = psutil.Process(pid).ppid()
    printed(launch)
    first.close()
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: state(shell) == "gone")
    host.runner(events).stop(launch)
    ended = events.exited(launch)
    assert (ended.exit, ended.log_tail, ended.requested) == (Exit(signal=9), "last words", False)
    launch.log.write_text("a later run\n")
    assert finish(host, Events(), launch) == ended
    host.runners[-1].forget("alpha", launch.run_id)
    assert not list(host.runs.iterdir())


def test_a_run_stopped_before_it_began_never_begins(host, events):
    launch = host.launch("touch began")
    host.runner(events).stop(launch)
    assert events.exited(launch).requested
    assert finish(host, Events(), launch) == events.exited(launch)
    assert not (host.folder / "began").exists()


@pytest.mark.parametrize("ending", ["stop", "crash"])
@pytest.mark.parametrize(
    ("portable", "child"),
    [(True, STUBBORN), pytest.param(False, RUNAWAY, marks=linux)],
    ids=["group", "setsid"],
)
def test_no_descendant_survives(host, events, portable, child, ending):
    launch, runner = host.launch(child + "exec sleep 60"), host.runner(events, portable=portable)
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
    assert (ended.exit, ended.requested) == (Exit(signal=9), True)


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


def test_the_tail_is_this_runs_last_hundred_lines(host, events):
    assert finish(host, events, host.launch("seq 500")).log_tail.split() == [str(n) for n in range(401, 501)]
    assert finish(host, events, host.launch(r"printf 'mine \377'")).log_tail == "mine �"
    assert len(finish(host, events, host.launch("head -c 999999 /dev/zero")).log_tail) == 65536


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
    assert events.exited(launch).log_tail.endswith("flood")
    wait_for(lambda: launch.log.stat().st_size <= 10_000)
    assert older.stat().st_size <= 10_000 + 65536
