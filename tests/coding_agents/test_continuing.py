"""The commands that go on in a conversation."""

import pytest

from console.coding_agents.registry import program_named
from tests.ingest.test_sessions import RecordedSession


@pytest.mark.parametrize(
    ("program", "given", "is_new", "expected"),
    [
        ("claude", "-p go --model m", True, "--session-id ID -p go --model m"),
        ("claude", "--resume old", True, "--resume old"),
        ("claude", "-r old --fork-session --model m", False, "--resume ID --model m"),
        ("claude", "--session-id=old -c -- -c", False, "--resume ID -- -c"),
        ("codex", "-m x", True, "--no-daemon -m x"),
        ("codex", "-m x go", False, "resume ID --no-daemon -m x go"),
        ("codex", "resume --last", False, "--no-daemon resume ID"),
        ("codex", "exec -s read-only --json go", False, "exec -s read-only --json resume ID go"),
    ],
)
def test_flags_are_kept(program, given, is_new, expected):
    arguments = program_named(program).in_conversation(tuple(given.split()), "ID", is_new)
    assert " ".join(arguments) == expected


def test_another_program_cannot_be_continued(fleet):
    fleet.configure('[agents.a]\ncommand = "sleep 600"\ncontinue_conversation = true')
    assert "needs `claude` or `codex`" in fleet.run("status").err


def test_a_conversation_that_goes_on_is_not_revived(fleet):
    dead, successor = RecordedSession(fleet.root), RecordedSession(fleet.root)
    try:
        successor.record.unlink()
        dead.add("user", "hello")
        (name,) = fleet.agents()
        dead.kill()
        assert fleet.agent(name)["state"] == "crashed"
        successor.set("idle", sessionId=dead.id)
        assert "nothing to" in fleet.run("resume", name).err
        assert not (fleet.root / "agent-console.toml").exists()
    finally:
        dead.kill()
        successor.kill()
