"""The real programs under the terminal runner: killed, continued and revived."""

import json
import sys

from tests.real_agents.panes import Panes
from tests.real_agents.test_sessions import Commands
from tests.support.waiting import wait_for


def say(commands, name, words):
    sent = commands.run("send", name, f"say: {words}")
    assert sent.returncode == 0, sent.stderr
    return commands.wait_for(state="idle", last_message=words)


def test_a_dead_session_is_revived_and_then_outlives_its_crashes(rig, program):
    panes, commands = Panes(rig), Commands(rig)
    panes.start(program).type("say: one")
    found = commands.wait_for(state="idle", last_message="one")
    name, conversation = found["id"], found["conversation_id"]
    rig.run(["kill", "-9", str(found["pid"])])
    assert f"agent-console resume {name}" in commands.wait_for(state="crashed")["diagnosis"]["fixes"][0]

    revived = commands.run("resume", name, "--timeout", "40s", script="chat")
    assert "back in its conversation, verified" in revived.stdout, revived.stderr
    first = commands.wait_for(id=name, runner="terminal", conversation_id=conversation, state="idle")
    assert commands.run("resume", name).returncode == 1
    assert "None" not in commands.run("events").stdout
    say(commands, name, "two")

    rig.run(["kill", "-9", str(first["pid"])])
    wait_for(lambda: commands.agents()[0]["pid"] not in (None, first["pid"]))
    wait_for(lambda: commands.run("send", name, "say: three").returncode == 0)
    commands.wait_for(id=name, conversation_id=conversation, last_message="three")
    assert "● one" in commands.run("logs", name).stdout

    assert commands.run("stop", name).returncode == 0
    for transcript in rig.home.rglob(f"*{conversation}.jsonl"):
        transcript.unlink()
    commands.run("start", name, "--no-wait")
    wait_for(lambda: "begins a fresh one" in commands.run("events").stdout)
    wait_for(lambda: commands.agents()[0]["pid"])


def test_headless_claude_code_goes_on_in_one_conversation(rig):
    command = json.dumps(["claude", "-p", "say: again"])
    table = f'[agents.a]\ncommand = {command}\ncontinue_conversation = true\nrestart = "always"\n'
    (rig.project / "agent-console.toml").write_text(table)
    assert rig.console("monitor", "--detach", script="chat").returncode == 0
    log = rig.project / ".agent-console/logs/a.log"
    wait_for(lambda: log.exists() and log.read_text().split().count("again") >= 2)
    assert len(list(rig.home.glob(".claude/projects/*/*.jsonl"))) == 1


def test_without_a_terminal_the_fix_is_to_give_one(rig, program):
    (rig.project / "agent-console.toml").write_text(f'[agents.a]\ncommand = "{program}"\nrestart = "never"')
    commands = Commands(rig)
    assert commands.run("monitor", "--detach").returncode == 0
    assert "terminal = true" in wait_for(lambda: commands.agents()[0]["diagnosis"])["fixes"][0]


def test_a_new_session_waits_at_its_question_of_trust(rig):
    panes, commands = Panes(rig), Commands(rig)
    (untrusted := rig.home / "new").mkdir()
    commands.run("add", "a", "--terminal", "--no-wait", "--cwd", untrusted, "--", "claude", script="chat")
    commands.wait_for(state="waiting", summary="a dialog is open in its terminal")
    pane = panes.open(sys.executable, "-I", "-m", "console", "attach", "a")
    pane.choose("Down", "❯ No, exit")
    pane.choose("Enter", "enter to confirm")
    commands.wait_for(state="idle", summary="at its prompt")


def test_codex_exec_goes_on_in_one_conversation(rig):
    table = '[agents.a]\ncommand = ["codex", "exec", "--json", "say: again"]\ncontinue_conversation = true\n'
    (rig.project / "agent-console.toml").write_text(f'{table}restart = "always"\nrestart_delay = "1s"\n')
    assert rig.console("monitor", "--detach", script="chat").returncode == 0
    log = rig.project / ".agent-console/logs/a.log"
    wait_for(lambda: log.exists() and log.read_text().count("turn.completed") >= 3)
    assert len(list(rig.home.glob(".codex/sessions/**/*.jsonl"))) == 1
