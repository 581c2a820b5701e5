"""The installed program in a real pseudo-terminal."""

import re
import signal
import subprocess
import sys

import psutil
import pytest

from store.files import layout
from tests.support.terminal import PROGRAM, Terminal
from tests.support.waiting import wait_for

ESCAPES = "\x1b[2J\x1b]0;EVIL\x07\x1b]52;c;RVZJTA==\x07\x9b31m"


def test_a_new_crash_appears_rings_is_resumed_and_a_dropped_terminal_ends_it_all(fleet):
    fleet.say("steady", minutes_ago=5)
    with Terminal("-C", fleet.root, controlling=False) as terminal:
        terminal.see("steady", "Help")
        fleet.suspend("alpha")
        terminal.see("1 suspended", "OPENAI_API_KEY")
        assert terminal.screen.title == "(1!) agent-console fleet"
        assert b"\x07" in re.sub(rb"\x1b\].*?\x07", b"", terminal.output)
        terminal.press("g", "r", "y")
        terminal.see("1 resuming")
        fleet.show_life("alpha")
        terminal.see("alpha is back, verified")
        terminal.press("?")
        terminal.drop()
        assert terminal.wait_for_exit() == 128 + signal.SIGHUP


@pytest.mark.parametrize(("leave", "code"), [("q", 0), (signal.SIGTERM, 143)])
def test_leaving_restores_the_terminal(fleet, leave, code):
    with Terminal("-C", fleet.root) as terminal:
        terminal.see("Help")
        assert not terminal.is_restored
        terminal.press(leave) if leave == "q" else terminal.process.send_signal(leave)
        assert terminal.wait_for_exit() == code
        assert terminal.is_restored


def test_a_bad_config_is_told_plainly_on_a_restored_terminal(fleet):
    fleet.write(layout.CONFIG, "langage = 'en'")
    with Terminal("-C", fleet.root) as terminal:
        assert terminal.wait_for_exit() == 2
        last_words = terminal.output.rpartition(b"\x1b[?1049l")[2]
        assert terminal.is_restored
        assert b"language" in last_words
        assert b"Traceback" not in last_words


def test_escapes_in_any_input_never_reach_the_terminal(fleet):
    fleet.suspend("alpha", log=f"RuntimeError: crash{ESCAPES}end")
    fleet.write(".agent-logs/alpha.log", f"log{ESCAPES}end\n")
    fleet.task("TASK-001", f"title{ESCAPES}end", "needs_input", f"body{ESCAPES}end")
    fleet.say("beta", type=ESCAPES)
    fleet.say("beta", type="progress", doing=f"doing{ESCAPES}end")
    with Terminal("-C", fleet.root, size=(120, 36)) as terminal:
        terminal.see("crashend", "doingend", "1 warning")
        terminal.press("l")
        terminal.see("│ log ", "│ end ")  # in a log, clearing the screen begins a line
        terminal.press("q", "4")
        terminal.see("titleend", "bodyend")
        terminal.press("w")
        terminal.see("Warnings 1")
        assert not re.search(rb"\x1b\[2J|\x1b\]0;|\x1b\]52|\xc2\x9b", terminal.output)


def test_it_reads_without_colour_or_unicode_and_follows_a_resize(fleet):
    fleet.suspend("alpha")
    with Terminal("-C", fleet.root, env={"LANG": "C", "NO_COLOR": "1", "TERM": "screen"}) as terminal:
        terminal.see("# suspended", "+- Agents 1 -", "Help")
        terminal.resize(100, 30)
        wait_for(lambda: len(terminal.text.splitlines()[-2]) == 100, "the wider frame")
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
        assert terminal.output.isascii()
        assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}
        assert "alpha" in "".join(cell.data for cell in cells if cell.reverse)


def test_only_a_change_that_shows_is_sent(fleet):
    for number in range(40):
        fleet.say(f"agent-{number:02}", minutes_ago=3000, state="idle", risk=0.1)
    with Terminal("-C", fleet.root, size=(120, 36)) as terminal:
        terminal.see("40 idle", "Margin", "Recent")
        terminal.settle(quiet=1.2)  # longer than a tick of its clock
        before = len(terminal.output)
        fleet.say("agent-39", risk=0.2)
        fleet.say("agent-03", risk=0.33)
        terminal.see("0.33")
        assert len(set(re.findall(rb"\x1b\[(\d+);1H", terminal.output[before:])) - {b"1"}) == 1


