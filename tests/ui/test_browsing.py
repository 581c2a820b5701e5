import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from rich.cells import cell_len
from textual import events
from textual.geometry import Size

from store.files import layout
from tests.support.real_data import DATA, needs_real_data
from tests.ui.driver import MISSING_KEY, FileFleet, eventually


async def open_real(name, root, operator):
    shutil.copytree(DATA / "workspaces" / name, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    expected = json.loads((DATA / "workspaces" / f"{name}.expected.json").read_text())
    await operator.open(now=datetime.fromisoformat(expected["as_of"]))


@needs_real_data
async def test_the_first_screen_says_who_is_down_why_since_when_and_what_to_do(root, operator):
    await open_real("suspended-agent", root, operator)
    await operator.see_row("implementer-1", "suspended")
    await operator.see(MISSING_KEY, "1h24m ago", "set OPENAI_API_KEY", "TASK-001", "r Resume")


@needs_real_data
async def test_a_cause_that_the_log_does_not_show_is_not_guessed(root, operator):
    await open_real("crash-task-and-lock", root, operator)
    await operator.see_row("quality-1", "no known cause in the log")
    await operator.press("4")
    await operator.see_row("TASK-003", "TASK-002")


@needs_real_data
async def test_a_workspace_without_agents_points_at_its_unanswered_threads(root, operator):
    await open_real("open-questions", root, operator)
    await operator.see("10 unanswered threads · 5 opens Decisions")
    await operator.press("5", "enter", "G")
    await operator.see("THR-001", "<包含 Home/Settings | 不包含>")


async def test_an_empty_folder_says_how_to_begin_and_fills_by_itself(root, operator):
    await operator.open()
    await operator.see("not a workspace yet", "agent-console demo")
    assert not any(root.iterdir())
    FileFleet(root).suspend("alpha")
    await operator.see_row("alpha", "suspended")


async def test_filter_and_problems_only_narrow_the_list_and_escape_widens_it(fleet, operator):
    fleet.suspend("alpha")
    fleet.say("beta", tags=["database"])
    await operator.open()
    await operator.see_row("beta", "working")
    await operator.press("/", "DATAB", "enter")
    await operator.see("Agents 1 of 2 · /DATAB", "╭─ beta")
    await operator.press("!")
    await operator.see("Nothing matches DATAB", "Esc shows all 2")
    await operator.press("escape", "!")
    await operator.see("1 of 2 · problems only", "╭─ alpha")


async def test_a_tab_first_opens_on_its_top_row_and_then_keeps_its_selection(fleet, operator):
    fleet.task("TASK-2", "Tidy up")
    await operator.open()
    fleet.task("TASK-1", "Which region?", "needs_input")
    await operator.see("4 Tasks 1")
    await operator.press("4")
    await operator.see("╭─ TASK-1")
    await operator.press("j", "1", "4")
    await operator.see("╭─ TASK-2")


async def test_each_crash_has_its_own_log_and_the_incident_its_report(fleet, operator):
    fleet.suspend("alpha", log=f"loading the model\n{MISSING_KEY}")
    await operator.open()
    await operator.press("L", "down", "enter")
    await operator.see("alpha · crash at", "loading the model")
    await operator.press("escape", "i", "enter", "G")
    await operator.see("INC-1", "Recommended fixes", "agent-console resume alpha")


async def test_the_log_follows_what_the_agent_writes(fleet, operator):
    fleet.suspend("alpha")
    fleet.write(".agent-logs/alpha.log", "first line\n")
    await operator.open()
    await operator.press("l")
    await operator.see("first line", "following")
    with (fleet.root / ".agent-logs/alpha.log").open("a") as log:
        log.write("second line\n")
    await operator.see("second line")
    await operator.press("q")
    await operator.see_row("alpha", "alpha")


async def test_a_coding_agents_call_error_and_cost_are_in_its_detail(fleet, operator):
    fleet.say("coder", risk=0.2, coherence=0.9)
    fleet.say("coder", type="progress", doing="Bash pytest -q", tokens=12_345, cost=0.42, error="exit 7")
    await operator.open(size=(120, 36))
    await operator.see(
        "Tool call  Bash pytest -q", "12,345 tokens, $0.42", "exit 7", "max 0.60", "comfortable"
    )


async def test_bad_files_and_refused_lines_are_listed_as_warnings(fleet, operator):
    fleet.write("tasks/available/TASK-009.md", "no header here")
    fleet.say("alpha", risk=7)
    await operator.open()
    await operator.see("2 warnings")
    await operator.press("w")
    await operator.see("tasks/available/TASK-009.md", "risk is 7")
    await operator.press("escape")
    fleet.task("TASK-009", "Mended")
    await operator.see("1 warning:")


async def test_a_lost_database_leaves_the_last_known_state_marked_stale(fleet, operator):
    fleet.suspend("alpha")
    await operator.open()
    await operator.see_row("alpha", "suspended")
    with closing(sqlite3.connect(fleet.root / layout.DATABASE, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        fleet.suspend("beta")
        await operator.see("STALE", "last known state")
        assert "suspended" in operator.row("alpha")
    await operator.see_row("beta", "suspended")
    await operator.see_no("STALE")


async def test_copy_sends_the_detail_as_plain_text(fleet, operator):
    fleet.suspend("alpha")
    await operator.open()
    await operator.press("y")
    assert operator.app.clipboard.startswith("alpha · ■ suspended\n")
    assert MISSING_KEY in operator.app.clipboard


async def test_remapped_keys_work_and_show_in_the_footer_and_the_help(fleet, operator):
    fleet.write("agent-console.toml", 'theme = "light"\n[keys]\nresume = "f5"\n')
    fleet.suspend("alpha")
    await operator.open(hint="Press `F5` to resume")
    await operator.see("F5 Resume", "Press F5 to resume")
    await operator.press("r", "?")
    await operator.see("F5     Resume")
    await operator.press("escape", "f5")
    await operator.see("Resume alpha?")
    assert not operator.app.theme_styles.dark
    await operator.press("y")
    await operator.see_no("Press F5 to resume")


@pytest.mark.parametrize(
    ("config", "message"),
    [('[keys]\nresum = "f5"', "did you mean resume?"), ('theme = "pink"', '"dark" or "light"')],
)
async def test_a_bad_console_setting_ends_it_with_the_cause(fleet, operator, config, message):
    fleet.write("agent-console.toml", config)
    await operator.open()
    assert message in str(operator.app.refusal)


BRACKETS = "[/ [b + [/tmp/x] [ERROR]"


async def test_brackets_are_shown_literally_in_rows_titles_dialogs_and_messages(fleet, operator):
    fleet.task("TASK-001", BRACKETS, "needs_input", BRACKETS)
    fleet.say("alpha", type="progress", doing=BRACKETS)
    await operator.open(size=(120, 36), hint=BRACKETS)
    await operator.see_row("alpha", BRACKETS)
    await operator.press("/", BRACKETS, "enter")
    await operator.see(f"· /{BRACKETS}", f"› {BRACKETS}")
    await operator.press("4")
    await eventually(
        lambda: operator.screen.count(BRACKETS) == 4, "the hint, the row, its title and its text"
    )
    await operator.press("e", BRACKETS)
    await operator.see(f"Reply › {BRACKETS}")
    await operator.press("enter", "6")
    await operator.see(f"replied to TASK-001: {BRACKETS}")


@pytest.mark.parametrize("width", [79, 80, 81])
async def test_chinese_and_emoji_keep_the_columns_aligned(fleet, operator, width):
    titles = ["plain", "渲染" * 40, "x" + "渲染" * 40, "🚀 ship ❤️ 👨‍👩‍👧 " * 9]
    for number, title in enumerate(titles):
        fleet.task(f"TASK-00{number}", title, dependencies="[DEP-1]")
    await operator.open(size=(width, 24))
    await operator.press("4", "G")
    await operator.see("TASK-003 ·")
    rows = [operator.row(f"TASK-00{number}") for number in range(len(titles))]
    assert len({cell_len(row[: row.index("DEP-1")]) for row in rows}) == 1
    assert {cell_len(line) for line in operator.screen.splitlines()[2:-1]} == {width}


@pytest.mark.parametrize("size", [(40, 10), (12, 5)])
async def test_a_tiny_terminal_breaks_nothing(fleet, operator, size):
    fleet.suspend("alpha")
    await operator.open()
    operator.app.post_message(events.Resize(Size(*size), Size(*size)))
    for keys in ("r", "?", ":", "l", "L", "23456"):
        await operator.press(keys)
        await operator.press("escape")
    operator.app.post_message(events.Resize(Size(80, 24), Size(80, 24)))
    await operator.press("1")
    await operator.see_row("alpha", "suspended")


@pytest.mark.parametrize("zone", ["EAST-14", "WEST+12"])
async def test_dates_at_the_ends_of_the_calendar_break_nothing(fleet, operator, time_zone, zone):
    time_zone(zone)
    for number, date in enumerate(("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z")):
        header = f"id: THR-00{number}\ntopic: When?\nstatus: open\nstarted_at: {date}"
        fleet.write(f"decisions/threads/THR-00{number}.md", f"---\n{header}\n---\nbody {number}\n")
    await operator.open()
    await operator.press("5")
    await operator.see("body 0")
    await operator.press("j")
    await operator.see("body 1")
