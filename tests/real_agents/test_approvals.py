"""Answering the real programs' prompts, judged by what they then did."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.real_agents.panes import Panes
from tests.real_agents.test_sessions import Commands
from tests.support.waiting import wait_for


@pytest.fixture
def panes(rig):
    return Panes(rig)


@pytest.fixture
def commands(rig):
    return Commands(rig)


def sockets(rig):
    return list((rig.home / ".local/state/agent-console/requests").glob("*"))


def asked(commands, pane, prompt):
    pane.type(prompt)
    wait_for(lambda: sockets(commands._rig), pane.screen)
    agent = commands.wait_for(state="waiting")
    return agent["id"], agent["request"]


def succeed(commands, *arguments):
    ran = commands.run(*arguments)
    assert ran.returncode == 0, ran.stderr


def test_claude_code_is_approved_and_denied(rig, panes, commands):
    pane = panes.start("claude")
    pane.type("run: touch blind")
    agent = commands.wait_for(state="waiting")["id"]
    assert "connect claude --user" in commands.run("approve", agent).stderr
    pane.press("Escape")
    pane.wait_for("Interrupted")
    pane.type("/exit")
    wait_for(lambda: commands.agents() == [], "the session to leave the table")

    succeed(commands, "connect", "claude", "--user")
    pane = panes.start("claude")
    agent, first = asked(commands, pane, "run: touch made")
    assert first["text"] == "touch made"
    succeed(commands, "deny", agent, "--reason", "not on a Friday")
    wait_for(lambda: "not on a Friday" in rig.requests.read_text(), "the reason to reach the model")
    commands.wait_for(state="idle")

    _, second = asked(commands, pane, "run: touch made")
    assert "something else" in commands.run("approve", agent, "--request", first["id"]).stderr
    assert not (rig.project / "made").exists()
    succeed(commands, "approve", agent, "--request", second["id"])
    wait_for((rig.project / "made").exists, pane.screen)
    commands.wait_for(state="idle")

    asked(commands, pane, "run: touch there; sleep 600")
    pane.choose("1", "Do you want to proceed?")
    wait_for(lambda: not sockets(rig), "the hook to leave")
    assert commands.run("approve", agent).returncode == 1
    assert not (rig.project / "blind").exists()


def test_claude_code_is_answered_from_the_console(rig, panes, commands):
    succeed(commands, "connect", "claude", "--user")
    pane = panes.start("claude")
    agent, question = asked(commands, pane, "ask: which")
    assert question["options"] == ["SQLite", "PostgreSQL"]
    assert "asks a question" in commands.run("approve", agent).stderr
    console = panes.open(sys.executable, "-I", "-m", "console", width=80, height=24)
    console.wait_for("Y Answer")
    console.press("Y")
    console.choose("2", "Type an answer")
    pane.wait_for("→ PostgreSQL")
    commands.wait_for(state="idle")

    asked(commands, pane, f"write: {rig.project}/notes")
    console.wait_for("+two")
    console.press("Y", "y", "y")
    console.wait_for("y Approve")
    assert commands.wait_for(state="waiting")["request"]["text"].endswith("+one\n+two")
    console.choose("y", "y Approve")
    wait_for((rig.project / "notes").exists, pane.screen)


def test_a_plan_is_approved_and_no_more_and_several_questions_are_answered(rig, panes, commands):
    pane = panes.start("claude", "--permission-mode", "plan")
    console = panes.open(sys.executable, "-I", "-m", "console", width=80, height=24)
    console.wait_for("C Connect")
    console.press("C")
    console.choose("y", "y Connect")
    console.wait_for("Connected.")

    pane.type("plan: which it refuses, since the plan must be in a file")
    wait_for(rig.requests.exists)
    plan = Path(wait_for(lambda: re.search(r"no file at (/\S+\.md)", rig.requests.read_text()))[1])
    plan.parent.mkdir(exist_ok=True)
    plan.write_text("1. Read it")
    commands.wait_for(state="idle")
    agent, request = asked(commands, pane, "plan: a decoy")
    assert request["text"] == "Carry out this plan:\n1. Read it"
    succeed(commands, "approve", agent)
    pane.wait_for("manual mode on")

    commands.wait_for(state="idle")
    _, request = asked(commands, pane, "survey: twice")
    assert "And for tests?\n  1. SQLite" in request["text"]
    succeed(commands, "send", agent, "2\nRedis")
    pane.wait_for("use? → PostgreSQL")
    pane.wait_for("tests? → Redis")


def test_an_agent_cannot_approve_itself_and_a_headless_run_does_not_wait(rig, panes, commands):
    succeed(commands, "connect", "claude")
    succeed(commands, "connect", "claude", "--user")
    settings = rig.project / ".claude/settings.local.json"
    released = json.loads(settings.read_text())
    del released["hooks"]["PermissionRequest"][0]["hooks"][0]["timeout"]
    settings.write_text(json.dumps(released))

    assert rig.run(["claude", "-p", "run: touch headless", "--permission-mode", "default"], "chat").stdout
    assert not (rig.project / "headless").exists()

    pane = panes.start("claude")
    (agent,) = wait_for(lambda: [each["id"] for each in commands.agents() if each["pid"]])
    approve = shlex.join([sys.executable, "-I", "-m", "console", "approve", agent])
    asked(commands, pane, f"run: env -i HOME=$HOME {approve} 2>said")
    succeed(commands, "approve", agent)
    commands.wait_for(state="idle")
    assert "agents may not do this" in (rig.project / "said").read_text()

    _, request = asked(commands, pane, "run: touch forbidden")
    assert len(sockets(rig)) == 1
    mailbox = rig.project / ".agent-console/mailboxes" / agent
    assert (mailbox / "inbox.jsonl").read_text().count("touch forbidden") == 2  # begun, and asked for
    allow = {"id": request["id"], "decision": {"behavior": "allow"}}
    with (mailbox / "inbox.jsonl").open("a") as inbox:
        print(
            json.dumps({"type": "progress", "state": "waiting", "permission": True, "doing": "ls"}),
            file=inbox,
        )
        print(json.dumps({"type": "approve", **allow}), file=inbox)
    (mailbox / "hook.json").write_text(json.dumps(allow))
    shown = commands.wait_for(state="waiting", request=request)
    assert "touch forbidden" in shown["summary"]
    assert not (rig.project / "forbidden").exists()


def test_codex_is_approved_and_denied_if_asked_for(rig, panes, commands):
    succeed(commands, "connect", "codex", "--user", "--approvals")
    pane = panes.start("codex", before=("env", "AGENT_CONSOLE_AGENT=a"))
    agent, request = asked(commands, pane, "run: touch made")
    assert request["text"] == "touch made"
    succeed(commands, "deny", agent, "--reason", "not on a Friday")
    pane.wait_for("not on a Friday")
    commands.wait_for(state="idle")
    asked(commands, pane, "run: touch made")
    assert not (rig.project / "made").exists()
    succeed(commands, "approve", agent)
    wait_for((rig.project / "made").exists, pane.screen)
    commands.wait_for(state="idle")

    asked(commands, pane, "run: touch never")
    pane.press("Escape")
    wait_for(lambda: commands.agents()[0]["request"] is None, "the request to be withdrawn")

    other = panes.start("codex", before=("env", "AGENT_CONSOLE_AGENT=b"))
    other.type("say: second")
    wait_for(lambda: "second" in [each["last_message"] for each in commands.agents()], commands.agents)
    assert len(commands.agents()) == 2
    mailboxes = rig.home.glob(".local/state/agent-console/home/.agent-console/mailboxes/*")
    assert sorted(mailbox.name for mailbox in mailboxes) == ["a", "b"]
    assert not (rig.project / "never").exists()


def test_a_background_subagents_request_is_shown_and_left_to_its_own_dialog(rig, panes, commands):
    """Claude Code holds that dialog back while a hook runs, so ours gives way."""
    succeed(commands, "connect", "claude", "--user")
    pane = panes.start("claude")
    pane.type("delegate: run: touch made")
    pane.wait_for("Do you want to proceed?")
    wait_for(lambda: not sockets(rig), "the hook to leave")
    agent = commands.wait_for(state="waiting", reason="permission")
    assert agent["request"]["text"] == "touch made"
    assert "Open its own dialog" in commands.run("approve", agent["id"]).stderr
    pane.choose("1", "Do you want to proceed?")
    wait_for((rig.project / "made").exists, pane.screen)


def test_codex_exec_is_not_kept_waiting(rig, commands):
    succeed(commands, "connect", "codex", "--user", "--approvals")
    flags = ["--dangerously-bypass-hook-trust", "-c", 'approval_policy="on-request"', "-s", "read-only"]
    assert "All done." in rig.run(["codex", "exec", *flags, "run: touch made"], "chat").stdout
    assert not (rig.project / "made").exists()
