import os
import pwd
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from console.runners.protocol import Exited, Started, StartFailed
from store.records.diagnosis import Exit
from tests.runners.host import RUNAWAY, Host, both_ways, finish, linux, printed, state
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("exit 137", Exit(signal=9)),
        ("exit 255", Exit(255)),
        ("kill 0", Exit(signal=signal.SIGTERM)),
        *((f"ulimit -c 0; kill -{n} $$", Exit(signal=n)) for n in (1, 2, 3, 9, 11, 13, 15)),
    ],
)
def test_exit_status(host, events, script, expected):
    ended = finish(host, events, host.launch(f"echo hello; {script}"))
    assert ended.exit == expected
    assert ended.log_tail == "hello"
    assert not ended.requested
    assert [type(event) for event in events] == [Started, Exited]


@both_ways
def test_started_names_the_agent_itself(host, events, portable):
    launch, runner = host.launch("echo $$; exec sleep 60"), host.runner(events, portable=portable)
    runner.ensure(launch)
    pid = events.started(launch).pid
    assert printed(launch) == [str(pid)]
    assert os.getsid(pid) != os.getsid(0)


@pytest.mark.parametrize("odd", [{}, {"a.b-c": "点"}])
def test_environment_is_exact_and_no_argument_shows_it(host, events, odd):
    env = {
        "KEY": "s3cret $(x) 'y'",
        "IFS": "x",
        "PWD": "/elsewhere",
        "EMPTY": "",
        "PYTHONUNBUFFERED": "",
        "AGENT_CONSOLE_OUTPUT": "file",
        **odd,
    }
    launch = host.launch(command=("/usr/bin/env",), env=env)
    assert dict(line.split("=", 1) for line in finish(host, events, launch).log_tail.split("\n")) == env
    sleeper = host.launch(command=("sleep", "60"), env=env)
    host.runner(events).ensure(sleeper)
    assert "s3cret" not in str(psutil.Process(events.started(sleeper).pid).parent().cmdline())


@pytest.mark.parametrize("through", [(), ("sh", "-c", '"$@"; exit', "sh")], ids=["directly", "shell"])
@pytest.mark.parametrize("env", [{}, {"odd.name": ""}], ids=["sh", "become"])
def test_what_python_prints_is_in_the_log_at_once(host, events, through, env):
    worker = (sys.executable, "-c", "import time; print('working'); time.sleep(60)")
    launch = host.launch(command=(*through, *worker), env=env)
    host.runner(events).ensure(launch)
    assert printed(launch) == ["working"]


@linux
def test_a_python_built_for_an_old_libc_still_waits_on_a_pidfd(host, events, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    monkeypatch.delattr(os, "posix_spawn")
    host.runner(events).ensure(launch := host.launch())
    agent = psutil.Process(events.started(launch).pid)
    descriptors = []
    for info in Path("/proc/self/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # the listing's own
            descriptors += info.read_text().splitlines()
    assert f"Pid:\t{agent.ppid()}" in descriptors
    agent.kill()
    assert events.exited(launch).exit == Exit(signal=9)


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
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        host.runner(events).ensure(launch)
        assert signal.SIGUSR1 in signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGUSR1})
        signal.signal(signal.SIGQUIT, before)
    agent = Path(f"/proc/{events.started(launch).pid}")
    wait_for(lambda: "(sleep) S" in (agent / "stat").read_text())
    files = {link.name: os.readlink(link) for link in (agent / "fd").iterdir()}
    assert files == {"0": "/dev/null", "1": files["1"], "2": files["1"]}
    assert files["1"].startswith("/dev/pts/")
    status = dict(line.split(":", 1) for line in (agent / "status").read_text().splitlines())
    assert int(status["SigIgn"], 16) & 0x7FFFFFFF == int(status["SigBlk"], 16) == 0
    assert (agent / "cwd").resolve() == host.folder


@pytest.mark.needs_root
def test_another_user_runs_without_access_to_the_run_files(events):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        host, nobody = Host(Path(folder)), pwd.getpwnam("nobody")
        script = "id -u; id -G; test -e runs/run-0.run && ! test -r runs/run-0.run"
        script += " && ! test -w runs/run-0.run && ! test -w runs"
        script += ' && test "$PYTHONUNBUFFERED"'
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
