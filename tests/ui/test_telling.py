"""What the console says stays true, and leads somewhere."""

from contextlib import closing
from datetime import timedelta

from console.ingest.ingest import Ingest
from console.transitions.overrides import take_models_answer
from console.ui.kit.lines import plain
from console.ui.kit.theme import SIXTEEN, Styles
from console.ui.tabs.agent_detail import crash_cells
from console.ui.tabs.parts import when
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from scripts.sample_fleet import NOW
from store.records.diagnosis import Diagnosis
from store.records.history import Crash
from store.records.vocabulary import Category

CROWD = ("alpha", "beta", "gamma", "delta", "omega")
SUPERVISED = '[agents.worker]\ncommand = "true"\n'


async def test_what_an_agent_blocks_shows_beside_a_long_name(fleet, operator):
    name = "implementer-of-billing-1"
    fleet.suspend(name)
    fleet.task("TASK-001", "Build it", role="builder")
    await operator.open()
    await operator.see("BLOCKS", "TASK-001 Build it")
    assert operator.row(name).rstrip(" │").endswith(" 1")


def test_the_first_minute_is_told_by_the_clock(time_zone):
    time_zone("UTC")
    assert plain(when(NOW, NOW + timedelta(seconds=7))) == "03:42:10 UTC"
    assert plain(when(NOW, NOW + timedelta(seconds=60))) == "1m ago, at 03:42:10 UTC"


def test_a_cause_that_only_repeats_the_exit_is_told_once():
    killed = "killed by SIGKILL"
    crash = Crash("key", "alpha", NOW, killed, Diagnosis(Category.UNKNOWN, killed), "")
    assert [plain(cell) for cell in crash_cells(crash)] == [killed, ""]


async def test_waves_are_announced_and_a_halt_is_told_until_the_next_attempt(fleet, operator):
    fleet.write("agent-console.toml", 'resume_command = "test -f fixed"')
    for name in CROWD:
        fleet.suspend(name)
    await operator.open()
    await operator.see("5 agents, one cause")
    await operator.press("*", "r")
    await operator.see("All have one cause: OPENAI_API_KEY is not set", "One goes first")
    await operator.press("y")
    await operator.see("✕ Resume halted: 0 of 5 done, 1 failed, 4 not tried.", "* marks them")
    fleet.write("fixed", "")
    await operator.press("*", "r", "y")
    await operator.see("1 resuming", "4 agents, one cause")
    assert "halted" not in operator.screen
    assert "marks them" not in operator.screen


async def test_old_news_goes_when_new_trouble_comes(fleet, operator):
    fleet.say("alpha")
    await operator.open()
    await operator.see_row("alpha", "working")
    await operator.press("r")
    await operator.see("alpha is working")
    fleet.suspend("beta")
    await operator.see_row("beta", "suspended")
    assert "alpha is working" not in operator.screen


async def test_a_yes_typed_after_a_refused_action_neither_copies_nor_hides_the_reason(fleet, operator):
    fleet.say("alpha")
    await operator.open()
    await operator.see_row("alpha", "working")
    await operator.press("r", "y")
    await operator.see("there is nothing to resume")
    assert operator.app.clipboard == ""
    await operator.press("y")
    await operator.see("clipboard")


async def test_an_action_in_the_wrong_place_names_the_right_one(fleet, operator):
    fleet.write("decisions/threads/THR-001.md", "---\nid: THR-001\ntopic: Which?\nstatus: open\n---\n")
    await operator.open()
    await operator.press("e")
    await operator.see("none is selected; 4 lists them")
    await operator.press("5")
    await operator.see_row("THR-001", "unanswered")
    await operator.press("e")
    await operator.see("Reply to THR-001")


async def test_a_missing_monitor_is_the_first_key_offered(fleet, operator):
    fleet.write("agent-console.toml", SUPERVISED)
    await operator.open()
    await operator.see("M starts it")
    assert operator.footer.startswith(" M Start monitor")


async def test_a_read_only_console_does_not_offer_to_start_the_monitor(fleet, operator):
    fleet.write("agent-console.toml", SUPERVISED)
    await operator.open(read_only=True)
    await operator.see("The monitor is not running")
    assert "M starts it" not in operator.screen
    assert "Start monitor" not in operator.footer


async def test_the_theme_key_says_why_it_does_nothing_in_sixteen_colours(fleet, operator):
    await operator.open()
    operator.app.theme_styles = Styles(fallback=SIXTEEN)
    await operator.press("T")
    await operator.see("themes need a TERM with 256 colours")


async def test_the_banner_marks_a_cause_that_a_model_gave(fleet, operator):
    line = "Error: the widget is sulking"
    for name in ("alpha", "beta"):
        fleet.suspend(name, line)
    with closing(Workspace(Options(fleet.root))) as workspace:
        Ingest(workspace).everything()
        with workspace.store.write() as tx:
            for incident_id in ("INC-1", "INC-2"):
                take_models_answer(tx, incident_id, Diagnosis(Category.CONFIG, "it wants oil", line))
    await operator.open()
    await operator.see("2 agents, one cause: (model) it wants oil")
