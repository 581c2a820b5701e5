import pytest

from tests.support.fleet import at

THESIS = ("thesis", "REV-1", "--agent", "stuck", "--root-cause", "计划太大")
ANTITHESIS = ("antithesis", "REV-1", "--agent", "best", "--reasoning", "It would do so again.")
RESUME = ("--verdict", "resume", "--root-cause", "计划太大", "--condition", "max_risk=0.5")


def move(fleet, minutes, *arguments):
    return fleet.run("review", *arguments, now=at(minutes))


def argued(fleet):
    assert [move(fleet, 7, *step).code for step in (THESIS, ANTITHESIS)] == [0, 0]
    return fleet


def actions(fleet, minutes):
    return [(decision["action"], decision["reviewer_id"]) for decision in fleet.once(minutes)]


def test_an_unsafe_stuck_agent_is_held_and_given_the_best_reviewer(in_review):
    assert in_review.opening == [
        {
            "agent_id": "stuck",
            "action": "dialectic_triggered",
            "reason": "critical_margin_timeout",
            "reviewer_id": "best",
            "session_id": "REV-1",
        }
    ]
    line = "[STUCK_AGENT_RECOVERY] Triggered dialectic for unsafe stuck agent stuck... "
    line += "(reviewer: best..., session: REV-1...)"
    assert line in in_review.monitor_log()
    (note,) = in_review.list("notes", "unsafe-recovery")
    assert (
        note["summary"]
        == "Triggered dialectic for stuck agent stuck... (Reason: critical_margin_timeout, Reviewer: best...)"
    )
    assert note["tags"] == ["dialectic-trigger", "stuck-agent", "unsafe-recovery"]
    assert in_review.run("checkin", "--agent", "stuck", now=at(7)).code == 3
    agent = in_review.agent("stuck", now=at(7))
    assert (agent["state"], agent["hold"]) == ("in_review", "not enforced: told by directive only")


def test_a_safe_stuck_agent_is_resumed_twice_and_then_reviewed(fleet):
    fleet.ok("checkin", "--agent", "a", "--coherence", "0.43", "--risk", "0.30", now=at(0))
    assert fleet.once(5) == []
    before = fleet.directive("a")
    assert actions(fleet, 6) == [("auto_resumed", None)]
    assert (fleet.directive("a")["action"], fleet.directive("a")["seq"] > before["seq"]) == ("proceed", True)
    assert [actions(fleet, minutes) for minutes in (7, 12, 18)] == [
        [],
        [("auto_resumed", None)],
        [("dialectic_triggered", None)],
    ]
    assert fleet.states(now=at(18)) == {"a": "escalated"}


def test_a_hundred_passes_make_one_review_and_one_note(fleet):
    fleet.checkin("0b5d2c1e-1111-2222-3333-444455556666", 0, coherence=0.35, risk=0.65)
    assert sum(len(fleet.once(6 + number)) for number in range(100)) == 1
    (note,) = fleet.list("notes")
    assert note["summary"].startswith("Triggered dialectic for stuck agent 0b5d2c1e... (")
    assert len(fleet.list("reviews")) == 1


def test_a_verdict_resumes_it_under_conditions_and_a_breach_holds_it_again(in_review):
    fleet = argued(in_review)
    assert "计划太大" in fleet.directive("best")["review"]["brief"]
    instructed = ("--condition", "instruction=One table at a time")
    assert move(fleet, 8, "synthesis", "REV-1", "--agent", "best", *RESUME, *instructed).code == 0
    assert actions(fleet, 8) == [("resolved", "best")]
    directive = fleet.directive("stuck")
    assert (directive["action"], directive["conditions"]) == (
        "proceed",
        {"max_risk": 0.5, "instruction": "One table at a time"},
    )
    shown = fleet.list("review", "show", "REV-1")
    assert [(m["phase"], m["author"]) for m in shown["messages"]] == [
        ("thesis", "stuck"),
        ("antithesis", "best"),
        ("synthesis", "best"),
    ]
    assert "max_risk 0.5" in next(fleet.root.glob("decisions/reviews/REV-1*.md")).read_text().replace(
        "\\", ""
    )
    assert len(fleet.list("notes", "计划")) == 1

    fleet.checkin("stuck", 9, coherence=0.8)
    assert (fleet.once(9), fleet.states(now=at(9))["stuck"]) == ([], "working")
    fleet.checkin("stuck", 10, risk=0.55)
    fleet.checkin("stuck", 10.1, risk=0.2)
    (reopened,) = fleet.once(11)
    assert (reopened["reason"], reopened["reviewer_id"]) == ("condition_breach", "second")
    assert fleet.directive("stuck")["action"] == "hold"


