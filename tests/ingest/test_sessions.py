"""Coding sessions, from records shaped like Claude Code's and a process of our own in its place."""

import json
import subprocess
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest

from console.commands.main import execute


class RecordedSession:
    def __init__(self, cwd, **environment):
        self.process = subprocess.Popen(["sleep", "600"], env={"PATH": "/usr/bin:/bin", **environment})
        self.id, self.cwd, home = str(uuid.uuid4()), cwd, Path.home() / ".claude"
        self.record = home / f"sessions/{self.process.pid}.json"
        self.transcript = home / f"projects/elsewhere/{self.id}.jsonl"
        for path in (self.record, self.transcript):
            path.parent.mkdir(parents=True, exist_ok=True)
        self.set("idle")

    def set(self, status, **more):
        fields = {"pid": self.process.pid, "sessionId": self.id, "cwd": str(self.cwd), "entrypoint": "cli"}
        self.record.write_text(json.dumps({**fields, "status": status, **more}))

    def add(self, kind, content=None, **more):
        row = {
            "type": kind,
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"content": content},
            **more,
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start(fleet):
    started = []

    def start(cwd=fleet.root, **environment):
        started.append(RecordedSession(cwd, **environment))
        return started[-1]

    yield start
    for session in started:
        session.kill()


def only(fleet):
    (agent,) = fleet.agents().values()
    return agent


def test_a_workspace_shows_its_own_sessions_and_home_shows_all(fleet, start, tmp_path, monkeypatch, capsys):
    inside, outside = start(fleet.root / "api"), start(tmp_path / "other")
    assert only(fleet)["conversation_id"] == inside.id
    monkeypatch.chdir(tmp_path)
    assert execute(["status", "--json"]) == 0
    shown = {agent["conversation_id"] for agent in json.loads(capsys.readouterr().out)["agents"]}
    assert shown == {inside.id, outside.id}
    assert not (tmp_path / ".agent-console").exists()
    assert (Path.home() / ".local/state/agent-console/home").stat().st_mode & 0o077 == 0
    assert execute(["--home", "show", only(fleet)["id"]]) == 0
    assert f"the workspace {fleet.root}" in capsys.readouterr().out
    fleet.configure("discover = false")
    assert fleet.agents() == {}


def test_a_session_that_is_found_and_hooked_under_another_name_is_one_agent(fleet, start):
    session = start()
    fleet.status()
    hooked = f"claude-renamed-{session.id[-6:]}"
    fleet.mail(hooked, {"type": "progress", "state": "working", "session": session.id})
    agent = only(fleet)
    assert agent["id"] == hooked
    assert agent["state"] == "idle", "its record outranks its hook"


def test_a_session_started_as_an_agent_is_that_agent(fleet, start):
    start(AGENT_CONSOLE_AGENT="writer")
    assert only(fleet)["id"] == "writer"


def test_a_request_is_shown_whole_with_hidden_characters_spelled_out(fleet, start):
    session = start()
    command = "echo safe\x1b[2K\u202e; rm -rf x\necho " + "y" * 5000
    session.add(
        "assistant", [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": command}}]
    )
    session.set("waiting")
    request = only(fleet)["request"]
    assert request["text"] == "echo safe<U+001B>[2K<U+202E>; rm -rf x\necho " + "y" * 5000


def test_torn_and_unknown_rows_change_nothing_and_a_strange_format_is_a_warning(fleet, start):
    session = start()
    session.add("assistant", [{"type": "text", "text": "the last words"}])
    session.add("something-new", 7)
    with session.transcript.open("a") as file:
        file.write('{"type": "assistant", "message": {"content": "half')
    assert only(fleet)["last_message"] == "the last words"
    assert fleet.status()["warnings"] == []
    for _ in range(20):
        session.add("something-new", 7)
    assert only(fleet)["state"] == "idle"
    assert "format" in fleet.status()["warnings"][0]["message"]


def test_a_dead_session_stays_until_it_is_forgotten(fleet, start):
    session = start()
    name = only(fleet)["id"]
    session.kill()
    assert only(fleet)["state"] == "crashed"
    assert "claude --resume" in only(fleet)["diagnosis"]["fixes"][1]
    fleet.ok("forget", name)
    assert fleet.agents() == {}


@pytest.mark.parametrize("record", [{"procStart": "1"}, {"pidDomain": "linux:x:pid:[1]"}])
def test_a_pid_that_is_not_the_sessions_own_is_never_taken_for_it(fleet, start, record):
    start().set("busy", **record)
    assert [agent["pid"] for agent in fleet.agents().values() if agent["state"] != "crashed"] == []


def test_another_users_look_does_not_end_a_session(fleet, start, tmp_path):
    start()
    name = only(fleet)["id"]
    assert name in fleet.agents(env={"HOME": str(tmp_path)})


def test_the_conversation_is_read_from_its_end(fleet, start):
    session = start()
    for number in range(3000):
        session.add("user", f"prompt {number} " + "x" * 100)
    session.add("assistant", [{"type": "text", "text": "one\ntwo \x1b[31mred"}])
    assert fleet.list("logs", only(fleet)["id"], "-n", "3") == [
        "> prompt 2999 " + "x" * 100,
        "● one",
        "  two red",
    ]


def test_a_command_in_the_background_leaves_it_at_its_prompt(fleet, start):
    start().set("shell")
    assert only(fleet)["state"] == "idle"
    assert fleet.status()["warnings"] == []


def test_a_carriage_return_in_a_diff_is_shown_and_ends_no_line(fleet, start):
    session, given = start(), {"file_path": "a.sh", "content": "# note\rrm x\n"}
    session.add("assistant", [{"type": "tool_use", "id": "t1", "name": "Write", "input": given}])
    session.set("waiting")
    assert only(fleet)["request"]["text"] == "Write a.sh\n+# note<U+000D>rm x"


def test_a_dead_session_keeps_its_last_words_when_its_transcript_has_gone(fleet, start):
    session = start()
    session.add("assistant", [{"type": "text", "text": "the last words"}])
    assert only(fleet)["state"] == "idle"
    session.kill()
    session.transcript.unlink()
    session.set("idle")
    assert only(fleet)["last_message"] == "the last words"
