"""The commands that go on in a conversation."""

import pytest

from console.coding_agents.continuing import supervised
from console.coding_agents.registry import program_named
from tests.ingest.test_sessions import RecordedSession


@pytest.mark.parametrize(
    ("program", "given", "is_new", "expected"),
    [
        ("claude", "-p go --model m", True, "--session-id ID -p go --model m"),
        ("claude", "--resume old", True, "--resume old"),
        ("claude", "-r old --fork-session --model m", False, "--resume ID --model m"),
        ("claude", "--session-id=old -c -- -c", False, "--resume ID -- -c"),
        ("codex", "-m x", True, "-m x"),
        ("codex", "-m x go", False, "resume ID -m x go"),
        ("codex", "-C resume", False, "resume ID -C resume"),
        ("codex", "--profile e", False, "resume ID --profile e"),
        ("codex", "resume --last", False, "resume ID"),
        ("codex", "exec -s read-only --json go", False, "exec -s read-only --json resume ID go"),
    ],
)
def test_flags_are_kept(program, given, is_new, expected):
    arguments = program_named(program).in_conversation(tuple(given.split()), "ID", is_new)
    assert " ".join(arguments) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("env A=1 codex -m x", "env A=1 codex --no-daemon -m x"),
        ("codex --no-daemon", "codex --no-daemon"),
        ("codex exec go", "codex exec go"),
        ("codex -C exec", "codex --no-daemon -C exec"),
        ("env CODEX_HOME=/srv/codex codex", "env CODEX_HOME=/srv/codex codex --no-daemon"),
        ("env -C /srv/claude codex", "env -C /srv/claude codex --no-daemon"),
        ("claude", "claude"),
        ("python3 codex", "python3 codex"),
    ],
)
def test_a_supervised_codex_keeps_off_the_shared_daemon(given, expected):
    assert " ".join(supervised(tuple(given.split()))) == expected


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
