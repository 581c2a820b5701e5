"""What every program behind the seam must tell of its sessions."""

import os
from pathlib import Path

import pytest
from hypothesis import given, strategies

from console.coding_agents.conversation import ConversationFollower
from console.coding_agents.discovery import Discovery
from console.coding_agents.registry import PROGRAMS, program_named
from store.records.sessions import Liveness
from store.records.vocabulary import Activity
from tests.coding_agents.homes import WRITERS

pytestmark = pytest.mark.parametrize("name", PROGRAMS)


@pytest.fixture
def start(name, tmp_path):
    started = []

    def start(**environment):
        started.append(WRITERS[name](Path.home(), tmp_path, environment))
        return started[-1]

    yield start
    for written in started:
        written.kill()


def look():
    return list(Discovery().look(lambda *_: True))


def only_session():
    (found,) = look()
    return found.session


def test_a_new_session_is_idle_before_it_has_a_transcript(name, start, tmp_path):
    written = start()
    session = only_session()
    assert session.program == name
    assert session.conversation_id == written.id
    assert session.cwd == str(tmp_path)
    assert session.pid == written.process.pid
    assert session.activity is Activity.IDLE
    assert session.pane is None


def test_a_turn_is_followed_to_its_end(name, start):
    written = start()
    written.prompt("Read it")
    written.call("c1", "cat missing.txt")
    assert only_session().activity is Activity.WORKING
    assert only_session().doing == "Bash cat missing.txt"
    written.fail_call("c1", "No such file")
    assert only_session().doing is None
    written.finish("It is missing.")
    session = only_session()
    assert session.activity is Activity.IDLE
    assert session.last_message == "It is missing."
    assert session.title == "Read it"
    assert session.branch == "topic"
    assert session.model == "small"
    assert ConversationFollower(program_named(name), written.transcript, 100).read() == [
        "",
        "> Read it",
        "→ cat missing.txt",
        "  ✗ Exit code 1",
        "    No such file",
        "● It is missing.",
    ]


def test_an_interruption_and_an_error_each_last_until_the_next_prompt(start):
    written = start()
    written.prompt("Wait")
    written.call("c1", "sleep 600")
    written.interrupt()
    assert only_session().was_interrupted
    written.prompt("Again")
    written.fail("401 Unauthorized")
    assert not only_session().was_interrupted
    assert only_session().error == "401 Unauthorized"
    written.prompt("Once more")
    assert only_session().error is None


def test_a_killed_session_is_dead_and_one_that_quit_is_gone(name, start):
    killed, ended = start(), start()
    for written in (killed, ended):
        written.prompt("Work")
    os.utime(killed.record, (0, killed.record.stat().st_mtime - 10))
    assert len(look()) == 2
    killed.kill()
    ended.quit()
    assert only_session().conversation_id == killed.id
    assert only_session().liveness is Liveness.DEAD
    assert killed.id in program_named(name).continue_command(killed.id)


def test_two_sessions_in_one_folder_keep_their_own_ids(start):
    ids = {start(AGENT_CONSOLE_AGENT=agent).id: agent for agent in "ab"}
    assert {found.session.conversation_id: found.started_as for found in look()} == ids


def test_an_unknown_row_is_skipped_and_a_torn_one_waits(start):
    written = start()
    written.prompt("Work")
    written.finish("Done.")
    written.write("novelty")
    written.write_text('{"type": "us')
    assert only_session().activity is Activity.IDLE
    assert only_session().problem is None


def test_a_changed_format_warns_and_is_not_taken_for_rest(start):
    written = start()
    written.prompt("Work")
    for _ in range(20):
        written.write("novelty")
    assert "format" in only_session().problem
    assert only_session().activity is not Activity.IDLE


def test_looking_changes_nothing(start):
    start().prompt("Work")
    before = {path: path.stat().st_mtime_ns for path in Path.home().rglob("*")}
    assert len(look()) == 1
    assert {path: path.stat().st_mtime_ns for path in Path.home().rglob("*")} == before


WORDS = strategies.sampled_from(
    [
        "user",
        "assistant",
        "system",
        "response_item",
        "event_msg",
        "message",
        "function_call",
        "function_call_output",
        "task_complete",
        "item_completed",
        "UserMessage",
        "tool_use",
        "tool_result",
        "exec_command",
        "request_user_input",
    ]
)
KEYS = strategies.sampled_from(
    ["type", "content", "text", "item", "error", "name", "input", "arguments", "output", "role"]
)
VALUES = strategies.recursive(
    strategies.none() | strategies.integers() | WORDS,
    lambda inner: strategies.lists(inner, max_size=2) | strategies.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@given(kind=WORDS, inner_kind=WORDS, fields=strategies.dictionaries(KEYS, VALUES, max_size=4))
def test_a_row_of_any_shape_gives_only_text(name, kind, inner_kind, fields):
    inner = {**fields, "type": inner_kind}
    for step in program_named(name).read_row({"type": kind, "payload": inner, "message": inner}) or ():
        assert isinstance(step.text, str)
