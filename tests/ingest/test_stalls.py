"""A stall shows whichever way the calls arrive."""

import json
from pathlib import Path

import pytest

from console.coding_agents.hook_events import hook_lines
from console.coding_agents.streams import read_stream_line
from store.mailbox.lines import parse_fields
from tests.coding_agents.homes import WRITERS
from tests.support.fleet import T0, at

FILES = [f"part{number % 5}.txt" for number in range(12)]
EVIDENCE = "7 of 12 recent calls repeated a result, and 12 failed: Bash cat part0.txt → "


def circle(fleet, name="coder"):
    for file in FILES:
        line = {"type": "tool_call", "tool": "Bash", "input": f"cat {file}", "result": f"no {file}"}
        fleet.mail(name, line | {"failed": True}, 0)


def progress(fleet, calls, name="coder"):
    for number in range(calls):
        fleet.mail(
            name, {"type": "tool_call", "tool": "Read", "input": number, "result": f"page {number}"}, 0
        )


def test_a_stall_is_a_warning_with_its_evidence(fleet):
    circle(fleet)
    progress(fleet, 3, "busy")
    assert fleet.once(20) == []
    status = fleet.ok("status", "--json", now=at(20)).json["agents"]
    assert [agent["stalling"] for agent in status] == [True, False]
    assert status[0]["state"] == "working"
    assert status[0]["stall"]["evidence"] == f"{EVIDENCE}no part0.txt"
    assert f"stalling: {EVIDENCE}" in fleet.ok("status", now=at(20)).out
    assert len(fleet.events("stalling", now=at(20))) == 1


def test_a_low_derived_figure_is_no_sign_of_trouble(fleet):
    progress(fleet, 3)
    assert "(derived); no sign of trouble" in fleet.ok("show", "coder", now=at(1)).out
    assert fleet.agent("coder", now=at(1))["margin"] is None


@pytest.mark.parametrize(("on_stall", "reasons"), [("warn", []), ("hold", ["stall"])])
def test_a_stall_in_the_middle_of_a_batch_is_judged(fleet, on_stall, reasons):
    fleet.configure(f'[policy]\non_stall = "{on_stall}"')
    circle(fleet)
    progress(fleet, 20)
    fleet.once(1)
    assert [review["reason"] for review in fleet.list("reviews", now=at(1))] == reasons
    assert fleet.directive("coder")["action"] == ("hold" if reasons else "proceed")
    assert len(fleet.events("stalling", now=at(1))) == 1


def test_a_loop_in_the_middle_of_a_batch_is_held(fleet):
    for _ in range(5):
        fleet.mail("coder", {"type": "tool_call", "tool": "Bash", "input": "make", "result": "no rule"}, 0)
    progress(fleet, 3)
    fleet.once(1)
    [review] = fleet.list("reviews", now=at(1))
    assert review["evidence"] == "the same call with the same result 5 times running: Bash make → no rule"


def test_an_operator_can_have_a_stall_reviewed_and_a_resume_ends_it(fleet):
    circle(fleet)
    fleet.ok("assign-reviewer", "coder", "operator", now=at(1))
    assert fleet.directive("coder")["reason"] == "stall"
    fleet.ok("resume", "coder", "--force", "--reason", "the files exist now", "--no-wait", now=at(2))
    assert not fleet.agent("coder", now=at(2))["stalling"]


def by_mail(tool, result, failed):
    return parse_fields({"type": "tool_call", "tool": tool, "result": result, "failed": failed}, T0, T0)


def by_hook(tool, result, failed):
    name, key = ("PostToolUseFailure", "error") if failed else ("PostToolUse", "tool_response")
    lines = hook_lines({"hook_event_name": name, "tool_name": tool, key: result}, outlives_session=False)
    return parse_fields(lines[0], T0, T0)


