import threading
from datetime import UTC, datetime, timedelta

from console.fleet.search.searching import TextSearch
from console.workspace.last_look import last_look, note_look
from console.workspace.options import Options
from tests.ui.driver import eventually


async def test_one_line_tells_what_was_missed_and_one_key_writes_the_handover(root, fleet, operator):
    left_at = datetime.now(UTC) - timedelta(hours=20)
    note_look(Options(root), left_at)
    fleet.suspend("impl-1")
    fleet.task("TASK-9", "Choose [one] *now*", "needs_input")
    await operator.open()
    await operator.see("Since you last looked, 20h", "1 outage (1 not over)")
    await operator.press("H")
    await operator.see("Handover · since you last looked", "Still open", "Choose [one] *now*")
    await operator.press("y")
    await operator.see("to the clipboard")
    assert operator.app.clipboard.startswith("# Handover: fleet\n")
    assert "OPENAI_API_KEY" in operator.app.clipboard
    await operator.press("right")
    await operator.see("Handover · the last 12h")
    await operator.leave()
    assert last_look(Options(root)) > left_at + timedelta(hours=19)


async def test_a_read_only_console_notes_no_look(root, fleet, operator):
    fleet.suspend("impl-1")
    await operator.open(read_only=True)
    await operator.leave()
    assert last_look(Options(root)) is None


async def test_a_hit_opens_at_its_line_far_from_the_end(fleet, operator):
    lines = [f"line {number}" for number in range(200_000)]
    lines[1000] = "the [bold]Needle[/bold] is here"
    fleet.write(".agent-logs/impl-1.log", "\n".join(lines))
    await operator.open()
    await operator.press("f", "needle", "enter")
    await operator.see("1 hit", "impl-1", "[bold]Needle[/bold]", "Esc Close")
    await operator.press("enter")
    await operator.see("around the hit", "line 999", "Needle", "line 1001")
    await operator.press("escape", "escape")
    await operator.see("1 hit")
    fleet.write(".agent-logs/impl-1.log", "rotated\n")
    await operator.press("enter")
    await operator.see("rotated or rewritten since")


async def test_a_long_search_shows_its_progress_and_stops_at_escape(fleet, operator, monkeypatch):
    fleet.write(".agent-logs/impl-1.log", "needle\n" + "hay\n" * 300_000 + "needle\n")
    may_go_on, has_ended, steps = threading.Event(), threading.Event(), TextSearch.steps

    def held_after_a_step(searching):
        try:
            for hits in steps(searching):
                yield hits
                may_go_on.wait(30)
        finally:
            has_ended.set()

    monkeypatch.setattr(TextSearch, "steps", held_after_a_step)
    await operator.open()
    await operator.press("f", "needle", "enter")
    await operator.see("1 hit · searched 11%", "Esc Stop")
    await operator.press("escape")
    may_go_on.set()
    await eventually(has_ended.is_set)
    await operator.see("Stopped at 11%", "1 hit", "Esc Close")
