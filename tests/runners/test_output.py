"""However a program treats its output, and whatever happens to its log, the log keeps it."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from console.runners import log_keeper
from console.runners.opening import open_shared
from console.runners.process.output import with_output_variables, writes_to_terminal
from console.runners.relay import Relay
from store.records.diagnosis import Exit
from tests.runners.events import Events
from tests.runners.host import Host, finish, printed, state
from tests.support.waiting import wait_for

ECHO = "echo up; while :; do read -r line <orders && eval $line; done"
REOPENERS = """
for n in 1 2; do x=$(echo tee$n | tee /dev/stderr); echo sh$n >/dev/stdout; done
perl -e 'for (1, 2) { open my $f, ">", "/dev/stdout" or die $!; print $f "perl$_\\n" }'
"""
both_outputs = pytest.mark.parametrize("output", ["terminal", "file"])


@pytest.fixture(autouse=True)
def quick_keeper(monkeypatch):
    monkeypatch.setattr(log_keeper, "_QUIET_CHECK", 0.05)


def need(program):
    if not (path := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"needs {program}")
    return path


def obedient(host, events, output="terminal"):
    """A running agent that does what `order` says, and its runner."""
    os.mkfifo(host.folder / "orders")
    launch = host.launch(ECHO, env={"PATH": os.environ["PATH"], "AGENT_CONSOLE_OUTPUT": output})
    runner = host.runner(events)
    runner.ensure(launch)
    printed(launch)
    return launch, runner


def order(launch, script):
    done = launch.cwd / "done"
    done.unlink(missing_ok=True)
    (launch.cwd / "orders").write_text(f"{script}; exec 9>done\n")
    if "exit" not in script:
        wait_for(done.exists)


def see(launch, text):
    wait_for(lambda: launch.log.exists() and text in launch.log.read_text())


def relay_of(launch):
    shell = psutil.Process(wait_for(lambda: Relay(launch.log).read().pid))
    return shell, wait_for(shell.children)[0]


def test_the_relay_of_an_ended_run_leaves_no_zombie(host, events):
    launch, _ = obedient(host, events)
    shell, _ = relay_of(launch)
    order(launch, "exit 0")
    wait_for(lambda: not psutil.pid_exists(shell.pid))


def test_reopening_the_output_loses_nothing(host, events):
    tail = finish(host, events, host.launch(REOPENERS)).log_tail
    assert tail.split() == ["tee1", "sh1", "tee2", "sh2", "perl1", "perl2"]


@pytest.mark.needs_root
def test_another_user_may_reopen_its_output(events):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        host = Host(Path(folder))
        tail = finish(host, events, host.launch(REOPENERS, user="nobody")).log_tail
        host.clean_up()
    assert tail.split() == ["tee1", "sh1", "tee2", "sh2", "perl1", "perl2"]


@pytest.mark.parametrize(
    ("program", "script"),
    [
        ("perl", """perl -e 'print "line\\n"; sleep 60'"""),
        ("ruby", """ruby -e 'puts "line"; sleep 60'"""),
        ("grep", "(echo line; sleep 60) | grep line"),
        ("sed", "(echo lane; sleep 60) | sed s/a/i/"),
        ("awk", """sleep 60 | awk 'BEGIN { print "line" } { print }'"""),
        ("env", f"""env -i {sys.executable} -I -c 'import time; print("line"); time.sleep(60)'"""),
    ],
    ids=["perl", "ruby", "grep", "sed", "awk", "python"],
)
def test_lines_come_at_once(host, events, program, script):
    need(program)
    host.runner(events).ensure(launch := host.launch(script))
    assert printed(launch) == ["line"]


@pytest.mark.parametrize("prefix", ["", "env -i TERM=xterm"])
def test_no_pager_waits(host, events, prefix):
    need("less")
    script = f"seq 500 >a; {prefix} git -c core.pager=less diff --no-index /dev/null a; echo; echo went on"
    assert finish(host, events, host.launch(script)).log_tail.endswith("went on")
    assert prefix or "\n+500\n" in host.launches[0].log.read_text()


@pytest.mark.parametrize("script", ["nohup seq 500 & wait", "seq 500 | more", "seq 500 >a; less a"])
def test_programs_that_divert_a_terminals_output_reach_the_log(host, events, script):
    need("less")
    need("more")
    assert finish(host, events, host.launch(script)).log_tail.endswith("499\n500")


def test_nohup_as_the_command_gets_no_terminal(tmp_path):
    assert not writes_to_terminal(["nice", "/usr/bin/nohup", "./bot"], {}, str(tmp_path))


def test_bytes_and_long_lines_stay_as_they_are(host, events):
    output = json.dumps({"text": "点" * 200_000}).encode() + b"\n" + bytes(range(256)) + b"\n"
    (host.folder / "output").write_bytes(output)
    finish(host, events, launch := host.launch("cat output"))
    assert launch.log.read_bytes() == output


@pytest.mark.parametrize("end", ["exit 1", "kill -9 0"])
def test_the_last_words_are_in_the_tail_as_shown(host, events, end):
    launch = host.launch(rf"seq 50000; printf '1%%\r\033[31m99%%\nGo on? '; {end}")
    assert finish(host, events, launch).log_tail.endswith("50000\n99%\nGo on? ")
    assert finish(host, events, host.launch("echo next")).log_tail == "next"
    assert launch.log.read_text().endswith("Go on? \nnext\n")


def test_logging_outlives_the_monitor_and_ends_with_the_run(host, events):
    launch, runner = obedient(host, Events())
    shell, _ = relay_of(launch)
    runner.close()
    order(launch, "seq 50000; echo bye; exit 3")
    wait_for(lambda: state(shell.pid) == "gone")
    assert finish(host, events, launch).log_tail.endswith("50000\nbye")
    assert os.listdir(launch.log.parent) == ["alpha.log"]


@both_outputs
@pytest.mark.parametrize("how", ["create 644", "nocreate", "copytruncate", "create\ncompress"])
def test_logrotate(host, events, how, output):
    logrotate = need("logrotate")
    launch, _ = obedient(host, events, output)
    config = host.folder / "logrotate.conf"
    config.write_text(f"{launch.log} {{\nrotate 3\n{how}\n}}\n")
    config.chmod(0o644)
    for number in range(2):
        subprocess.run([logrotate, "-f", "-s", host.folder / "state", config], check=True)
        wait_for(lambda: launch.log.exists() and not launch.log.stat().st_mode & 0o007)
        wait_for(lambda: order(launch, f"echo after{number}") or f"after{number}" in launch.log.read_text())  # noqa: B023
    order(launch, "echo bye; exit 1")
    assert events.exited(launch).log_tail.endswith("after1\nbye")


@both_outputs
def test_a_deleted_log_comes_back(host, events, output):
    launch, _ = obedient(host, events, output)
    order(launch, "rm -r logs; echo meanwhile")
    wait_for(lambda: order(launch, "echo later") or launch.log.exists())
    wait_for(lambda: order(launch, "echo later") or "later" in launch.log.read_text())


def test_a_relay_that_missed_the_signal_to_reopen_loses_nothing(host, events, monkeypatch):
    launch, _ = obedient(host, events)
    monkeypatch.setattr(Relay, "reopen", lambda *_: True)
    launch.log.unlink()
    for word in ("one", "two", "three"):
        order(launch, f"echo {word}")
        see(launch, word)


@both_outputs
def test_last_words_survive_the_deletion_of_the_log(host, events, output):
    launch, _ = obedient(host, events, output)
    order(launch, "rm -r logs; echo bye; exit 1")
    assert events.exited(launch).log_tail.endswith("bye")


@both_outputs
def test_the_next_monitor_notices_a_rename(host, events, output):
    launch, runner = obedient(host, Events(), output)
    runner.close()
    launch.log.rename(launch.log.with_name("alpha.log-old"))
    host.runner(events).ensure(launch)
    wait_for(launch.log.exists)
    wait_for(lambda: order(launch, "echo later") or "later" in launch.log.read_text())


def test_output_that_cannot_be_reached_is_warned_of(host, events):
    launch, runner = obedient(host, Events(), "file")
    runner.close()
    launch.log.unlink()
    host.runner(events).ensure(launch)
    see(launch, "was moved or deleted")


def test_a_killed_cat_is_replaced_without_a_monitor(host, events):
    launch, runner = obedient(host, events)
    runner.close()
    _, cat = relay_of(launch)
    cat.kill()
    wait_for(lambda: state(cat.pid) == "gone")
    order(launch, "seq 50000")
    see(launch, "\n50000\n")


def test_a_killed_relay_is_replaced_and_nothing_is_lost(host, events):
    launch, _ = obedient(host, events)
    shell, cat = relay_of(launch)
    os.killpg(shell.pid, signal.SIGKILL)
    wait_for(lambda: state(cat.pid) == "gone")
    order(launch, "seq 50000; exit 4")
    assert events.exited(launch).exit == Exit(4)
    assert launch.log.read_text().split() == ["up", *map(str, range(1, 50001))]


def test_a_killed_relay_that_cannot_be_replaced_is_warned_of(host, events):
    launch, runner = obedient(host, Events())
    runner.close()
    host.runner(events).ensure(launch)
    os.killpg(relay_of(launch)[0].pid, signal.SIGKILL)
    see(launch, "was killed")
    order(launch, "seq 50000")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_log_that_takes_no_more_blocks_nothing_and_the_gap_is_marked(host, events):
    launch, _ = obedient(host, events)
    for process in relay_of(launch):
        process.rlimit(psutil.RLIMIT_FSIZE, (1000, psutil.RLIM_INFINITY))
    order(launch, "seq 20000")
    os.truncate(launch.log, 0)
    wait_for(lambda: order(launch, "echo room") or "some output is missing" in launch.log.read_text())


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("claude -p hello", False),
        ("/usr/bin/codex exec", False),
        ("timeout 1h npx @anthropic-ai/claude-code@2.1 hello", False),
        ("bash ralph.sh --tool claude", True),
        ("timeout 1h ./worker", True),
        ("sh -c 'cd a && claude hello'", False),
        ("sh -c 'claude hello | tee /dev/stderr'", True),
        ("bash -e bare.sh", False),
        ("./bare.sh", False),
        ("./printing.sh", True),
        ("sh -c 'echo more to do, or less # nohup it'", True),
    ],
)
def test_coding_agents_get_no_terminal(tmp_path, command, expected):
    (tmp_path / "bare.sh").write_text("#!/bin/sh\nwhile :; do claude hello; done\n")
    (tmp_path / "printing.sh").write_text("#!/bin/sh\n# runs claude once\nclaude \\\n -p hello\n")
    assert writes_to_terminal(shlex.split(command), {}, str(tmp_path)) == expected


def test_an_inherited_pager_is_turned_off_but_not_a_configured_one(monkeypatch):
    monkeypatch.setenv("PAGER", "less")
    assert with_output_variables({"PAGER": "less"}, on_terminal=True)["PAGER"] == "cat"
    assert with_output_variables({"PAGER": "head"}, on_terminal=True)["PAGER"] == "head"


@pytest.mark.parametrize(("folder", "expected"), [(0o777, 0o660), (0o2770, 0o660), (0o700, 0o600)])
def test_a_log_is_for_operators_only(tmp_path, folder, expected):
    tmp_path.chmod(folder)
    os.close(open_shared(tmp_path / "new.log", os.O_WRONLY))
    assert (tmp_path / "new.log").stat().st_mode & 0o777 == expected


def test_a_log_that_anyone_could_read_is_closed_to_them(tmp_path):
    (log := tmp_path / "old.log").write_text("earlier\n")
    log.chmod(0o664)
    os.close(open_shared(log, os.O_WRONLY))
    assert log.stat().st_mode & 0o777 == 0o660
