"""Answering a session from the console, through the real hook."""

import pytest

from tests.coding_agents.test_approvals import QUESTION, AskingSession, decision_of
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
