"""A secret with no shape and no name beside it, by every way in."""

import json

from tests.coding_agents.driver import console
from tests.monitor.agents import QUICK, agent
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

SECRETS = {"DB_PASS": 'plum"tree/1', "GITHUB_PAT": "/plum+tree2="}
TELLER = """
import json, os, sys, urllib.parse
values = os.environ["DB_PASS"], os.environ["GITHUB_PAT"]
said = " ".join(f"{value} {urllib.parse.quote(value)}" for value in values)
call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": f"login {said}"}}
print(json.dumps({"type": "assistant", "session_id": "s", "message": {"id": "m", "content": [call]}}))
with open(os.environ["AGENT_CONSOLE_MAILBOX"] + "/inbox.jsonl", "a") as inbox:
    print(json.dumps({"type": "checkin", "risk": said}), file=inbox)
sys.exit(f"RuntimeError: {said} was refused in {os.getcwd()}")
"""


def files_with(text, root):
    found = [path for path in root.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
    return {str(path.relative_to(root).parent) for path in found}


def test_only_what_the_agent_wrote_itself_holds_them_whichever_shell_looks(fleet):
    fleet.configure(QUICK + "crash_limit = 1\n" + agent("teller", fleet.script("teller", TELLER)))
    monitor = fleet.start_monitor(env=SECRETS | {"PWD": str(fleet.root)})
    wait_for(lambda: list(fleet.root.glob("decisions/incidents/INCIDENT-*")), fleet.monitor_log)
    monitor.terminate()
    monitor.wait()
    fleet.mail("teller", {"type": "checkin", "tags": list(SECRETS.values())})

    commands = (["status"], ["show", "teller"], ["events"], ["logs", "teller"])
    shown = "".join(console(fleet.root, *command, "--json").stdout for command in commands)
    assert f"*** *** *** *** was refused in {fleet.root}" in shown
    assert "plum" not in shown
    assert files_with("plum", fleet.root) == {".agent-console/logs", ".agent-console/mailboxes/teller"}


def test_a_session_that_no_monitor_started_masks_its_own_environment(fleet):
    call = {"tool_name": "Bash", "tool_input": {"command": f"login {' '.join(SECRETS.values())}"}}
    event = json.dumps({"hook_event_name": "PreToolUse", "session_id": "s", **call})
    console(fleet.root, "hook", stdin=event, AGENT_CONSOLE_AGENT="a", **SECRETS)
    console(fleet.root, "checkin", "--agent", "a", "--tag", SECRETS["DB_PASS"], **SECRETS)
    assert "login *** ***" in json.dumps(fleet.agent("a"))
    assert fleet.agent("a")["tags"] == ["***"]
    assert files_with("plum", fleet.root) == set()


def test_an_env_files_old_and_new_values_are_masked_across_monitors(fleet):
    fleet.configure(
        QUICK + agent("a", "['sh', '-c', 'echo use $THING; exec sleep 600']") + "env_file = '.env'\n"
    )
    for value in ("plum-1-old", "plum-2-new"):
        fleet.write(".env", f"THING={value}\n")
        monitor = fleet.start_monitor()
        fleet.ok("restart", "a")
        wait_for(lambda value=value: value in (fleet.root / ".agent-console/logs/a.log").read_text())
        monitor.terminate()
        monitor.wait()
    shown = console(fleet.root, "logs", "a").stdout
    assert shown.count("use ***") >= 2
    assert "plum" not in shown


def test_a_containers_own_variables_are_known(fleet, any_engine):
    any_engine.create("box", env=["DB_PASS=plum-tree-top"])
    fleet.configure(QUICK + "[agents.a]\ncontainer = 'box'")
    fleet.start_monitor(env={"DOCKER_HOST": any_engine.host})
    fleet.wait_pid("a")
    any_engine.write_log("box", "use plum-tree-top\n")
    wait_for(lambda: "use " in fleet.ok("logs", "a").out)
    assert "use ***" in console(fleet.root, "logs", "a").stdout


def test_the_console_and_its_log_viewer_mask_them(fleet):
    fleet.configure(QUICK + agent("teller", "['sh', '-c', 'echo use $DB_PASS; exec sleep 600']"))
    fleet.start_monitor(env=SECRETS)
    with Terminal("-C", fleet.root, env={"HOME": str(fleet.root)}, size=(120, 36)) as terminal:
        terminal.see("teller", "STATE")
        terminal.press("l")
        terminal.see_no("STATE")
        terminal.see("use ***")
        assert b"plum" not in terminal.output
