"""The console on a past moment."""

import pytest

from tests.store.make_fixture import live_a_little
from tests.support.fleet import CommandLineFleet, at


@pytest.fixture
def lived(root, time_zone):
    time_zone("UTC")
    fleet = CommandLineFleet(root)
    fleet.checkin("early-bird", -60, state="working")
    fleet.task(7, title="As first written", body="The first text.")
    fleet.once(-60)
    fleet.checkin("early-bird", -40, state="idle")
    fleet.once(-40)
    fleet.task(7, "done", title="As it ended", body="The last text.")
    (root / "tasks/available/TASK-007.md").unlink()
    live_a_little(fleet)
    return fleet


async def test_every_tab_shows_the_moment_and_escape_returns(lived, operator):
    await operator.open(now=at(10), at=at(-50), read_only=True)
    needy = sum(agent["needs_attention"] for agent in lived.agents(now=at(10)).values())
    await operator.see("REPLAY", "2026-03-01 11:10:00 UTC", f"now {needy} need you")
    await operator.see_row("early-bird", "working")
    assert "builder-1" not in operator.screen
    await operator.press("4")
    await operator.see("As first written", "The first text.")
    await operator.press("3")
    assert "INC-1" not in operator.screen
    await operator.press("6")
    assert "registered" in operator.screen
    assert "suspended" not in operator.screen
    await operator.press("1", "p")
    await operator.see("screens are not kept")

    await operator.press("escape", "escape")
    await operator.see_no("REPLAY")
    await operator.see_row("builder-1", "suspended")
    await operator.press("6")
    await operator.see("suspended")
    await operator.press("4")
    await operator.see("As it ended")
    assert "As first written" not in operator.screen


async def test_a_time_before_history_is_refused(lived, operator):
    await operator.open(at=at(-61), read_only=True)
    assert "history begins later" in str(operator.app.refusal)
