import json
import os
import subprocess
import sys

import pytest

from console.coding_agents.held import is_allowed_while_held
from console.coding_agents.hook_events import hook_lines
from console.coding_agents.registry import hook_dialect_named
from console.coding_agents.transcripts import read_usage
from store.mailbox.directive import make_mailbox
from store.records.reports import Progress, ToolCall
from tests.coding_agents.driver import (
    CONSOLE,
    REVIEW,
    console,
    direct,
    mailboxes,
    recorded,
    recorded_events,
    reports,
    tokens_of,
)

CALL = {
    "hook_event_name": "PreToolUse",
    "session_id": "s1",
    "tool_name": "Bash",
    "tool_input": {"command": "ls"},
}


def hook(root, event, *arguments, **environment):
    stdin = event if isinstance(event, str) else json.dumps(event)
    done = console(root, "hook", *arguments, stdin=stdin, **environment)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else None


@pytest.mark.parametrize(("program", "failed"), [("claude", True), ("codex", False)])
def test_a_real_session(tmp_path, program, failed):
    transcript = tmp_path / "rollout-1.jsonl" if program == "codex" else tmp_path / "1.jsonl"
    for event in recorded_events(f"{program}-normal-hooks"):
        assert hook(tmp_path, {**event, "transcript_path": str(transcript)}) is None
        transcript.write_text("\n".join([*recorded(f"{program}-normal-transcript"), ""]))
    (folder,) = mailboxes(tmp_path)
    assert folder.name == f"{program}-{event['session_id'][-6:]}"
    calls, progress = reports(folder, ToolCall), reports(folder, Progress)
    assert [(call.summary, call.failed) for call in calls] == [
        ("Bash echo hello", False),
        ("Bash cat missing.txt", failed),
    ]
    assert [report.state for report in progress if report.state] == ["idle", *["working"] * 5, "idle", "idle"]
    assert tokens_of(progress) == 360
    assert progress[-1].finished is True


def test_a_real_refusal_is_the_last_error():
    failure = recorded_events("claude-refused-hooks")[-2]
    assert hook_lines(failure, outlives_session=False)[0]["error"] == "Invalid API key · Fix external API key"


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ({**CALL, "hook_event_name": "PermissionRequest"}, {"permission": True, "doing": "Bash ls"}),
        ({"hook_event_name": "Notification", "notification_type": "permission_prompt"}, {"state": "waiting"}),
        ({"hook_event_name": "Notification", "notification_type": "idle_prompt"}, {"state": "idle"}),
        ({"hook_event_name": "PostToolUseFailure", "is_interrupt": True}, {"state": "idle"}),
        ({"hook_event_name": "SessionEnd", "reason": "clear"}, {"finished": False}),
        ({"hook_event_name": "SessionEnd", "reason": "logout"}, {"finished": True}),
    ],
)
def test_other_events(event, expected):
    (line,) = hook_lines(event, outlives_session=True)
    assert expected.items() <= line.items()


def test_subagents_that_make_one_same_call_are_no_loop():
    events = [{**CALL, "hook_event_name": "PostToolUse", "agent_id": name} for name in "aab"]
    assert len({hook_lines(event, outlives_session=False)[0]["input"] for event in events}) == 2


def test_input_and_result_are_never_stored(tmp_path):
    given = {"command": "API_KEY=hunter2hunter2 ./deploy"}
    event = {**CALL, "hook_event_name": "PostToolUse", "tool_input": given, "tool_response": "x" * 50_000_000}
    hook(tmp_path, event, "--name", "claude-shop")
    inbox = (tmp_path / ".agent-console/mailboxes/claude-shop-s1/inbox.jsonl").read_text()
    assert "API_KEY=*** ./deploy" in inbox
    assert "hunter2" not in inbox
    assert len(inbox) < 500


@pytest.mark.parametrize(
    "stdin",
    ["", "{", "[]", pytest.param("[" * 100_000, id="deep"), '{"hook_event_name": "New", "session_id": "s"}'],
)
def test_bad_input_is_ignored(tmp_path, stdin):
    assert hook(tmp_path, stdin, "--no-such-flag", "--name") is None
    assert list(tmp_path.iterdir()) == []


def test_a_missing_mailbox_or_a_bad_id_disturbs_nobody(tmp_path):
    assert hook(tmp_path, CALL, AGENT_CONSOLE_MAILBOX=str(tmp_path / "gone")) is None
    assert hook(tmp_path, CALL, AGENT_CONSOLE_AGENT="../x") is None
    assert hook(tmp_path / "gone", CALL) is None
    assert list(tmp_path.iterdir()) == []


