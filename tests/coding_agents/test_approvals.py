"""The real hook, waiting for a session whose records are shaped like Claude Code's."""

import json
import os
import sqlite3
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from console.actions.approvals import answer_question
from console.coding_agents.approvals.channel import Receipt, deliver, requests_folder, waiting_requests
from console.coding_agents.approvals.wording import in_full
from console.commands.actions import operator_for
from console.commands.main import execute
from console.workspace.options import Options
from tests.coding_agents.driver import CONSOLE, mailboxes
from tests.ingest.test_sessions import RecordedSession
from tests.support.waiting import wait_for

QUESTION = {"question": "How many?", "options": [{"label": "2"}, {"label": "None"}, {"label": "All"}]}


class AskingSession(RecordedSession):
    def __init__(self, root):
        super().__init__(root)
        self.hooks = []

    def ask(self, given, tool="Bash", entrypoint="cli"):
        call_id = f"toolu_{len(self.hooks)}"
        self.add("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": given}])
        self.set("waiting", entrypoint=entrypoint)
        event = {"hook_event_name": "PermissionRequest", "session_id": self.id, "tool_name": tool}
        event |= {"tool_input": given, "transcript_path": str(self.transcript)}
        hook = subprocess.Popen(
            [*CONSOLE, "-C", self.cwd, "hook", "--name", "claude"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "CLAUDE_CODE_ENTRYPOINT": entrypoint},
        )
        self.hooks.append(hook)
        with hook.stdin:
            hook.stdin.write(json.dumps(event).encode())
        if entrypoint == "cli":
            wait_for(lambda: call_id in [each.id for each in waiting_requests(self.id)], "the hook")
        return hook

    def close(self):
        self.kill()
        for hook in self.hooks:
            hook.kill()
            hook.wait()
            hook.stdout.close()


def decision_of(hook):
    assert hook.wait(30) == 0
    output = hook.stdout.read()
    return json.loads(output)["hookSpecificOutput"]["decision"] if output else None


@pytest.fixture
def session(fleet, monkeypatch):
    monkeypatch.setattr("console.actions.approvals._EFFECT_SECONDS", 0)  # no program goes on here
    session = AskingSession(fleet.root)
    yield session
    session.close()


def act(fleet, verb, *flags):
    (agent_id,) = fleet.agents()
    return execute(["-C", str(fleet.root), verb, agent_id, *flags])


def test_the_same_command_asked_twice_is_two_requests(fleet, session):
    first, second = session.ask({"command": "make"}), session.ask({"command": "make"})
    stale = waiting_requests(session.id)[0]
    act(fleet, "approve", "--request", "toolu_0")
    assert decision_of(first) == {"behavior": "allow"}
    assert act(fleet, "approve", "--request", "toolu_0") == 1
    assert deliver(replace(stale, id="toolu_1"), {"behavior": "allow"}) is Receipt.GONE
    act(fleet, "deny", "--reason", "once is enough")
    assert decision_of(second) == {"behavior": "deny", "message": "once is enough"}
    assert os.listdir(requests_folder()) == []


@pytest.mark.parametrize("ending", ["record", "transcript", "death", "signal"])
def test_a_hook_leaves_without_a_decision_when_its_prompt_closes(session, ending):
    hook = session.ask({"command": "make"})
    {
        "record": lambda: session.set("busy"),
        "transcript": lambda: session.add("call-started", toolUseId="toolu_0"),
        "death": session.kill,
        "signal": hook.terminate,
    }[ending]()
    assert decision_of(hook) is None
    assert os.listdir(requests_folder()) == []


def test_a_headless_run_is_not_kept_waiting(session):
    assert decision_of(session.ask({"command": "make"}, entrypoint="sdk-cli")) is None


