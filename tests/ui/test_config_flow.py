"""Changing the fleet from the console: in a real terminal, with a real monitor."""

import sys

import pytest

from console.ui.kit.editor import editor_command
from store.errors import UserError
from tests.support.fleet import CommandLineFleet
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

QUICK = '[policy]\nstable_after = "0.3s"\ncrash_limit = 1\n'
SLEEPER = '[agents.old]\ncommand = "sleep 600"\n'
NEEDY = """[agents.needy]\ncommand = ["sh", "-c", 'test "$KEY" = good && exec sleep 600']\n"""
# Like ed, it leaves the terminal as it is, so Ctrl+C signals everything in the foreground.
EDITOR = """\
import signal, sys
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
old, _, new = input(sys.argv[1] + "> ").partition("/")
text = open(sys.argv[2]).read()
open(sys.argv[2], "w").write(text.replace(old, new) if old else new + "\\n")
"""


@pytest.fixture
def fleet(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    fleet = CommandLineFleet(root)
    yield fleet
    fleet.close()


def console(fleet, *flags, **env):
    (editor := fleet.root.parent / "my editor.py").write_text(EDITOR)
    env |= {"VISUAL": None, "EDITOR": f"{sys.executable} '{editor}' replace"}
    return Terminal("-C", fleet.root, *flags, env=env)


def edit(terminal, key, change):
    terminal.press(key)
    terminal.see("replace>")
    terminal.press(change, "enter")


def test_an_agent_is_added_scaled_to_nothing_and_back_and_removed(fleet):
    fleet.configure(QUICK)
    with console(fleet) as terminal:
        terminal.see("+ Add agent")
        terminal.press("+", "bot", "tab", "slep 600", "enter")
        terminal.see("no program slep", "slep 600")
        terminal.press("\x15", "echo $A > seen; sleep 600", "tab", "tab", "A='b c'", "enter")
        terminal.see("bot is running as pid")
        assert (fleet.root / "seen").read_text() == "b c\n"
        terminal.press("S", "0")
        terminal.see("Stops bot")
        terminal.press("enter")
        terminal.see("stopped bot", "No agents here yet")
        terminal.press("S", "2")
        terminal.see("Starts bot-1, bot-2")
        terminal.press("enter")
        terminal.see("started bot-1, bot-2")
        terminal.press("D")
        terminal.see("Remove bot?", "Stops bot-1, bot-2")
        terminal.press("y")
        terminal.see("removed bot")
    assert fleet.agents() == {}


def test_a_broken_edit_is_offered_again_and_the_reload_says_what_restarts(fleet):
    fleet.configure(QUICK + SLEEPER + SLEEPER.replace("old", "other").replace("600", "700"))
    fleet.start_monitor()
    pid, other = fleet.wait_pid("old"), fleet.wait_pid("other")
    with console(fleet) as terminal:
        terminal.see("2 working")
        terminal.press("E")
        terminal.see("replace>")
        fleet.ok("stop", "other")
        terminal.press("ctrl+c")
        terminal.see("interrupted")
        assert b"stopped" not in terminal.output.rpartition(b"replace>")[2]
        terminal.press('600"/601', "enter")
        terminal.see("again?", "line 5")
        assert fleet.agent("old")["pid"] == pid
        edit(terminal, "y", '601/601"')
        terminal.see("Restarts old")
        assert fleet.agent("old")["pid"] == pid

        fleet.configure(QUICK)
        terminal.press("y")
        terminal.see("changed again")
        assert fleet.agent("old")["pid"] == pid

        fleet.configure(QUICK + SLEEPER.replace("600", "601"))
        terminal.press("\x12")
        terminal.see("Restarts old", "Takes off the table: other")
        terminal.press("y")
        terminal.see("restarted old")
        assert fleet.agent("old")["pid"] not in (None, pid, other)
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.is_restored


def test_a_new_env_file_cures_an_agent_and_an_edit_reaches_all_who_share_it(fleet):
    fleet.configure(QUICK + NEEDY)
    fleet.start_monitor()
    fleet.wait_state("needy", "suspended")
    with console(fleet) as terminal:
        terminal.see("needy · ")
        edit(terminal, "V", "/KEY='good")
        terminal.see(".env, line 1")
        edit(terminal, "y", "'good/good")
        terminal.see("Give .env to needy?", "Resumes needy")
        terminal.press("y")
        terminal.see("needy is back")
        assert (fleet.root / ".env").stat().st_mode & 0o777 == 0o600

        fleet.configure(QUICK + f'{NEEDY}env_file = ".env"\n{SLEEPER}env_file = "./.env"\n')
        fleet.ok("monitor", "reload")
        pid = fleet.wait_pid("old")
        fleet.write(".env", "KEY=expired\n")
        fleet.run("restart", "needy")
        terminal.see("1 suspended", "1 working")
        edit(terminal, "V", "expired/good")
        terminal.see("Resumes needy", "Restarts old")
        terminal.press("enter")
        fleet.wait_pid("old", other_than=pid)
        wait_for(lambda: set(fleet.states().values()) == {"working"}, fleet.states)


@pytest.mark.parametrize(
    ("flags", "env", "refusal"),
    [(["--read-only"], {}, "without --read-only"), ([], {"AGENT_CONSOLE_AGENT": "old"}, "agents may not")],
)
def test_whoever_may_not_act_gets_no_form_and_no_editor(fleet, flags, env, refusal):
    fleet.configure(SLEEPER)
    with console(fleet, *flags, **env) as terminal:
        terminal.see("old · ")
        for key in "+S-EV\x12":
            terminal.press(key)
            terminal.see(refusal)
            terminal.press("j")
            terminal.see_no(refusal)
        assert b"replace>" not in terminal.output


def test_the_editor_is_visual_then_editor_then_a_usual_one(tmp_path):
    for name in ("vi", "code"):
        (tmp_path / name).touch(0o755)
    path = {"PATH": str(tmp_path)}
    assert editor_command(path | {"VISUAL": "code --wait", "EDITOR": "vi"}) == [f"{tmp_path}/code", "--wait"]
    assert editor_command(path | {"VISUAL": "", "EDITOR": "code"}) == [f"{tmp_path}/code"]
    assert editor_command(path) == [f"{tmp_path}/vi"]
    with pytest.raises(UserError, match="EDITOR names emacs"):
        editor_command(path | {"EDITOR": "emacs"})
    with pytest.raises(UserError, match="no editor"):
        editor_command({"PATH": str(tmp_path / "empty")})