def test_a_later_review_is_told_what_fixed_it_before(in_review):
    move(in_review, 7, "synthesis", "REV-1", *RESUME)
    in_review.once(13)
    assert "Seen before, and what fixed it" in in_review.directive("stuck")["review"]["brief"]
    assert "计划太大" in in_review.list("review", "show", "REV-2")["seen_before"][0]["summary"]


def test_a_cooldown_holds_it_and_probation_ends(in_review):
    fleet = in_review
    move(
        fleet, 7, "synthesis", "REV-1", *RESUME, "--condition", "cooldown=10m", "--condition", "probation=3m"
    )
    fleet.once(16)
    agent = fleet.agent("stuck", now=at(16))
    assert (agent["state"], agent["reason"], fleet.directive("stuck")["action"]) == (
        "paused",
        "cooldown",
        "hold",
    )
    fleet.once(17)
    assert fleet.directive("stuck")["action"] == "proceed"
    fleet.checkin("stuck", 21, coherence=0.9, risk=0.55)
    assert (fleet.once(21), fleet.directive("stuck")["conditions"]) == ([], {})


def test_a_block_suspends_it_with_an_incident(in_review):
    fleet = argued(in_review)
    move(
        fleet,
        8,
        "synthesis",
        "REV-1",
        "--agent",
        "best",
        "--verdict",
        "block",
        "--root-cause",
        "It drops tables",
    )
    fleet.once(9)
    agent, (incident,) = fleet.agent("stuck", now=at(9)), fleet.list("incidents")
    assert (agent["state"], agent["reason"], agent["kind"]) == ("suspended", "verdict", "reporting")
    assert "It drops tables" in (fleet.root / incident["report"]).read_text()
    fleet.checkin("stuck", 10, coherence=0.43, risk=0.3)
    assert fleet.once(600) == []
    assert [fleet.run("resume", "stuck", *flags, now=at(601)).code for flags in ([], ["--force"])] == [1, 1]
    fleet.ok("resume", "stuck", "--force", "--reason", "backups are on", "--no-wait", now=at(601))
    assert fleet.directive("stuck")["action"] == "proceed"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("synthesis", "REV-1", "--agent", "stuck", *RESUME), "cannot give the verdict on its own review"),
        (("synthesis", "REV-1", "--agent", "second", *RESUME), "has no part in REV-1"),
        (THESIS, "out of turn"),
        (("synthesis", "REV-1", "--agent", "best", *RESUME[:4]), "at least one condition"),
        (("synthesis", "REV-1", "--agent", "best", *RESUME[:5], "max_risk=0.9"), "only tighten"),
        (("synthesis", "REV-1", *RESUME[:5], "min_coherence=0.1"), "only tighten"),
    ],
)
def test_a_bad_move_is_refused_with_its_cause(in_review, arguments, cause):
    ran = move(argued(in_review), 8, *arguments)
    assert (ran.code, cause in ran.err) == (1, True)
    assert in_review.list("reviews")[0]["phase"] == "synthesis"


def test_of_two_verdicts_at_once_one_wins(in_review):
    argued(in_review)
    flags = ("--now", at(8).isoformat(), "review", "synthesis", "REV-1")
    racers = [
        in_review.spawn(*flags, *RESUME, "--agent", "best"),
        in_review.spawn(*flags, "--verdict", "block"),
    ]
    assert sorted(racer.wait() for racer in racers) == [0, 1]
    assert len(in_review.events("verdict")) == 1


def test_a_silent_agent_gets_a_drafted_thesis_and_a_silent_reviewer_is_replaced(in_review):
    fleet = in_review
    assert (actions(fleet, 7), actions(fleet, 8)) == ([], [("thesis_drafted", "best")])
    assert fleet.list("review", "show", "REV-1")["messages"][0]["drafted"]
    for name in ("best", "second"):
        fleet.checkin(name, 37)
    assert (actions(fleet, 37), actions(fleet, 39)) == ([], [("reviewer_assigned", "second")])
    assert (fleet.directive("best")["review"], fleet.directive("second")["review"]["phase"]) == (
        None,
        "antithesis",
    )
    fleet.checkin("best", 69)
    assert actions(fleet, 70) == [("escalated", None)]
    fleet.ok("assign-reviewer", "stuck", now=at(71))
    assert [(r["phase"], r["reviewer_id"]) for r in fleet.list("reviews")] == [("antithesis", "best")]