@pytest.mark.parametrize("variable", ["AGENT_CONSOLE_AGENT", "CLAUDECODE", "CODEX_THREAD_ID"])
def test_an_agent_may_not_answer(fleet, session, monkeypatch, capsys, variable):
    session.ask({"command": "make"})
    (agent_id,) = fleet.agents()
    monkeypatch.setenv(variable, "1")
    assert execute(["-C", str(fleet.root), "approve", agent_id]) == 1
    assert "agents may not" in capsys.readouterr().err
    assert waiting_requests(session.id)


def test_a_forged_row_does_not_change_what_is_shown(fleet, session):
    session.ask({"command": "make deploy"})
    assert act(fleet, "approve", "--request", "other") == 1  # which stores the session
    with sqlite3.connect(fleet.root / ".agent-console/console.db") as database:
        forged = database.execute("UPDATE agents SET session = replace(session, 'make deploy', 'ls')")
    database.close()
    assert forged.rowcount == 1
    (agent,) = fleet.agents().values()
    assert agent["request"]["text"] == "make deploy"


def test_a_request_too_long_to_show_is_not_approved(fleet, session, capsys):
    session.ask({"command": f"echo {'a ' * 50_000}; make deploy"})
    assert act(fleet, "approve") == 1
    assert "too long" in capsys.readouterr().err


@pytest.mark.parametrize(("text", "answer"), [("2", "2"), ("3", "All"), ("none", "None"), ("a few", "a few")])
def test_a_question_takes_an_option_or_free_text(fleet, session, text, answer):
    hook = session.ask({"questions": [QUESTION]}, "AskUserQuestion")
    with operator_for(Options(fleet.root)) as operator:
        operator.workspace.prepare_to_write()
        operator.ingest.everything()
        (agent,) = operator.workspace.fleet.agents.values()
        answer_question(operator, agent, text)
    assert decision_of(hook)["updatedInput"]["answers"] == {"How many?": answer}


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("API_KEY=abc123def456 make", "API_KEY=*** make"),
        ('API_KEY="x$(make deploy)" ls', "$(make deploy)"),
        ("TOKEN=`make deploy`", "make deploy"),
        ("TOKEN=a;deploy", ";deploy"),
        ("ls http://a:b;deploy;@c", ";deploy;"),
        ("rm -r token=a/../../b", "a/../../b"),
        ("ls\u3164\u202e", "ls<U+3164><U+202E>"),
    ],
)
def test_a_mask_hides_no_command(fleet, session, command, shown):
    assert shown in in_full(command)
    session.add("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}])
    session.set("waiting")
    (agent,) = fleet.agents().values()
    assert shown in agent["request"]["text"]


def report_as_user(project):
    event = {"hook_event_name": "Stop", "session_id": "abc123", "cwd": str(project)}
    subprocess.run([*CONSOLE, "hook", "--user"], input=json.dumps(event), text=True, check=True)


def test_a_users_hook_reports_once_to_the_nearest_workspace_or_else_home(fleet, tmp_path):
    report_as_user(tmp_path / "shop")
    (folder,) = mailboxes(Path.home() / ".local/state/agent-console/home")
    assert folder.name == "claude-shop-abc123"
    report_as_user(fleet.root / "api")
    assert [each.name for each in mailboxes(fleet.root)] == ["claude-api-abc123"]
    assert execute(["-C", str(fleet.root), "connect", "claude"]) == 0
    report_as_user(fleet.root)
    assert len(mailboxes(fleet.root)) == 1


@pytest.mark.parametrize(
    ("program", "name", "text"),
    [
        ("claude", ".claude/settings.json", '{\n  "disableAllHooks": true\n}\n'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
    ],
)
def test_hooks_that_are_turned_off_give_a_warning(fleet, capsys, program, name, text):
    path, console = Path.home() / name, ["-C", str(fleet.root)]
    path.parent.mkdir()
    path.write_text(text)
    assert execute([*console, "connect", program, "--user"]) == 0
    assert "turns hooks off" in capsys.readouterr().err
    execute([*console, "doctor"])
    assert "turns hooks off" in capsys.readouterr().out
    assert execute([*console, "connect", program, "--user", "--remove"]) == 0
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == text
