"""Codex sessions that a person runs in other panes, with nothing configured."""

import shutil
import tomllib

import pytest

from tests.coding_agents.driver import recipe
from tests.real_agents.panes import Panes
from tests.real_agents.test_sessions import Commands
from tests.real_agents.test_talking import CONSOLE, refused
from tests.support.waiting import wait_for


@pytest.fixture
def panes(rig):
    return Panes(rig)


@pytest.fixture
def commands(rig):
    return Commands(rig)


def wait_for_fleet(commands, key, expected):
    seen = []

    def reached():
        seen[:] = commands.agents()
        return {agent["id"]: agent[key] for agent in seen} == expected

    wait_for(reached, lambda: f"{key} to be {expected} in {seen}")
    return {agent["id"]: agent for agent in seen}


@pytest.mark.parametrize("flags", [(), ("--no-daemon",)], ids=["daemon", "alone"])
def test_codex_is_found_and_told_truly_with_no_set_up(rig, panes, commands, flags):
    pane = panes.start("codex", *flags)
    found = commands.wait_for(state="idle", program="codex", cwd=str(rig.project), summary="at its prompt")
    assert found["pane"].endswith(pane.id)

    pane.type("run: cat missing.txt")
    commands.wait_for(state="idle", last_message="All done.", title="run: cat missing.txt")

    pane.type("run: touch made; sleep 600")
    first = commands.wait_for(state="waiting", reason="permission")["request"]
    assert first["text"] == "# outside the sandbox\ntouch made; sleep 600"
    pane.choose("y", "Would you like to run")
    commands.wait_for(state="working", tool_call="Bash touch made; sleep 600")
    pane.press("Escape")
    commands.wait_for(state="idle", summary="interrupted; waits for a prompt", request=None)

    pane.type("fail: 429")
    commands.wait_for(state="paused", reason="provider_limit")
    pane.type("fail: 401")
    assert commands.wait_for(state="waiting")["diagnosis"]["category"] == "config"
    pane.type("run: sleep 600")
    agent = commands.wait_for(state="working", needs_attention=False)

    rig.run(["kill", "-9", str(agent["pid"])])
    dead = commands.wait_for(state="crashed", pid=None, id=found["id"])
    assert f"agent-console resume {found['id']}" in dead["diagnosis"]["fixes"][0]
    pane = panes.start("codex", *flags, "resume", agent["conversation_id"])
    assert commands.wait_for(state="idle", id=found["id"], needs_attention=False)["pane"].endswith(pane.id)

    pane.type("/quit")
    wait_for(lambda: commands.agents() == [], "the session to leave the table", timeout=15)
    conversation = commands.run("logs", found["id"]).stdout
    assert (
        "> run: cat missing.txt\n→ cat missing.txt\n  ✗ Exit code 1\n    cat: missing.txt: No" in conversation
    )


def test_messages_arrive_and_approve_nothing(rig, panes, commands):
    pane = panes.start("codex")
    name = commands.wait_for(state="idle")["id"]

    def send_lines(when):
        words = f"{when};\n-two $(touch no) 三\nthree"
        ran = rig.run([*CONSOLE, "send", name, "-"], "chat", stdin=f"say: {words}")
        assert ran.returncode == 0, ran.stdout + ran.stderr + pane.screen()
        commands.wait_for(state="idle", last_message=words)

    send_lines("new")
    send_lines("idle")
    pane.type("run: sleep 600")
    pane.wait_for("Running sleep 600")
    send_lines("busy")

    pane.type("run: touch made")
    pane.wait_for("Would you like to run")
    refused(commands.run("send", name, "please stop and wait"), "permission prompt")
    assert commands.run("interrupt", name).returncode == 0
    send_lines("interrupted")
    assert not (rig.project / "made").exists()


def test_two_hooked_clients_of_one_daemon_are_two_agents(rig, panes, commands):
    assert commands.run("connect", "codex").returncode == 0
    a, b = (panes.start("codex", before=("env", f"AGENT_CONSOLE_AGENT={name}")) for name in "ab")
    a.type("loop: sleep 601")
    b.type("loop: sleep 602")
    agents = wait_for_fleet(commands, "state", {"a": "working", "b": "working"})
    assert agents["a"]["pane"].endswith(a.id)
    assert agents["b"]["pane"].endswith(b.id)
    for name, command in (("a", "sleep 601"), ("b", "sleep 602")):
        (inbox,) = rig.project.glob(f".agent-console/*/{name}/inbox.jsonl")
        wait_for(lambda: command in inbox.read_text(), f"the hooks of {name}")  # noqa: B023

    assert commands.run("interrupt", "b").returncode == 0
    wait_for_fleet(commands, "state", {"a": "working", "b": "idle"})
    b.type("/quit")
    wait_for_fleet(commands, "state", {"a": "working"})


def test_a_patch_a_subagents_command_and_a_question_are_shown_as_requests(rig, panes, commands):
    pane = panes.start("codex")
    pane.type("write: new.txt")
    assert "Add File: new.txt\n+one\n+two" in commands.wait_for(reason="permission")["request"]["text"]
    pane.press("Escape")
    commands.wait_for(state="idle")

    pane.type("delegate: run: touch theirs")
    assert commands.wait_for(reason="permission")["request"]["text"].endswith("\ntouch theirs")
    pane.choose("y", "Would you like to run")
    commands.wait_for(state="idle")

    pane.press("BTab")
    pane.wait_for("Plan")
    pane.type("ask: which")
    assert commands.wait_for(reason="needs_input")["request"]["options"] == ["SQLite", "PostgreSQL"]


def test_outside_tmux_a_session_is_seen_to_wait_and_takes_messages(rig, panes, commands):
    pane = panes.start("codex", before=("env", "-u", "TMUX", "-u", "TMUX_PANE"))
    pane.type("say: here")
    name = commands.wait_for(state="idle", last_message="here", pane=None)["id"]
    assert commands.run("send", name, "run: touch made; sleep 600").returncode == 0
    assert commands.wait_for(reason="permission")["request"]["text"].endswith("touch made; sleep 600")
    pane.choose("y", "Would you like to run")
    commands.wait_for(state="working", tool_call="Bash touch made; sleep 600")


def test_exec_is_found_while_it_runs_and_has_no_pane(rig, panes, commands):
    panes.open("codex", "exec", "loop: test -e stop || sleep 5")
    assert commands.wait_for(state="working", program="codex")["pane"] is None
    (rig.project / "stop").touch()
    wait_for(lambda: commands.agents() == [], "the run to leave the table")


def test_the_manuals_recipe_writes_in_a_fresh_folder(rig):
    shutil.rmtree(rig.project / ".git")
    config = rig.home / ".codex/config.toml"
    config.write_text(config.read_text().partition("[projects.")[0])
    ran = rig.run(tomllib.loads(recipe("Under the monitor"))["agents"]["codex"]["command"], "write")
    assert ran.returncode == 0, ran.stderr
    assert (rig.project / "written.txt").exists(), ran.stdout
