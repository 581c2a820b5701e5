"""The first rows, which a monitor words while the console loads."""

import asyncio
import signal
import threading
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from console.commands.answers import Answers
from console.monitor.upkeep.answering import answering
from console.ui import console
from console.ui.live import LiveView
from console.ui.run import ask_for_first_rows
from console.ui.tabs.agent_columns import COLUMNS
from console.workspace import asking
from console.workspace.options import Options
from tests.support.fleet import CommandLineFleet
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for
from tests.ui.driver import eventually

pytestmark = pytest.mark.skipif(not asking.IS_SUPPORTED, reason="only Linux names the other end of a socket")


@pytest.fixture
def served(root, fleet, monkeypatch):
    """The monitor's side alone, in this process, on 60 quiet agents and a suspended one."""
    monkeypatch.setattr(asking, "_GREETING_SECONDS", 20)
    monkeypatch.setattr(asking, "_ANSWER_SECONDS", 20)
    for number in range(60):
        fleet.say(f"quiet-{number:02}", coherence=0.9, risk=0.1)
    fleet.suspend("zeta")
    CommandLineFleet(root).run("status")
    with closing(Answers(Options(root))) as answers, answering(Options(root), answers):
        yield


@pytest.fixture
def loading(operator, monkeypatch):
    """The console cannot finish loading until the block ends."""
    may_load = threading.Event()
    monkeypatch.setattr(console, "LiveView", lambda options: may_load.wait() and LiveView(options))

    @asynccontextmanager
    async def held(first_rows, size=(80, 24)):
        opening = asyncio.create_task(operator.open(size, first_rows=first_rows))
        try:
            await eventually(lambda: operator.app and "Reading the workspace" in operator.screen)
            yield
        finally:
            may_load.set()
            await opening

    return held


@pytest.mark.parametrize("size", [(80, 24), (120, 40), (160, 45)])
async def test_the_monitors_rows_are_the_consoles_own(root, served, operator, loading, size):
    def title_and_table():
        lines = operator.screen.splitlines()
        width = lines[2].index("╮") + 1
        end = next(number for number, line in enumerate(lines) if line.startswith("╰"))
        return [lines[0], *(line[:width] for line in lines[2 : end + 1])]

    async with loading(ask_for_first_rows(Options(root), *size), size):
        await operator.see("1 suspended", "Agents 61", "OPENAI_API_KEY", "quiet-03")
        assert "Help" not in operator.screen
        first = title_and_table()
    assert "zeta" in first[3]
    await operator.see("╭─ zeta · ")
    assert title_and_table() == first


async def test_keys_typed_on_the_first_rows_take_effect(root, served, operator, loading):
    async with loading(ask_for_first_rows(Options(root), 80, 24)):
        await operator.see("zeta")
        await operator.press("/", "quiet-07", "enter", "enter")
        await operator.see("Ctrl+C Quit")
    await operator.see("╭─ quiet-07 · ")
    await operator.see_no("AGENT")


def test_what_was_just_committed_is_in_the_rows(root, fleet, served):
    assert ask_for_first_rows(Options(root), 80, 24).result()["count"] == 61
    fleet.suspend("omega")
    CommandLineFleet(root).run("--db", str(root / ".agent-console/console.db"), "status")
    answer = ask_for_first_rows(Options(root), 80, 24).result()
    assert answer["count"] == 62
    assert len(answer["rows"]) == 24
    assert {row[0][0][0] for row in answer["rows"][:2]} == {"zeta", "omega"}


def test_another_time_or_a_read_only_look_gets_no_rows(root, served):
    now = datetime.now(UTC)
    for options in (Options(root, read_only=True), Options(root, now=now), Options(root).looking_back(now)):
        assert ask_for_first_rows(options, 80, 24).result() is None


@pytest.mark.parametrize(
    "answer",
    [
        {"code": 0},
        {"title": [], "rows": [[[["short", 0]]]], "count": 1},
        {"title": [], "rows": [[[["uninked", "red"]]] * len(COLUMNS)], "count": 1},
        {"title": 7, "rows": [], "count": 1},
    ],
)
async def test_an_answer_of_another_shape_is_passed_over(fleet, operator, loading, answer):
    fleet.say("alpha")
    (answered := Future()).set_result(answer)
    async with loading(answered):
        assert "Agents" not in operator.screen
    await operator.see("alpha")


def test_a_real_monitor_sends_rows_without_textual_and_a_frozen_one_delays_nothing(root):
    fleet = CommandLineFleet(root)
    fleet.checkin("alpha", state="working")
    imports = Path(root.parent / "imports")
    try:
        with imports.open("w") as file:
            monitor = fleet.spawn("monitor", env={"PYTHONPROFILEIMPORTTIME": "1"}, stderr=file)
        fleet.monitors.append(monitor)
        wait_for(lambda: ask_for_first_rows(Options(root), 80, 24).result())
        assert "console.ui.first_rows" in imports.read_text()
        assert "textual" not in imports.read_text()
        with Terminal("-C", root) as terminal:
            terminal.see("alpha", "Help")
        monitor.send_signal(signal.SIGSTOP)
        with Terminal("-C", root) as terminal:
            terminal.see("alpha", "Help")
    finally:
        fleet.close()
