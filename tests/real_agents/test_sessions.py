"""Sessions that a person runs in other panes, with nothing configured."""

import json

import pytest

from tests.real_agents.panes import Panes
from tests.support.waiting import wait_for


class Commands:
    """The operator's commands, run inside the rig."""

    def __init__(self, rig, *flags):
        self._rig, self._flags = rig, flags

    def run(self, *arguments, **options):
        return self._rig.console(*self._flags, *arguments, **options)

    def agents(self, *flags):
        ran = self.run("status", "--json", *flags)
        assert ran.stdout, ran.stderr
        return json.loads(ran.stdout)["agents"]

    def wait_for(self, **values):
        """The fleet's only agent, once it has these values."""
        seen = []

        def reached():
            seen[:] = self.agents()
            return len(seen) == 1 and values.items() <= seen[0].items() and seen[0]

        return wait_for(reached, lambda: f"{values} in {seen}")


@pytest.fixture
def panes(rig):
    return Panes(rig)


@pytest.fixture
def commands(rig):
    return Commands(rig)


def test_claude_code_is_found_and_told_truly_with_no_set_up(rig, panes, commands):
    pane = panes.start("claude")
    found = commands.wait_for(state="idle", program="claude", cwd=str(rig.project), summary="at its prompt")
    assert found["pane"].endswith(pane.id)
    assert not (rig.project / ".agent-console").exists()

    pane.type("say: I am done. Shall I push?")
    commands.wait_for(
        state="idle", last_message="I am done. Shall I push?", title="say: I am done. Shall I push?"
    )

    pane.type("run: touch made; sleep 600")
    first = commands.wait_for(state="waiting", reason="permission")["request"]
    assert first["text"] == "touch made; sleep 600"
    pane.press("Escape")
    commands.wait_for(state="idle", summary="interrupted; waits for a prompt", request=None)

    pane.type("run: touch made; sleep 600")
    assert commands.wait_for(state="waiting", reason="permission")["request"]["id"] != first["id"]
    pane.choose("1", "Do you want to proceed?")
    commands.wait_for(state="working", tool_call="Bash touch made; sleep 600")
    pane.press("Escape")
    commands.wait_for(state="idle")

    pane.type("ask: which")
    question = commands.wait_for(state="waiting", reason="needs_input")["request"]
    assert question["text"] == "Which database should I use?"
    assert question["options"] == ["SQLite", "PostgreSQL"]
    pane.choose("2", "enter to select")
    commands.wait_for(state="idle", last_message="All done.")

    pane.type("fail: 429")
    commands.wait_for(state="paused", reason="provider_limit")
    pane.type("fail: 401")
    assert commands.wait_for(state="waiting")["diagnosis"]["category"] == "config"
    pane.type("say: back")
    commands.wait_for(state="idle", needs_attention=False, last_message="back")

    pane.type("/exit")
    wait_for(lambda: commands.agents() == [], "the session to leave the table")
    (ended,) = commands.agents("--ended")
    assert ended["id"] == found["id"]
    assert commands.run("show", ended["id"]).returncode == 0
    conversation = commands.run("logs", ended["id"]).stdout
    assert "> run: touch made; sleep 600\n→ touch made; sleep 600\n" in conversation
    assert conversation.endswith("● back\n")


@pytest.mark.parametrize("is_hooked", [False, True])
def test_a_killed_claude_code_is_crashed_until_it_is_continued(rig, panes, commands, is_hooked):
    if is_hooked:
        assert commands.run("connect", "claude").returncode == 0
    pane = panes.start("claude")
    pane.type("run: sleep 600")
    agent = commands.wait_for(state="working", tool_call="Bash sleep 600")
    rig.run(["kill", "-9", str(agent["pid"])])
    dead = commands.wait_for(state="crashed", pid=None, id=agent["id"])
    assert f"claude --resume {agent['conversation_id']}" in dead["diagnosis"]["fixes"][1]

    pane = panes.start("claude", "--resume", agent["conversation_id"])
    commands.wait_for(state="idle", id=agent["id"], needs_attention=False)
    pane.type("/exit")
    wait_for(lambda: commands.agents() == [], "the session to leave the table")


def test_a_person_is_never_locked_out_of_their_own_session(rig, panes, commands):
    (rig.project / "agent-console.toml").write_text(
        '[policy]\nactivity_timeout = "10s"\nauto_resume_limit = 0\n'
    )
    assert commands.run("connect", "claude").returncode == 0
    pane = panes.start("claude", "--allowedTools", "Bash")
    pane.type("run: touch begun; sleep 600")
    wait_for((rig.project / "begun").exists, pane.screen)  # a hold before this would deny the call
    assert commands.run("monitor", "--detach").returncode == 0
    commands.wait_for(state="escalated", reason="activity_timeout", hold="its hook denies tool calls")
    pane.press("Escape")
    pane.wait_for("Interrupted")
    pane.type("run: touch mine")
    wait_for((rig.project / "mine").exists, pane.screen)
    commands.wait_for(state="idle", hold=None)
    (shown,) = Commands(rig, "--home").agents()
    assert shown["id"] == commands.agents()[0]["id"]
