"""A review can be judged from `review show`, and from the reviewer's brief."""

import pytest

from store.files import layout
from tests.support.fleet import T0, at

LOOP = {
    "type": "tool_call",
    "tool": "Bash",
    "input": "cat missing.txt",
    "result": "No such file",
    "failed": True,
}
SAYS = '{"type": "item.completed", "item": {"type": "agent_message", "text": "Let me look again."}}\n'
CALLS = '{"type": "item.started", "item": {"type": "command_execution", "command": "ls"}}\n'
FACTS = (
    "It loops: the same call",
    "5 times: Bash cat missing.txt → No such file (failed)",
    "TASK-001 Do the work",
    "1,200 tokens, $0.40",
)


def loop(fleet, name="coder", minutes=0, call=LOOP):
    for _ in range(5):
        fleet.mail(name, call, minutes)
    fleet.once(minutes + 0.1)


def resume(fleet, review, minutes, *conditions):
    flags = [word for condition in conditions for word in ("--condition", condition)]
    verdict = ("--verdict", "resume", "--root-cause", "a file is missing")
    return fleet.ok("review", "synthesis", review, *verdict, *flags, now=at(minutes))


def show(fleet, review="REV-1", minutes=1):
    return fleet.ok("review", "show", review, now=at(minutes)).out


@pytest.fixture
def looping(fleet):
    fleet.task(1, "claimed")
    fleet.lock(1, "coder", T0)
    fleet.mail("coder", {"type": "progress", "tokens": 1200, "cost": 0.4}, 0)
    loop(fleet)
    return fleet


def test_the_operator_and_the_agents_get_the_same_facts_and_they_outlast_the_verdict(looping):
    texts = [show(looping), looping.directive("coder")["review"]["brief"]]
    resume(looping, "REV-1", 2, "instruction=Create it")
    for text in (*texts, show(looping, minutes=3)):
        for fact in FACTS:
            assert fact in text
    shown = looping.list("review", "show", "REV-1", now=at(3))
    assert shown["repeated"] == [
        {"call": "Bash cat missing.txt", "result": "No such file", "failed": True, "times": 5}
    ]


def test_the_fix_for_the_same_loop_comes_first_and_one_that_did_not_last_says_so(looping):
    resume(looping, "REV-1", 1, "instruction=Create it")
    loop(looping, "other", 2, LOOP | {"input": "make"})
    resume(looping, "REV-2", 3, "cooldown=1m")
    loop(looping, "third", 4, LOOP | {"input": "ls"})
    looping.ok("resume", "third", "--force", "--reason", "mounted the disk", "--no-wait", now=at(5))
    loop(looping, minutes=6)
    first, second, third = show(looping, "REV-4", 7).partition("Seen before")[2].splitlines()[:3]
    assert "did not last; resumed with “Create it”; cause: a file is missing (REV-1 on coder)" in first
    assert "mounted the disk" in second
    assert "resumed with cooldown 1m" in third


@pytest.mark.parametrize(
    ("figures", "offered"),
    [
        ({}, "cooldown instruction"),
        ({"risk": 0.7}, "max_risk cooldown probation instruction"),
        ({"risk": 0.7, "coherence": 0.5}, "max_risk min_coherence cooldown probation instruction"),
    ],
)
def test_conditions_are_offered_only_on_figures_that_the_agent_reports(fleet, figures, offered):
    fleet.checkin("quality", 0, reviewer=True, state="idle")
    fleet.checkin("coder", 0, **figures)
    loop(fleet)
    fleet.once(3)
    conditions = fleet.directive("quality")["review"]["brief"].partition("fit this agent\n")[2]
    assert [line[2:].partition(":")[0] for line in conditions.splitlines()] == offered.split()
    [drafted] = fleet.list("review", "show", "REV-1", now=at(3))["messages"]
    assert len(drafted["conditions"]) == len(figures)


def test_a_limit_on_a_figure_that_never_comes_is_pointed_out(fleet):
    fleet.checkin("script", 0)
    fleet.once(31)
    assert fleet.list("reviews", now=at(31))[0]["evidence"] == "silent for 31m"
    assert "max_risk may limit nothing" in resume(fleet, "REV-1", 32, "max_risk=0.5").out


def test_with_nobody_eligible_each_obstacle_and_the_next_step_are_told_until_someone_is(fleet):
    fleet.checkin("quality", 0, reviewer=True, state="idle")
    fleet.checkin("rash", 0, reviewer=True, state="idle", risk=0.9)
    fleet.checkin("bystander", 0, state="idle")
    loop(fleet, "first")
    loop(fleet, "second")
    refusal = fleet.run("assign-reviewer", "second", now=at(1)).err
    for text in (show(fleet, "REV-2"), refusal):
        assert "quality: it is busy with REV-1" in text
        assert "rash: it reports unsafe figures" in text
        assert "bystander, first: it has not offered to review" in text
        assert "assign-reviewer REV-2 quality --force --reason TEXT" in text
        assert "agent-console use-model claude" in text

    fleet.configure('[agents.auditor]\nreview_command = "true"')
    assert "agent-console assign-reviewer REV-2 auditor" in show(fleet, "REV-2")
    for command in (("review", "show", "REV-2"), ("status",), ("reviews",), ("show", "second")):
        assert "no reviewer is eligible" not in fleet.run(*command, now=at(1)).out


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("→ step 1\nconnecting with DB_PASSWORD=hunter2hunter2\n", "connecting with DB_PASSWORD="),
        (SAYS + CALLS, "Let me look again."),
    ],
)
def test_last_words_come_from_the_log_masked(fleet, log, words):
    fleet.mail("coder", LOOP if log.startswith("{") else {"type": "checkin"}, 0)
    fleet.checkin("coder", 0, risk=0.9)
    fleet.once(6)
    fleet.write(f"{layout.OBSERVED_LOGS}/coder.log", log)
    shown = fleet.list("review", "show", "REV-1", now=at(7))["last_words"]
    assert shown.startswith(words)
    assert "hunter2" not in shown


def test_an_operator_who_reviews_is_not_told_to_wait(looping):
    looping.ok("assign-reviewer", "coder", "operator", now=at(1))
    shown = looping.ok("show", "coder", now=at(1)).out
    assert "You are its reviewer: give the verdict" in shown
    assert "No such file → you" in shown
    assert "review synthesis REV-1 --verdict resume" in show(looping)
