"""The recipes in the docs, run as they are written."""

import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from store.mailbox.directive import make_mailbox
from store.mailbox.lines import parse_line
from tests.coding_agents.driver import direct, recipe, reports
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("heading", "interpreter"), [("A shell loop", "sh"), ("A Python worker", sys.executable)]
)
def test_a_worker_waits_while_it_is_held(tmp_path, heading, interpreter):
    folder, output = make_mailbox(tmp_path, "builder"), tmp_path / "output"
    direct(folder, "hold", conditions={})
    path = os.pathsep.join([os.path.dirname(sys.executable), os.defpath])
    environment = {"PATH": path, "AGENT_CONSOLE_MAILBOX": str(folder), "PYTHONUNBUFFERED": "1"}
    with output.open("w") as log:
        worker = subprocess.Popen([interpreter, "-c", recipe(heading)], env=environment, stdout=log)
    try:
        wait_for(lambda: len(reports(folder)) >= 2, "a second check-in")
        assert "doing" not in output.read_text()
        direct(folder, conditions={})
        assert worker.wait(30) == 0
    finally:
        worker.kill()
        worker.wait()
    assert output.read_text().count("doing") == 3
    assert reports(folder)[-1].state == "idle"


def test_the_example_lines_are_accepted():
    now = datetime.now(UTC)
    lines = recipe("inbox.jsonl", "mailbox.md").encode().splitlines()
    kinds = [type(parse_line(line, now, now)).__name__ for line in lines]
    assert kinds == ["Checkin", "ToolCall", "Progress", "Move"]
