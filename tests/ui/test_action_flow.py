import asyncio
import threading

import pytest
from textual import events

from console.ui import console
from console.ui.live import LiveView
from store.files import layout
from tests.support.fleet import CommandLineFleet
from tests.ui.driver import eventually

DISK_FULL = "OSError: [Errno 28] No space left on device"


async def test_a_resume_asks_once_and_is_verified_by_a_sign_of_life(fleet, operator):
    fleet.write("agent-console.toml", 'resume_command = "touch resumed-{agent}"')
    fleet.suspend("alpha")
    await operator.open()
    await operator.press("r")
    await operator.see("Resume alpha?", "Runs touch resumed-alpha")
    await operator.press("n")
    await operator.see_no("Resume alpha?")
    assert "suspended" in operator.row("alpha")
    await operator.press("r", "y")
    await operator.see_row("alpha", "resuming")
    assert (fleet.root / "resumed-alpha").exists()
    fleet.show_life("alpha")
    await operator.see("✓ alpha is back, verified; INC-1 is closed")


async def test_a_resume_that_fails_says_why_until_it_is_dismissed(fleet, operator):
    fleet.write("agent-console.toml", """resume_command = "sh -c 'echo no such queue >&2; exit 3'" """)
    fleet.suspend("alpha")
    await operator.open()
    await operator.press("r", "enter")
    await operator.see("✕ alpha is not resumed", "Setback")
    await operator.press("2")
    await operator.see("No reviews", "no such queue")
    await operator.press("escape")
    await operator.see_no("is not resumed")


async def test_resume_follows_the_agent_when_rows_move(fleet, operator):
    fleet.suspend("beta")
    await operator.open()
    await operator.select("beta")
    fleet.suspend("alpha", minutes_ago=60)
    await operator.see_row("alpha", "suspended")
    assert operator.screen.index("│ alpha") < operator.screen.index("│ beta")
    await operator.press("r", "y")
    await operator.see_row("beta", "resuming")
    assert "suspended" in operator.row("alpha")


async def test_an_action_is_refused_when_its_target_goes_while_the_dialog_is_open(fleet, operator):
    for name in ("alpha", "beta"):
        fleet.say(name, minutes_ago=10, risk=0.58, coherence=0.8)
    await operator.open()
    await operator.select("beta")
    await operator.press("r")
    await operator.see("Resume beta?")
    fleet.say("beta", type="progress", finished=True)
    await operator.see("Agents 1 ─")
    await operator.press("y")
    await operator.see("there is no agent beta")
    assert "stuck" in operator.row("alpha")


async def test_one_key_marks_all_that_fail_for_one_cause(fleet, operator):
    fleet.suspend("odd", DISK_FULL, minutes_ago=60)
    for name in ("alpha", "beta", "gamma"):
        fleet.suspend(name)
    await operator.open()
    await operator.see("3 agents, one cause: OPENAI_API_KEY is not set")
    await operator.press("*", "r")
    await operator.see("Resume 3 agents?", "alpha, beta, gamma")
    await operator.press("y")
    await operator.see("3 resuming")
    await operator.press("q")
    await operator.see("Quit now?", "is under way")
    await operator.press("n")
    for name in ("alpha", "beta", "gamma"):
        fleet.show_life(name)
    await operator.see("✓ Resume: 3 of 3 done")
    assert "suspended" in operator.row("odd")
    assert "marked" not in operator.screen


async def test_marked_rows_that_an_action_does_not_fit_are_left_out_openly(fleet, operator):
    fleet.suspend("alpha")
    fleet.say("beta")
    await operator.open()
    await operator.see_row("beta", "working")
    await operator.press("space", "space", "r")
    await operator.see("2 marked", "Resume alpha?", "Left out")


async def test_an_unavailable_key_says_why(fleet, operator):
    fleet.say("alpha")
    await operator.open()
    await operator.see_row("alpha", "working")
    assert "Resume" not in operator.footer
    await operator.press("r")
    await operator.see("alpha is working; there is nothing to resume")


async def test_a_read_only_console_offers_no_action(fleet, operator):
    fleet.suspend("alpha")
    await operator.open(read_only=True)
    await operator.see("read-only", "suspended")
    assert "Resume" not in operator.footer
    await operator.press("r")
    await operator.see("run it without --read-only")
    assert not (fleet.root / ".agent-console").exists()