def test_a_bug_is_reported_without_its_local_variables():
    buggy = (
        "from console.ui.kit.terminal import TerminalApp\n"
        "class Buggy(TerminalApp):\n"
        "    def on_mount(self):\n"
        "        private = 'swordfish'.upper()\n"
        "        raise RuntimeError('broken')\n"
        "raise SystemExit(Buggy().run_in_terminal())"
    )
    with Terminal("-c", buggy, program=sys.executable) as terminal:
        assert terminal.wait_for_exit() == 1
        assert b"RuntimeError: broken" in terminal.output
        assert b"SWORDFISH" not in terminal.output
        assert terminal.is_restored


def test_textual_writes_through_our_output():
    """It is handed over in a private attribute of Textual's driver. This fails if that is renamed."""
    twice = (
        "from console.ui.kit.terminal import TerminalApp\n"
        "class Twice(TerminalApp):\n"
        "    def on_mount(self):\n"
        "        self._send('\\x1b[5;1Ha row\\n')\n"
        "        self._send('\\x1b[5;1Ha row\\n')\n"
        "        self.exit()\n"
        "Twice().run_in_terminal()"
    )
    with Terminal("-c", twice, program=sys.executable) as terminal:
        assert terminal.wait_for_exit() == 0
        assert terminal.output.count(b"a row") == 1


def test_a_command_can_lend_the_terminal_to_another_program(fleet):
    fleet.suspend("alpha")
    lending = (
        "import subprocess\n"
        "from console.commands.main import main\n"
        "from console.ui.inspect import Inspector\n"
        "def lend(self):\n"
        "    with self.app.suspend():\n"
        "        subprocess.run('clear; echo your turn; read line; echo $line > answer', shell=True)\n"
        "Inspector.warnings = lend\n"
        "raise SystemExit(main())"
    )
    with Terminal("-c", lending, program=sys.executable, cwd=fleet.root) as terminal:
        terminal.see("1 suspended", "Help")
        terminal.press("w")
        terminal.see("your turn")
        terminal.press("typed", "enter")
        terminal.see("1 suspended", "Help")
        terminal.press("r")
        terminal.see("Resume alpha?")
    assert (fleet.root / "answer").read_text() == "typed\n"


def test_an_open_form_sends_nothing_while_nobody_types(fleet):
    fleet.task("TASK-001", "Which database?", "needs_input")
    with Terminal("-C", fleet.root) as terminal:
        terminal.see("Help")
        for keys, shown in (("4/data", "Keep the filter"), ("\reSQLite", "Reply › SQLite")):
            terminal.press(keys)
            terminal.see(shown)
            wait_for(lambda: not terminal.read(1.2), "a silence longer than a cursor's blink")


def test_the_monitor_is_started_by_a_key_and_outlives_the_console_with_its_agent(fleet):
    worker = "test -e key || { echo 'Error: API_KEY is not set' >&2; exit 1; }; echo $$ > pid; exec sleep 120"
    fleet.write("worker.sh", worker)
    policy = '[policy]\ncrash_limit = 2\nstable_after = "500ms"\n'
    fleet.write(layout.CONFIG, f'{policy}[agents.alpha]\ncommand = "sh worker.sh"\n')
    try:
        with Terminal("-C", fleet.root, size=(100, 30)) as terminal:
            terminal.see("The monitor is not running", "M starts it")
            terminal.press("M", "y")
            terminal.see("1 suspended", "API_KEY is not set", "monitor ●")
            terminal.press("r", "y")
            terminal.see("✕ alpha died")
            fleet.write("key", "")
            terminal.press("r", "y")
            terminal.see("alpha is back, verified")
            terminal.drop()
            terminal.wait_for_exit()
        assert psutil.Process(int((fleet.root / "pid").read_text())).status() == psutil.STATUS_SLEEPING
    finally:
        stop = [PROGRAM, "-C", fleet.root, "monitor", "stop", "--agents"]
        stopped = subprocess.run(stop, capture_output=True, text=True)
    assert "the monitor has stopped" in stopped.stdout
