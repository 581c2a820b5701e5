"""Supervised coding agents, replayed from their recorded streams, whose process lives on."""

import pytest

from tests.coding_agents.driver import recorded
from tests.monitor.agents import agent
from tests.support.waiting import wait_for


def replay(fleet, lines):
    fleet.write("stream", "".join(f"{line}\n" for line in lines))
    fleet.configure(agent("a", "['sh', '-c', 'cat stream; exec sleep 600']"))
    fleet.start_monitor()


@pytest.mark.parametrize(
    ("program", "message"), [("claude", "Invalid API key"), ("codex", "401 Unauthorized")]
)
def test_a_fatal_error_needs_attention_and_gives_its_message(fleet, program, message):
    replay(fleet, recorded(f"{program}-refused-stream"))
    shown = fleet.wait_state("a", "waiting")
    assert shown["needs_attention"]
    assert message in shown["diagnosis"]["evidence"]
    assert "{" not in shown["diagnosis"]["evidence"]


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_the_review_of_a_loop_names_the_call_and_its_result(fleet, program):
    replay(fleet, [line for line in recorded(f"{program}-normal-stream") if "missing.txt" in line] * 5)
    (review,) = wait_for(lambda: fleet.list("reviews"), "a review")
    assert "Bash cat missing.txt → " in review["evidence"]
    assert "No such file or directory" in review["evidence"]
