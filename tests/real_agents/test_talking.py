"""Speaking to a real Claude Code from the command line and the console, and reaching its terminal."""

import sys

import pytest

from tests.real_agents.panes import Panes
from tests.real_agents.test_sessions import Commands
from tests.support.waiting import wait_for

CONSOLE = (sys.executable, "-I", "-m", "console")


@pytest.fixture
def panes(rig):
    return Panes(rig)


@pytest.fixture
def commands(rig):
    return Commands(rig)


def refused(ran, cause):
    assert ran.returncode == 1
    assert cause in ran.stderr


def test_messages_arrive_and_are_never_typed_into_anything_else(rig, panes, commands):
    pane = panes.start("claude")
    agent = commands.wait_for(state="idle")
    name = agent["id"]
    lines = "say: one;\n-two $(touch no) 三\nthree\nfour\nfive"
    assert rig.run([*CONSOLE, "send", name, "-"], stdin=lines).returncode == 0
    assert commands.wait_for(state="idle")["title"] == " ".join(lines.split())

    assert commands.run("send", name, "run: sleep 600").returncode == 0
    commands.wait_for(state="working", tool_call="Bash sleep 600")
    assert "after its current step" in commands.run("send", name, "say: later").stdout
    pane.wait_for("1 shell")  # after some seconds it puts the command in the background, and reads on
    assert commands.wait_for(state="idle")["last_message"].startswith("later")
    assert "unknown status" not in commands.run("status").stderr
    refused(commands.run("interrupt", name), "no turn to interrupt")

    assert commands.run("send", name, "wait: on the model").returncode == 0
    assert "after its current step" in commands.run("send", name, "run: sleep 700").stdout
    assert "is interrupted" in commands.run("interrupt", name).stdout
    commands.wait_for(state="working", tool_call="Bash sleep 700")
    assert "at its prompt" in commands.run("interrupt", name).stdout

    assert commands.run("send", name, "run: touch made").returncode == 0
    commands.wait_for(reason="permission")
    refused(commands.run("send", name, "1"), "permission prompt")
    assert "Do you want to proceed?" in commands.run("peek", name).stdout
    assert commands.run("interrupt", name).returncode == 0
    assert not (rig.project / "made").exists()

    pane.press("my own draft")
    pane.wait_for("my own draft")
    refused(commands.run("send", name, "say: x"), "begun a message")
    pane.press("C-u")
    panes.tmux("copy-mode", "-t", pane.id)
    refused(commands.run("send", name, "say: x"), "copy mode")
    pane.press("q")
    rig.run(["kill", "-STOP", str(agent["pid"])])
    refused(commands.run("send", name, "say: x"), "has the keyboard")


def test_the_console_reads_messages_peeks_and_attaches(rig, panes, commands):
    panes.start("claude").type("say: the first words")
    commands.wait_for(last_message="the first words")
    console = panes.open(*CONSOLE, width=80, height=24)
    console.wait_for("the first words")
    console.press("m")
    console.wait_for("Message to")
    console.type("say: from the console")
    console.wait_for("has the message")
    console.press("l")
    console.wait_for("● from the console")
    console.press("q", "p")
    console.wait_for("manual mode on")
    console.press("q", "t")
    console.wait_for("Ctrl+Q goes back")
    console.type("say: by hand")
    commands.wait_for(last_message="by hand")
    console.press("C-q")
    console.wait_for("Quit")
    wait_for(lambda: "agent-console-" not in panes.tmux("list-sessions", "-F", "#S"), "the view to go")


def test_a_verdict_sets_an_idle_session_going_and_an_idle_reviewer_is_woken(rig, panes, commands):
    (rig.project / "agent-console.toml").write_text('[policy]\nloop_repeats = 3\nthesis_timeout = "0s"\n')
    assert commands.run("connect", "claude").returncode == 0
    assert commands.run("monitor", "--detach").returncode == 0
    critic = panes.start("claude", before=("env", "AGENT_CONSOLE_AGENT=critic"))
    assert commands.run("checkin", "--agent", "critic", "--reviewer", "--risk", "0.1").returncode == 0
    looper = panes.start("claude", "--allowedTools", "Bash", before=("env", "AGENT_CONSOLE_AGENT=looper"))
    looper.type("loop: /bin/sleep 0.3; cat missing.txt")
    critic.wait_for("asks you to review the stuck agent looper")
    looper.wait_for("All done.")
    move = ("--root-cause", "no file", "--condition", "instruction=Create it first", "--verdict", "resume")
    assert commands.run("review", "synthesis", "REV-1", *move).returncode == 0
    looper.wait_for("Create it first")
    wait_for(lambda: {agent["state"] for agent in commands.agents()} == {"idle"}, commands.agents)
