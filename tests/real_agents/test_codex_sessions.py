"""Codex sessions that a person runs in other panes, with nothing configured."""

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
    assert f"codex resume {agent['conversation_id']}" in dead["diagnosis"]["fixes"][0]
    pane = panes.start("codex", *flags, "resume", agent["conversation_id"])
    assert commands.wait_for(state="idle", id=found["id"], needs_attention=False)["pane"].endswith(pane.id)

    pane.type("/quit")
    wait_for(lambda: commands.agents() == [], "the session to leave the table", timeout=15)
    conversation = commands.run("logs", found["id"]).stdout
    assert (
        "> run: cat missing.txt\n→ cat missing.txt\n  ✗ Exit code 1\n    cat: missing.txt: No" in conversation
    )