async def test_an_incident_is_acknowledged_from_the_palette_and_closed(fleet, operator):
    fleet.suspend("alpha")
    await operator.open()
    await operator.press("i", ":", "ackn", "enter", "y")
    await operator.see_row("INC-1", "acknowledged")
    await operator.press("c", "y")
    await operator.see_row("INC-1", "closed")


async def test_a_reply_makes_a_task_available(fleet, operator):
    fleet.task("TASK-001", "Which database?", "needs_input")
    await operator.open()
    await operator.press("4", "e", "enter")
    await operator.see("Write your decision")
    await operator.press("use SQLite, 谢谢", "enter")
    await operator.see_row("TASK-001", "available")
    assert "use SQLite, 谢谢" in (fleet.root / "tasks/available/TASK-001.md").read_text()


async def open_with_an_unsafe_agent(fleet, operator):
    fleet.say("planner", minutes_ago=10, risk=0.65, coherence=0.35)
    fleet.say("careful", risk=0.1, coherence=0.9, reviewer=True)
    fleet.say("hasty", risk=0.4, coherence=0.9, reviewer=True)
    fleet.say("mute", risk=0.1, coherence=0.9)
    await operator.open(size=(120, 36))
    await operator.see_row("planner", "stuck")
    await operator.select("planner")


async def test_the_picker_ranks_reviewers_and_the_transcript_arrives_live(fleet, operator):
    await open_with_an_unsafe_agent(fleet, operator)
    await operator.press("a")
    await operator.see("Who reviews planner?", "HEALTH  RECORD  EXPERT  FRESH", "cannot review itself")
    picker = operator.screen.partition("REVIEWER")[2]
    assert picker.index("careful") < picker.index("hasty") < picker.index("operator") < picker.index("mute")
    await operator.press("mute", "enter")
    await operator.see("Not eligible: it has not offered to review")
    await operator.press("ctrl+u", "down", "enter")
    await operator.see("hasty now reviews planner in REV-1", "i Review")
    await operator.press("i")
    fleet.say("planner", type="move", session_id="REV-1", phase="thesis", root_cause="two specs disagree")
    await operator.see("planner · account (thesis)", "two specs disagree", "(antithesis), from hasty")
    fleet.say("hasty", type="move", session_id="REV-1", phase="antithesis", concerns=["it rewrote the plan"])
    await operator.see("hasty · challenge (antithesis)", "it rewrote the plan")


async def test_the_verdict_form_keeps_what_was_typed_until_it_is_right(fleet, operator):
    await open_with_an_unsafe_agent(fleet, operator)
    await operator.press("a", "operator", "enter")
    await operator.see_row("planner", "in review")
    await operator.press("v", "tab", "a stale plan", "enter")
    await operator.see("needs a root cause and at least one condition")
    await operator.press("tab", "tab", "0.9", "enter")
    await operator.see("max_risk must be at most 0.6", "a stale plan")
    await operator.press("backspace", "5", "enter")
    await operator.see("REV-1 is resolved", "Probation", "max_risk 0.5")
    await eventually(lambda: fleet.directive("planner")["conditions"].get("max_risk") == 0.5)


async def test_resuming_an_unsafe_agent_asks_for_a_reason_and_records_it(fleet, operator):
    await open_with_an_unsafe_agent(fleet, operator)
    await operator.press("r", "enter")
    await operator.see("Give a reason")
    await operator.press("only a slow build", "enter", "6")
    await operator.see("resumed, having been stuck", "only a slow build")


async def test_keys_typed_while_it_loads_are_kept_but_confirm_nothing(fleet, operator, monkeypatch):
    fleet.suspend("alpha")
    typed = threading.Event()
    monkeypatch.setattr(console, "LiveView", lambda options: typed.wait() and LiveView(options))
    opening = asyncio.create_task(operator.open())
    await eventually(lambda: operator.app and "Reading the workspace" in operator.screen)
    await operator.press("3", "r", "y", "enter")
    typed.set()
    await opening
    await operator.see("Incidents 1 ─", "Resume alpha?", "1 suspended")


async def test_keys_typed_while_a_dialog_is_prepared_arrive_in_order(fleet, operator):
    fleet.suspend("alpha")
    await operator.open()
    await operator.press("L", "escape", "4", "y")
    await eventually(lambda: operator.app.clipboard.startswith("TASK-901"), "the task to be copied")


