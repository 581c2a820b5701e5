"""The Timeline tab, and its cursor."""

from datetime import UTC, datetime

import pytest

from console.ui.kit.theme import COLOURLESS, Styles
from scripts.sample_night import MORNING, make_sample_night


@pytest.fixture
async def morning(root, operator, time_zone):
    time_zone("UTC")
    make_sample_night(root)
    await operator.open(now=MORNING)
    await operator.press("7")
    await operator.see("100%", "Spend by hour")
    await operator.settle()


async def test_the_cursor_takes_every_tab_back_and_refuses_actions(morning, operator):
    await operator.press("left")
    await operator.see("REPLAY", "07:30:00")
    await operator.press("j", "<")
    await operator.see("At 02:54:10, implementer-1 ↑ resuming")
    await operator.press("left")
    await operator.see("At 02:45:00, implementer-1 ■ suspended")
    await operator.press("1")
    await operator.see("╭─ implementer-1 · ■ suspended", "rejected the API key")
    await operator.settle()
    assert "silent" not in operator.screen
    await operator.press("r")
    await operator.see("this is the past")
    await operator.press("right")
    await operator.see_row("implementer-1", "working")
    await operator.press(*["right"] * 19)
    await operator.see_no("REPLAY")
    assert "migrator" not in operator.screen


async def test_an_arrow_on_another_tab_does_not_leave_the_present(morning, operator):
    await operator.press("1", "left", "7")
    await operator.settle()
    assert operator.app._console._timeline.frame.cursor is None


async def test_a_typed_time_is_checked_and_the_cursor_stops_where_history_begins(morning, operator):
    for typed, refusal in (
        ("soon", "is not a time"),
        ("2d", "history begins later"),
        ("2999-01-01", "future"),
    ):
        await operator.press("@", typed, "enter")
        await operator.see(refusal)
        await operator.press("escape")
    await operator.press("@", "20:50", "enter")
    await operator.see("REPLAY", "20:50:00")
    await operator.press("left", "left", "left")
    await operator.see("history begins here", "2026-03-13 20:42:10")


async def test_zooming_in_keeps_the_cursor_in_sight(morning, operator):
    await operator.press("@", "01:30", "enter", "z", "z")
    await operator.see("2m a cell", " 01:30 ", "■■■■■■■■■■")
    assert " now " not in operator.screen
    await operator.press("escape", "Z", "Z", "Z", "Z", "Z")
    await operator.see("Spend by 4h", " now ")


async def test_a_lane_is_told_in_words_and_can_be_filtered(morning, operator):
    await operator.press("/migr", "enter")
    await operator.see("1 of 10", "migrator is not in the fleet")
    await operator.press("enter")
    await operator.see("its lane in words", "opened REV-1", "in review 42m")


async def test_it_reads_in_plain_ascii_and_at_any_size(morning, operator):
    operator.app.theme_styles = Styles(fallback=COLOURLESS, ascii_only=True)
    operator.app.layout.repaint()
    await operator.see("= working  - idle  : waiting  # down  x crash  % review  v action")
    assert "?" not in "".join(operator.screen.splitlines()[:-1])
    await operator.press("left")
    for size in ((20, 5), (40, 12), (60, 18), (300, 80)):
        operator.app.layout.size = type(operator.app.layout.size)(*size)
        await operator.press("j")
        await operator.settle()
        assert operator.app._exception is None


async def test_the_present_is_followed_and_an_alarm_is_not_hidden_by_the_past(fleet, operator):
    fleet.say("calm", state="working")
    await operator.open()
    await operator.see_row("calm", "working")
    before = datetime.now(UTC)
    await operator.press("7")
    await operator.see("history begins at", "● calm")
    await operator.press("@", before.isoformat(), "enter")
    await operator.see("REPLAY")
    fleet.suspend("builder-1")
    await operator.see("now 1 needs you", "builder-1")
    assert "1 suspended" not in operator.screen
    await operator.press("escape")
    await operator.see("1 suspended", "■ builder-1")
