"""Answering a session from the console, through the real hook."""

from pathlib import Path

import pytest

from console.commands.main import execute
from tests.coding_agents.homes import WrittenCodex
from tests.coding_agents.test_approvals import QUESTION, AskingSession, decision_of
from tests.ingest.test_sessions import RecordedSession
from tests.ui.driver import ConsoleDriver, eventually


@pytest.fixture
async def scene(tmp_path):
    (tmp_path / "tasks/available").mkdir(parents=True)
    session, operator = AskingSession(tmp_path), ConsoleDriver(tmp_path)
    yield session, operator
    await operator.leave()
    session.close()


async def open_request(operator):
    await operator.open()
    await operator.see("Y Answer")
    await operator.press("n", "Y")


async def test_a_key_typed_ahead_approves_nothing_and_a_long_request_scrolls(scene, monkeypatch):
    session, operator = scene
    monkeypatch.setattr("console.ui.answering.READING_SECONDS", 600)
    hook = session.ask({"command": "ls" + "\n" * 60 + "make deploy"})
    await open_request(operator)
    await operator.press("y", "enter")
    await operator.see("more lines", "y Approve")
    await operator.press("G")
    await operator.see("make deploy")
    await operator.press("n", "not now", "enter")
    await eventually(lambda: hook.poll() is not None)
    assert decision_of(hook) == {"behavior": "deny", "message": "not now"}


async def test_a_question_takes_a_typed_answer(scene, monkeypatch):
    session, operator = scene
    monkeypatch.setattr("console.ui.answering.READING_SECONDS", 0)
    hook = session.ask({"questions": [QUESTION]}, "AskUserQuestion")
    await open_request(operator)
    await operator.see("3  All")
    await operator.press("t", "a few", "enter")
    await eventually(lambda: hook.poll() is not None)
    assert decision_of(hook)["updatedInput"]["answers"] == {"How many?": "a few"}


async def test_a_prompt_that_no_hook_waits_on_offers_its_own_dialog(tmp_path):
    (tmp_path / "tasks/available").mkdir(parents=True)
    session = RecordedSession(tmp_path, TMUX=f"{tmp_path}/none,1,0", TMUX_PANE="%7")
    session.add("user", "tidy the importer", gitBranch="topic")
    session.add("assistant", [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}])
    session.set("waiting")
    operator = ConsoleDriver(tmp_path)
    try:
        await operator.open()
        await operator.see("t opens its own dialog here", "t Attach  C Connect")
        await operator.press("/", "importer", "enter")
        await operator.see("1 of 1")
    finally:
        await operator.leave()
        session.kill()


async def test_codex_is_answered_from_here_only_if_the_operator_says_so(tmp_path):
    (tmp_path / "tasks/available").mkdir(parents=True)
    session, operator = WrittenCodex(Path.home(), tmp_path, {}), ConsoleDriver(tmp_path)
    hooks = Path.home() / ".codex/hooks.json"
    try:
        await operator.open()
        await operator.see("C Connect")
        await operator.press("C")
        await operator.see("Answer from here")
        await operator.press("enter")
        await operator.see("Connected.")
        assert "--approvals" not in hooks.read_text()
        await operator.press("C")
        await operator.see("Answer from here")
        await operator.press("right", "enter")
        await eventually(lambda: "--approvals" in hooks.read_text())
    finally:
        await operator.leave()
        session.kill()


async def test_a_fix_names_the_keys_of_the_config_and_none_on_the_command_line(tmp_path, capsys):
    (tmp_path / "agent-console.toml").write_text('[keys]\nattach = "f5"\nconnect = "f6"\napprove = "f7"\n')
    session = RecordedSession(tmp_path, TMUX=f"{tmp_path}/none,1,0", TMUX_PANE="%7")
    session.add("assistant", [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}])
    session.set("waiting")
    operator = ConsoleDriver(tmp_path)
    try:
        execute(["-C", str(tmp_path), "status"])
        assert "Open its own dialog: agent-console attach" in capsys.readouterr().out
        await operator.open(size=(160, 45))
        await operator.see("F5 opens its own dialog here", "F6 connects it, so that F7 answers")
    finally:
        await operator.leave()
        session.kill()