@pytest.fixture
def supervised(root):
    """A real monitor, whose agent is suspended until the file `key` exists."""
    fleet = CommandLineFleet(root)
    fleet.write(
        "worker.sh", "test -e key || { echo 'Error: API_KEY is not set' >&2; exit 1; }; exec sleep 120"
    )
    policy = '[policy]\ncrash_limit = 2\nstable_after = "500ms"\n'
    fleet.configure(f'{policy}[agents.alpha]\ncommand = "sh worker.sh"\n')
    try:
        fleet.start_monitor()
        fleet.wait_state("alpha", "suspended")
        yield fleet
    finally:
        fleet.close()


async def test_a_supervised_agent_is_restarted_by_the_monitor_and_verified(supervised, operator):
    await operator.open()
    await operator.see_row("alpha", "API_KEY is not set")
    supervised.write("key", "")
    await operator.press("r")
    await operator.see("Resume alpha?", "The monitor restarts it")
    await operator.press("y")
    await operator.see("✓ alpha is back, verified")
    assert supervised.states() == {"alpha": "working"}


async def test_a_monitor_log_that_cannot_be_opened_is_a_message(fleet, operator):
    fleet.write(layout.CONFIG, '[agents.worker]\ncommand = "true"\n')
    (fleet.root / layout.MONITOR_LOG).mkdir(parents=True)
    await operator.open()
    await operator.press("M", "y")
    await operator.see("✕ ")
    # The length of the temporary folder's path decides where the line breaks.
    await eventually(lambda: "monitor.log" in "".join(operator.screen.split()), lambda: operator.screen)
    await operator.press("?")
    await operator.see("In a log")


@pytest.mark.parametrize(
    ("method", "keys"),
    [("effect", "ry"), ("perform", "ry"), ("log_of", "l"), ("agent_history", "L"), ("incident_detail", "3")],
)
async def test_a_bug_in_a_worker_is_a_message_and_the_console_goes_on(
    fleet, operator, monkeypatch, method, keys
):
    def broken(*arguments):
        raise KeyError("bug")

    monkeypatch.setattr(LiveView, method, broken)
    fleet.suspend("alpha")
    await operator.open(size=(120, 36))
    await operator.press(keys)
    await operator.see("KeyError: 'bug'")
    await operator.press("?")
    await operator.see("In a log")


async def test_a_stalled_disk_delays_the_dialog_but_not_the_screen(fleet, operator, monkeypatch):
    disk, effect = threading.Event(), LiveView.effect
    monkeypatch.setattr(LiveView, "effect", lambda *arguments: disk.wait(30) and effect(*arguments))
    fleet.suspend("beta")
    await operator.open()
    typing = asyncio.create_task(operator.press("r", "y"))
    fleet.suspend("alpha", minutes_ago=60)
    await operator.see_row("alpha", "suspended")
    assert not typing.done()
    disk.set()
    await typing
    await operator.see_row("beta", "resuming")


async def test_a_refusal_of_several_targets_at_once_has_no_tally(fleet, operator, monkeypatch):
    monkeypatch.setenv("AGENT_CONSOLE_AGENT", "intruder")
    for name in ("alpha", "beta"):
        fleet.suspend(name)
    await operator.open()
    await operator.press("*", "r", "y")
    await operator.see("✕ agents may not do this")


async def test_a_reply_may_have_several_lines_and_is_offered_again_if_refused(fleet, operator, monkeypatch):
    fleet.task("TASK-001", "Which database?", "needs_input")
    monkeypatch.setenv("AGENT_CONSOLE_AGENT", "intruder")
    await operator.open()
    await operator.press("4", "e", "use SQLite", "ctrl+j")
    operator.app.post_message(events.Paste("with\x1b WAL\r\non"))
    await operator.press("up", "end", ",", "enter")
    await operator.see("agents may not do this")
    monkeypatch.delenv("AGENT_CONSOLE_AGENT")
    await operator.press("e", "!", "enter")
    await operator.see_row("TASK-001", "available")
    assert "use SQLite\nwith WAL,\non!" in (fleet.root / "tasks/available/TASK-001.md").read_text()


async def test_a_field_edits_like_a_shell_line(fleet, operator):
    await open_with_an_unsafe_agent(fleet, operator)
    await operator.press("r", "set the key", "ctrl+w", "home")
    operator.app.post_message(events.Paste("re\x1b"))
    await operator.press("end", "backspace", "m")
    await operator.see("Reason › reset them ")