def test_a_held_agent_is_denied_even_if_it_cannot_write(tmp_path):
    folder = make_mailbox(tmp_path, "a")
    direct(folder, "hold", reason="cognitive_loop", review=REVIEW)
    os.mkfifo(folder / "inbox.jsonl")
    (folder / "hook.json").mkdir()
    answer = hook(tmp_path, CALL, AGENT_CONSOLE_AGENT="a")
    assert (answer["hookEventName"], answer["permissionDecision"]) == ("PreToolUse", "deny")
    assert "You looped." in answer["permissionDecisionReason"]
    offered = answer["permissionDecisionReason"].partition("this one command: ")[2].splitlines()[0]
    assert hook(tmp_path, {**CALL, "tool_input": {"command": offered}}, AGENT_CONSOLE_AGENT="a") is None


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("agent-console review thesis REV-1 --agent a --root-cause 'a; b $(c)'", True),
        ('agent-console -C /w review synthesis REV-1 \\\n --agent=a --reasoning "it\'s so"', True),
        ("agent-console review show REV-1", True),
        ("agent-console checkin --risk 0.1", True),
        ("agent-console review synthesis REV-1 --verdict resume", False),
        ("agent-console review synthesis REV-1 --agent b", False),
        ("agent-console review synthesis REV-1 --agent a --ag b", False),
        ("agent-console resume a --agent a", False),
        ("agent-console checkin; ls", False),
        ("agent-console checkin\nls", False),
        ("agent-console checkin > x", False),
        ('agent-console checkin --tag "$(ls)"', False),
        ("agent-console checkin --tag 'open", False),
        ("ls", False),
        ("", False),
    ],
)
def test_the_commands_of_a_held_agent(command, allowed):
    assert is_allowed_while_held("Bash", {"command": command}, "a", [*CONSOLE, "-C", "/w"]) is allowed


def test_the_tools_of_a_held_agent():
    tools = [
        "mcp__agent-console__make_move",
        "mcp__agent_console__make_move",
        "mcp__other__make_move",
        "Edit",
    ]
    assert [is_allowed_while_held(tool, {}, "a", CONSOLE) for tool in tools] == [True, True, False, False]


def test_conditions_are_handed_over_once_and_not_to_a_subagent(tmp_path):
    folder = make_mailbox(tmp_path, "a")
    direct(folder, conditions={"instruction": "Create the file first"})
    events = [{**CALL, "hook_event_name": "Stop"}, {**CALL, "agent_id": "sub"}, CALL, CALL]
    answers = [hook(tmp_path, event, AGENT_CONSOLE_MAILBOX=str(folder)) for event in events]
    assert [bool(answer) for answer in answers] == [False, False, True, False]
    assert answers[2].keys() == {"hookEventName", "additionalContext"}
    assert "instruction: Create the file first" in answers[2]["additionalContext"]
    assert hook(tmp_path, {**CALL, "session_id": "restarted"}, AGENT_CONSOLE_AGENT="a") == answers[2]


def test_a_transcript_is_read_past_huge_and_up_to_unfinished_lines(tmp_path):
    first, second, *_ = recorded("claude-normal-transcript")
    (tmp_path / "t").write_text(f"{'x' * 3_000_000}\n{first}\n{second}")
    skipped, offset = read_usage(hook_dialect_named("claude"), str(tmp_path / "t"), 0, "s")
    lines, offset = read_usage(hook_dialect_named("claude"), str(tmp_path / "t"), offset, "s")
    assert skipped == []
    assert [line["usage"]["output_tokens"] for line in lines] == [20]
    assert offset == 3_000_002 + len(first.encode())


@pytest.mark.parametrize("command", ["hook", "checkin"])
def test_nothing_slow_is_imported(tmp_path, command):
    def imports(*arguments):
        event = json.dumps({**CALL, "hook_event_name": "PostToolUse"})
        run = [sys.executable, "-X", "importtime", "-I", *arguments]
        environment = {"AGENT_CONSOLE_AGENT": "a"}
        done = subprocess.run(run, input=event, env=environment, capture_output=True, text=True, check=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    added = imports("-m", "console", "-C", tmp_path, command) - imports("-c", "pass")
    assert "store.mailbox.outgoing" in added
    assert "charset_normalizer" not in added
    assert not added & {"argparse", "dataclasses", "datetime", "pathlib", "typing", "sqlalchemy"}