def by_claude_stream(tool, result, failed):
    use = {"type": "tool_use", "id": "1", "name": tool}
    answer = {"type": "tool_result", "tool_use_id": "1", "content": result, "is_error": failed}
    pending = {}
    for kind, block in (("assistant", use), ("user", answer)):
        event = {"type": kind, "session_id": "s", "message": {"content": [block]}}
        reports = read_stream_line(json.dumps(event), T0, pending)
    return reports[0]


def by_codex_stream(tool, result, failed):
    item = {"type": "command_execution", "aggregated_output": result, "exit_code": int(failed)}
    return read_stream_line(json.dumps({"type": "item.completed", "item": item}), T0, {})[0]


@pytest.mark.parametrize(
    ("source", "tool", "result", "failed", "blank"),
    [
        (by_mail, "Bash", " \n", False, True),
        (by_mail, "Bash", "e3b0c442", False, True),
        (by_mail, "Bash", {}, False, True),
        (by_mail, "Bash", 0, False, False),
        (by_mail, "Bash", "5d41402a", False, False),
        (by_hook, "Bash", {"stdout": "", "stderr": "", "interrupted": False}, False, True),
        (by_hook, "Bash", {"stdout": "", "stderr": "warning"}, False, False),
        (by_hook, "Bash", "Exit code 1", True, True),
        (by_hook, "Bash", "Exit code 1\nno such file", True, False),
        (by_hook, "Read", {"type": "text", "file": {"content": "x"}}, False, False),
        (by_claude_stream, "Bash", "(Bash completed with no output)", False, True),
        (by_claude_stream, "Edit", "The file a.py has been updated successfully.", False, True),
        (by_claude_stream, "Edit", "String to replace not found in file.", True, False),
        (by_claude_stream, "Task", [{"type": "text", "text": "done"}], False, False),
        (by_codex_stream, "Bash", "", False, True),
        (by_codex_stream, "Bash", "hello\n", False, False),
    ],
)
def test_which_results_say_nothing(source, tool, result, failed, blank):
    assert source(tool, result, failed).blank is blank


def test_a_result_is_quoted_masked_and_a_digest_is_not_quoted():
    assert "hunter2" not in by_mail("Bash", "DB_PASSWORD=hunter2hunter2", False).outcome
    assert by_mail("Bash", "5d41402a", False).outcome == ""


@pytest.fixture(params=WRITERS)
def session(request, fleet):
    session = WRITERS[request.param](Path.home(), fleet.root, {"PATH": "/usr/bin:/bin"})
    fleet.configure("")
    session.prompt("Join the parts")
    yield session
    session.kill()


def fail_calls(session, files, first=0):
    for number, file in enumerate(files, first):
        session.call(f"call{number}", f"cat {file}")
        session.fail_call(f"call{number}", f"no {file}")


def test_a_session_that_was_only_found_stalls_until_its_next_prompt(fleet, session):
    fail_calls(session, FILES[:6])
    assert [agent["stalling"] for agent in fleet.agents().values()] == [False]
    fail_calls(session, FILES[6:], 6)
    [agent] = fleet.agents().values()
    assert agent["stall"]["evidence"] == f"{EVIDENCE}Exit code 1 no part0.txt"
    session.finish("They are missing.")
    session.prompt("Make them first")
    assert [agent["stalling"] for agent in fleet.agents().values()] == [False]


def test_long_results_that_differ_only_at_their_end_are_no_repeats(fleet, session):
    for number in range(12):
        session.call(f"call{number}", "pytest")
        session.fail_call(f"call{number}", "." * 5000 + f"{12 - number} failed")
    assert [agent["coherence"] for agent in fleet.agents().values()] == [1]


def test_a_loop_in_a_session_that_nothing_could_hold_is_only_a_warning(fleet, session):
    fail_calls(session, ["part.txt"] * 6)
    fleet.ok("monitor", "--once")
    [agent] = fleet.agents().values()
    assert agent["state"] == "working"
    assert agent["stalling"]