def test_endless_rounds_escalate(in_review):
    fleet = argued(in_review)
    for number in range(6):
        assert fleet.once(8) == []
        move(
            fleet,
            8,
            "synthesis",
            "REV-1",
            "--agent",
            ("stuck", "best")[number % 2],
            "--condition",
            "max_risk=0.5",
        )
    assert actions(fleet, 9) == [("escalated", "best")]


def test_the_operator_may_override_collusion_but_never_the_self_rule(in_review):
    fleet = argued(in_review)
    move(fleet, 8, "synthesis", "REV-1", "--agent", "best", *RESUME)

    def assign(*arguments):
        return fleet.run("assign-reviewer", "stuck", *arguments, now=at(14))

    assert "reviewed stuck 6m ago" in assign("best").err
    forced = ("--force", "--reason", "knows it best")
    assert [assign(name, *forced).code for name in ("stuck", "bystander", "nobody", "best")] == [1, 1, 4, 0]
    assert [(r["id"], r["reviewer_id"]) for r in fleet.list("reviews")][-1] == ("REV-2", "best")
    assert assign("operator").code == 0


def test_resuming_a_held_agent_cancels_its_review(in_review):
    assert in_review.run("resume", "stuck", now=at(7)).code == 1
    in_review.ok("resume", "stuck", "--force", "--reason", "false alarm", "--no-wait", now=at(7))
    assert in_review.list("reviews")[0]["phase"] == "cancelled"
    assert move(in_review, 8, *THESIS).code == 1


def test_a_stuck_observed_agent_gets_advice_only(fleet):
    lock = fleet.lock(1, "builder-1", at(0))
    fleet.checkin("peer", 200, reviewer=True)
    assert actions(fleet, 201) == [("dialectic_triggered", None)]
    move(fleet, 202, "synthesis", "REV-1", "--verdict", "block")
    assert (actions(fleet, 203), fleet.list("incidents")) == ([("resolved", "operator")], [])
    fleet.checkin("peer", 203, state="idle")
    assert (actions(fleet, 403), fleet.states(now=at(403))["builder-1"]) == ([], "stuck")
    fleet.lock(1, "builder-1", at(404))
    assert actions(fleet, 605) == [("dialectic_triggered", None)]
    lock.unlink()
    fleet.once(606)
    assert fleet.list("reviews")[1]["phase"] == "cancelled"


def test_a_check_in_ends_an_observed_agents_review(fleet):
    fleet.lock(1, "builder-1", at(0))
    fleet.once(201)
    fleet.checkin("builder-1", 202, risk=0.1)
    assert (fleet.once(203), fleet.states(now=at(203))) == ([], {"builder-1": "working"})


def test_probation_counts_from_the_real_end_of_a_cooldown(in_review):
    move(in_review, 7, "synthesis", "REV-1", *RESUME, "--condition", "cooldown=10m")
    in_review.once(200)
    in_review.checkin("stuck", 201, coherence=0.9, risk=0.55)
    assert in_review.once(202)[0]["reason"] == "condition_breach"


def test_a_failed_resume_command_releases_and_hides_nothing(in_review):
    fleet = in_review
    fleet.configure("[agents.stuck]\nresume_command = 'false'\n[agents.safe]\nresume_command = 'false'")
    move(fleet, 7, "synthesis", "REV-1", "--verdict", "block")
    assert fleet.run("resume", "stuck", "--force", "--reason", "x", now=at(8)).code == 1
    assert (fleet.states(now=at(8))["stuck"], fleet.directive("stuck")["action"]) == ("suspended", "hold")
    fleet.checkin("safe", 8, coherence=0.43, risk=0.3)
    fleet.once(14)
    safe = fleet.agent("safe", now=at(14))
    assert (safe["state"], safe["needs_attention"], "`false` failed" in safe["summary"]) == (
        "resuming",
        True,
        True,
    )


def test_assigning_the_present_reviewer_loses_no_progress(in_review):
    assert "already reviews" in argued(in_review).ok("assign-reviewer", "stuck", now=at(8)).out
    assert in_review.list("reviews")[0]["phase"] == "synthesis"
