"""Agents with `terminal = true`, under a real monitor."""

import os
import signal

import pytest

from console.monitor.output_life import judge_drawing, judge_printing
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("first", "then", "is_life"),
    [
        ("\r| Thinking (1s)", "\r/ Thinking (2s)", False),
        ("\r⠋ 思考中", "\r⠙ 思考中", False),
        ("\x1b[H\x1b[2JFri 12:00:01\r\n", "\x1b[H\x1b[2JFri 12:00:02\r\n", False),
        ("wait 1\r\n", "\x1b[1A\x1b[2K\x1b[31mwait 2\r\n", False),
        ("\x1b]0;one\x07", "\x1b]0;two\x07", False),
        ("item 1 done\r\n", "item 2 done\r\n", True),
        ("\x1b[HReading main", "\x1b[HWriting main", True),
    ],
)
def test_what_counts_as_life_on_a_screen(first, then, is_life):
    _, remembered = judge_drawing(first.encode(), "")
    assert judge_drawing(then.encode(), remembered)[0] is is_life


@pytest.mark.parametrize(
    ("then", "is_life"),
    [
        ("\r⠹ waiting\r⠸ waiting\r", False),
        ("\r⠹ wai", False),
        ("\r⠹ 3 of 9\r", True),
        ("\r⠹ waiting\rdone\n", True),
        ("....", True),
    ],
)
def test_what_counts_as_life_without_a_screen(then, is_life):
    _, remembered = judge_printing("\r⠋ waiting\r⠙ waiting\r".encode(), [])
    assert judge_printing(then.encode(), remembered)[0] is is_life


def test_a_spinner_is_held_for_silence_and_a_worker_is_not(fleet):
    fleet.configure("""
        [agents.spins]
        activity_timeout = "3s"
        command = ["sh", "-c", 'while :; do printf "\\rworking %s" $((n += 1)); sleep 0.1; done']
        terminal = true
        [agents.works]
        activity_timeout = "3s"
        command = ["sh", "-c", 'while :; do echo item $((n += 1)); sleep 0.1; done']
        terminal = true
    """)
    fleet.start_monitor()
    assert fleet.wait_state("spins", "escalated")["reason"] == "activity_timeout"
    wait_for(lambda: "item 50" in fleet.ok("logs", "works").out)
    assert fleet.agent("works")["hold"] is None


def test_an_added_terminal_agent_is_measured_and_restarted(fleet):
    fleet.configure("")
    fleet.start_monitor()
    fleet.ok("add", "a", "--terminal", "--no-wait", "--", "sh", "-c", "[ -t 0 ] && exec sleep 600")
    pid = fleet.wait_pid("a")
    assert fleet.agent("a")["runner"] == "terminal"
    wait_for(lambda: fleet.agent("a")["memory_bytes"])
    os.kill(pid, signal.SIGKILL)
    fleet.wait_pid("a", other_than=pid)


def test_without_tmux_doctor_and_add_name_the_command(fleet):
    fleet.configure('[agents.a]\ncommand = "/bin/cat"\nterminal = true\n[agents.b]\ncommand = "/bin/cat"')
    bare = {"PATH": str(fleet.root)}
    (line,) = [line for line in fleet.run("doctor", env=bare).out.splitlines() if "install tmux" in line]
    assert "a: " in line
    assert "install tmux" in fleet.run("add", "c", "--terminal", "--", "/bin/cat", env=bare).err


def test_a_coding_program_whose_session_is_never_found_waits_only_while_at_a_dialog(fleet):
    program = fleet.root / "claude"
    program.write_text(
        "#!/bin/sh\necho enter to confirm\nuntil [ -e go ]; do sleep 0.1; done\necho onwards\nexec sleep 600"
    )
    program.chmod(0o755)
    fleet.configure(f'[agents.a]\ncommand = "{program}"\nterminal = true')
    fleet.start_monitor()
    assert fleet.wait_state("a", "waiting")["summary"] == "a dialog is open in its terminal"
    (fleet.root / "go").touch()
    fleet.wait_state("a", "working")
