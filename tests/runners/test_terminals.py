"""What is particular to a run in a terminal."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from console.runners.process.journal import Journal
from console.runners.protocol import StartFailed
from console.runners.registry import runner_type
from console.runners.terminal.run import TerminalRunner
from store.records.agents import RunnerSpec
from store.records.diagnosis import Exit
from tests.runners.events import Events
from tests.runners.host import Host, finish, printed, state
from tests.support.waiting import wait_for


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path, TerminalRunner)
    yield host
    host.clean_up()


def start(host, events, launch):
    """Its pane and its server's PID, once it has printed a line."""
    host.runner(events).ensure(launch)
    events.started(launch)
    printed(launch)
    pane = runner_type("terminal").pane(RunnerSpec("terminal"), host.runs, launch.run_id)
    return pane, Journal(host.runs, launch.run_id).read().server


def test_an_instant_run_is_logged_whole(host, events):
    ended = finish(host, events, launch := host.launch("seq 5000; exit 3"))
    assert ended.exit == Exit(3)
    assert launch.log.read_text().split() == [str(number) for number in range(1, 5001)]


def test_arguments_and_variables_arrive_as_given(host, events):
    words = [";", "a;", "#{pid} #(id) %H", "-x", "'\"$HOME\n", "长" * 9000]
    script = "import json, os, sys; json.dump([sys.argv[1:], dict(os.environ), os.getcwd()], open('o', 'w'))"
    env = {"a.b": "#{x};", "LANG": "C.UTF-8", "TMUX": "/elsewhere,1,0", "TERM": "dumb"}
    finish(host, events, host.launch(command=(sys.executable, "-c", script, *words), env=env))
    arguments, seen, cwd = json.loads((host.folder / "o").read_text())
    assert arguments == words
    assert cwd == str(host.folder)
    assert {name for name in seen if not name.startswith(("TERM", "TMUX"))} == {"a.b", "LANG"}
    assert seen["a.b"] == "#{x};"
    assert seen["TERM"] != "dumb"
    assert "agent-console-" in seen["TMUX"]


def test_the_server_is_private_and_shows_no_secret(host, events):
    (host.folder / ".tmux.conf").write_text(f"run-shell 'touch {host.folder}/read'")
    env = {"PATH": os.environ["PATH"], "HOME": str(host.folder), "KEY": "hunter2-hunter2"}
    pane, server = start(host, events, host.launch("echo up; exec sleep 60", env=env))
    assert Path(pane.socket).parent.stat().st_mode & 0o777 == 0o700
    assert not (host.folder / "read").exists()
    for process in (psutil.Process(server), *psutil.Process(server).children(recursive=True)):
        assert "hunter2" not in " ".join(process.cmdline())


def test_an_operator_attaches_types_and_leaves_by_the_key_shown(host, events):
    pane, _ = start(host, events, launch := host.launch("echo name; read x; echo hello $x; exec sleep 60"))
    ours, theirs = pty.openpty()
    command = ["tmux", "-S", pane.socket, "attach", "-t", pane.id]
    env = {"PATH": os.environ["PATH"], "TERM": "xterm"}
    client = subprocess.Popen(command, stdin=theirs, stdout=theirs, env=env)
    shown = bytearray()

    def screen():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return shown

    try:
        wait_for(lambda: b"Ctrl+Q" in screen(), screen)
        assert b"alpha" in shown
        os.write(ours, b"you\r")
        wait_for(lambda: "hello you" in launch.log.read_text())
        os.write(ours, b"\x11")
        wait_for(lambda: screen() and client.poll() == 0, screen)
    finally:
        client.kill()
        client.wait()
        os.close(ours)
        os.close(theirs)
    assert state(events.started(launch).pid) == "alive"


@pytest.mark.parametrize("is_watched", [True, False])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("then", ["read x; exit 0", "exec sleep 60"])
def test_the_servers_death_is_a_crash(host, events, then, number, is_watched):
    pane, server = start(host, events, launch := host.launch(f"trap '' HUP; echo up; {then}"))
    agent = events.started(launch).pid
    if not is_watched:
        host.runners[0].close()
    os.kill(server, number)
    if not is_watched:
        wait_for(lambda: state(server) == "gone")
        host.runner(events := Events()).ensure(launch)
    ended = events.exited(launch)
    assert ended.exit == Exit(signal=signal.SIGHUP)
    assert ended.log_tail == "up\nagent-console: its tmux server died"
    assert state(agent) == "gone"
    assert not Path(pane.socket).parent.exists()


def test_no_server_is_left_with_no_monitor_and_a_second_session(host, events):
    launch = host.launch("tmux new-session -d sleep 60; echo up; until [ -e go ]; do sleep 0.01; done")
    pane, server = start(host, events, launch)
    host.runners[0].close()
    (host.folder / "go").touch()
    wait_for(lambda: state(server) == "gone")
    wait_for(lambda: not Path(pane.socket).parent.exists())


def test_without_tmux_the_start_names_the_command_that_installs_it(host, events, monkeypatch):
    launch = host.launch()
    monkeypatch.setenv("PATH", str(host.folder))
    host.runner(events).ensure(launch)
    assert "install tmux" in events.wait(StartFailed, launch).diagnosis.fixes[0]
