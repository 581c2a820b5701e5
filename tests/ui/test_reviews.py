"""Stalls and reviews on a small screen."""

from dataclasses import replace

from console.ui.bars import title_line
from console.ui.kit.lines import plain
from console.workspace.options import Options
from store.records.vocabulary import State
from tests.support.fleet import CommandLineFleet

COMMAND = "pytest tests/billing/test_invoices.py --no-header --quiet --exitfirst --showlocals"


def call(fleet, name, command, result):
    fleet.say(name, type="tool_call", tool="Bash", input=command, result=result, failed=True)


async def test_a_review_is_complete_at_80_by_24_and_follows_who_may_review(root, fleet, operator):
    commands = CommandLineFleet(root)
    commands.configure('[policy]\non_stall = "hold"')
    for name in ("a", "b", "c", "d", "coder"):
        fleet.say(name, type="progress", tokens=1200, cost=0.4)
        for number in range(7):
            call(fleet, name, f"grep -r table{number}", f"nothing in {number}")
            call(fleet, name, COMMAND, "no such table: invoices")
    fleet.task("TASK-1", "Bill by usage", "claimed", agent_id="coder")
    commands.ok("monitor", "--once")
    verdict = ("--verdict", "resume", "--root-cause", "no schema", "--condition", "instruction=Migrate first")
    commands.ok("review", "synthesis", "a", *verdict)

    await operator.open()
    await operator.select("coder")
    await operator.press("i")
    await operator.see(
        "It is going nowhere: 6 of 14 recent calls repeated a result",
        "7× Bash pytest tests/billing",
        "✕ no such table: invoices",
        "TASK-1 Bill by usage",
        "Bash grep -r table6 ✕ nothing in 6",
        "1,200 tokens, $0.40",
        "✓ resumed with “Migrate first”",
        "v gives your verdict · a picks a reviewer · U adds a model",
        "it has not offered to review",
    )
    fleet.say("a", reviewer=True)
    await operator.see("a assigns a")
    await operator.press("v")
    await operator.see("Cooldown", "Instruction")
    assert "Max risk" not in operator.screen


async def test_a_stall_shows_in_the_header_the_row_and_the_detail(fleet, operator):
    fleet.say("a-worker", type="tool_call", tool="Read", input="a.py", result="import os")
    for number in range(8):
        call(fleet, "coder", f"curl mirror{number}", "connection refused")
    await operator.open()
    await operator.see(
        "▲ 1 stalling", "╭─ coder · ", "8× various calls, such as Bash curl mirror7 ✕ connection refused"
    )
    assert "▲ stalling: 7 of 8 recent calls" in operator.row("coder")
    await operator.select("a-worker")
    await operator.see("no sign of trouble")


async def test_a_narrow_header_drops_the_counts_that_need_nobody(root, fleet, operator):
    fleet.say("coder")
    await operator.open()
    view_state = operator.app._console.view_state
    states = (State.SUSPENDED, State.STOPPED, State.PAUSED, State.IN_REVIEW, State.WAITING, State.WORKING)
    view_state.summary = replace(view_state.summary, states=dict.fromkeys(states, 1))
    header = plain(title_line(view_state, Options(root), 66))
    assert "1 waiting" in header
    assert "1 stopped" not in header


async def test_a_closed_review_does_not_call_a_later_fix_an_earlier_one(root, fleet, operator):
    commands = CommandLineFleet(root)
    commands.configure('[policy]\non_stall = "hold"')
    for name in ("a", "b"):
        for number in range(7):
            call(fleet, name, f"grep -r table{number}", f"nothing in {number}")
            call(fleet, name, COMMAND, "no such table: invoices")
    commands.ok("monitor", "--once")
    verdict = ("--verdict", "resume", "--root-cause", "no schema", "--condition", "instruction=Migrate first")
    for name in ("a", "b"):
        commands.ok("review", "synthesis", name, *verdict)

    await operator.open(size=(120, 50))
    await operator.press("2", "/", "REV-2", "enter")
    await operator.see("╭─ REV-2", "Before ")
    await operator.press("escape", "/", "REV-1", "enter")
    await operator.see("╭─ REV-1", "Seen before")
    assert "Before " not in operator.screen
