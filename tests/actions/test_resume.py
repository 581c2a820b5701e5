import json

from tests.support.fleet import MISSING_KEY, at

NAMES = [f"worker-{number}" for number in range(1, 6)]


def suspend_all(fleet, log, resume_command):
    fleet.configure(f"resume_command = {json.dumps(resume_command)}")
    for number, name in enumerate(NAMES, 1):
        fleet.crash_task(number, name, [at(-3), at(-2), at(-1)], log)
    assert set(fleet.states().values()) == {"suspended"}


def test_unknown_causes_are_not_one_cause(fleet):
    suspend_all(fleet, "nothing to see", ["sh", "-c", 'test "$0" != worker-1', "{agent}"])
    outcomes = fleet.run("resume", *NAMES, "--timeout", "1s", "--json").json
    assert "same cause" not in json.dumps(outcomes)
    assert fleet.states() == {"worker-1": "suspended", **dict.fromkeys(NAMES[1:], "resuming")}


def test_a_wave_that_is_not_verified_holds_back_the_rest(fleet):
    suspend_all(fleet, MISSING_KEY, ["true"])
    ran = fleet.run("resume", *NAMES, "--timeout", "1s")
    assert ran.code == 1
    assert "worker-5 was not resumed: worker-1 had the same cause and is not verified" in ran.err
    assert fleet.states() == {"worker-1": "resuming", **dict.fromkeys(NAMES[1:], "suspended")}
    fleet.ok("resume", *NAMES[1:], "--no-wait")
    assert set(fleet.states().values()) == {"resuming"}


def test_the_command_line_needs_no_reason_for_an_unsafe_agent_that_is_not_held(fleet):
    fleet.checkin("risky", 0, coherence=0.2, risk=0.95)
    assert fleet.agent("risky", now=at(6))["state"] == "stuck"
    fleet.ok("resume", "risky", "--no-wait", now=at(6))
    assert fleet.agent("risky", now=at(6))["state"] == "resuming"


def test_an_overdue_agent_can_be_given_a_reviewer(fleet):
    fleet.checkin("quiet", 0, coherence=0.9, risk=0.1)
    fleet.ok("resume", "quiet", "--no-wait", now=at(31))
    fleet.ok("assign-reviewer", "quiet", "operator", now=at(35))
    (review,) = fleet.list("reviews", now=at(35))
    assert review["evidence"] == "no sign of life since its resume"
