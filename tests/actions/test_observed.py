import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.support.fleet import MISSING_KEY, at
from tests.support.waiting import wait_for

THREE = [at(0), at(1), at(2)]


@pytest.fixture
def suspended(fleet):
    fleet.crash_task(9, "builder-1", THREE)
    fleet.crash_history("builder-1", THREE, True, others=[{"agent_id": "docs-1", "crashes": [], "mine": 1}])
    return fleet


def test_resume_clears_the_history_and_is_verified_by_new_life(suspended):
    ran = suspended.run("resume", "builder-1", "--reason", "set the key", "--timeout", "0", now=at(10))
    assert ran.code == 5
    assert "may need a restart" in ran.err
    assert "no sign of life" in ran.err
    histories = json.loads((suspended.root / ".agent-crash-history.json").read_text())["histories"]
    assert {"agent_id": "docs-1", "crashes": [], "mine": 1} in histories
    assert not any(entry.get("is_suspended") for entry in histories)
    suspended.crash_task(9, "builder-1", THREE)  # the sync writes it again
    soon, late = (suspended.agent("builder-1", now=at(minutes)) for minutes in (11, 20))
    assert (soon["state"], soon["needs_attention"], late["needs_attention"]) == ("resuming", False, True)
    suspended.lock(1, "builder-1", at(21))
    assert suspended.agent("builder-1", now=at(22))["state"] == "working"
    assert suspended.list("incidents", now=at(22))[0]["status"] == "closed"
    (event,) = suspended.events("resume", now=at(22))
    assert (event["at"], "set the key" in event["summary"], bool(event["actor"])) == (
        at(10).isoformat(),
        True,
        True,
    )


def test_resume_waits_for_the_outcome(suspended):
    resume = suspended.spawn("resume", "builder-1", stdout=subprocess.PIPE, text=True)
    suspended.wait_state("builder-1", "resuming")
    suspended.lock(1, "builder-1", datetime.now(UTC))
    assert "builder-1 is back, verified; INC-1 is closed" in resume.communicate()[0]
    assert resume.returncode == 0


def test_one_crash_with_the_old_tail_is_bookkeeping_and_the_next_is_real(suspended):
    suspended.ok("resume", "builder-1", "--no-wait", now=at(10))
    suspended.crash_history("builder-1", [at(11)], suspended=False)
    assert suspended.agent("builder-1", now=at(11))["state"] == "resuming"
    suspended.crash_history("builder-1", [at(11), (at(12), MISSING_KEY)], suspended=False)
    agent = suspended.agent("builder-1", now=at(12))
    assert (agent["state"], agent["crashes"]) == ("crashed", 1)


def test_an_orchestrator_that_writes_the_flag_back_is_believed(suspended):
    suspended.ok("resume", "builder-1", "--no-wait")
    suspended.crash_history("builder-1", THREE, suspended=True)
    assert suspended.agent("builder-1")["state"] == "suspended"
    assert "restart that" in suspended.ok("show", "builder-1").out
    assert len(suspended.list("incidents")) == 1


def test_a_new_crash_loop_is_a_new_incident_that_recalls_the_old_fix(suspended):
    suspended.ok("resume", "builder-1", "--no-wait", "--reason", "exported the key", now=at(10))
    suspended.lock(1, "builder-1", at(11))
    suspended.status()
    suspended.crash_task(9, "builder-1", [at(60), at(61), at(62)], log=f"later\n{MISSING_KEY}")
    assert [incident["status"] for incident in suspended.list("incidents")] == ["closed", "open"]
    (fix,) = suspended.list("show", "builder-1")["seen_before"]
    assert "exported the key" in fix["summary"]


def test_the_orchestrators_own_command_is_the_default(suspended, monkeypatch):
    monkeypatch.setenv("PATH", sys.executable.rpartition("/")[0], prepend=":")
    suspended.write(
        "orchestrator_v2/__main__.py", "import sys; open('ran', 'w').write(' '.join(sys.argv[1:]))"
    )
    before = (suspended.root / ".agent-crash-history.json").read_text()
    suspended.ok("resume-agent", "builder-1", "--no-wait")
    assert (suspended.root / "ran").read_text() == "resume-agent builder-1"
    assert (suspended.root / ".agent-crash-history.json").read_text() == before
    assert suspended.agent("builder-1")["state"] == "resuming"


def test_a_failed_resume_command_leaves_it_suspended(suspended):
    suspended.configure("resume_command = ['sh', '-c', 'echo no such team >&2; exit 7', '{agent}']")
    ran = suspended.run("resume", "builder-1")
    assert (ran.code, "no such team" in ran.err) == (1, True)
    agent = suspended.agent("builder-1")
    assert (agent["state"], agent["crashes"]) == ("suspended", 3)


def test_a_reply_makes_the_task_available(fleet):
    fleet.task(1, "needs_input", agent_id="builder-1")
    fleet.task(2)
    fleet.ok("reply", "TASK-001", "用 PostgreSQL")
    assert (fleet.root / "tasks/available/TASK-001.md").read_text().endswith("## 用户决策\n\n用 PostgreSQL\n")
    assert fleet.agent("builder-1")["state"] != "waiting"
    codes = [
        fleet.run("reply", *given).code for given in (("TASK-002", "x"), ("TASK-009", "x"), ("TASK-001", " "))
    ]
    assert codes == [1, 4, 2]


def test_a_monitor_writes_the_missing_report_and_never_touches_the_agent(suspended):
    assert suspended.once(5) == []
    (incident,) = suspended.list("incidents")
    assert "OPENAI_API_KEY" in (suspended.root / incident["report"]).read_text()
    assert [task["id"] for task in suspended.list("tasks")] == ["TASK-009"]
    assert suspended.agent("builder-1")["state"] == "suspended"


def test_a_closed_incident_is_archived_after_thirty_days(suspended):
    suspended.once(5)
    suspended.ok("close", "INC-1", now=at(6))
    suspended.once(6 + 30 * 24 * 60 - 1)
    assert "/archive/" not in suspended.list("incidents")[0]["report"]
    suspended.once(6 + 30 * 24 * 60)
    (incident,) = suspended.list("incidents")
    assert list(suspended.root.glob("decisions/incidents/**/INCIDENT-*")) == [
        suspended.root / incident["report"]
    ]
    assert "/archive/" in incident["report"]


def test_a_monitor_finishes_the_job_of_a_command_that_was_killed(suspended):
    suspended.configure("resume_command = ['sh', '-c', 'test -e once || { touch once; kill -9 $PPID; }']")
    assert suspended.spawn("resume", "builder-1").wait() == -9
    assert suspended.agent("builder-1")["state"] == "suspended"
    suspended.start_monitor()
    wait_for(lambda: suspended.agent("builder-1")["state"] == "resuming")


def test_a_crash_after_new_life_counts_even_with_the_old_tail(suspended):
    suspended.ok("resume", "builder-1", "--no-wait", now=at(10))
    suspended.lock(1, "builder-1", at(11))
    suspended.status()
    suspended.crash_history("builder-1", [at(100)], suspended=False)
    assert suspended.states(now=at(101))["builder-1"] == "crashed"


def test_a_log_that_grows_only_by_a_fatal_error_verifies_nothing(suspended):
    suspended.write(".agent-logs/builder-1.log", MISSING_KEY)
    suspended.ok("resume", "builder-1", "--no-wait")
    suspended.write(".agent-logs/builder-1.log", MISSING_KEY * 2)
    assert suspended.states()["builder-1"] == "resuming"
    suspended.write(".agent-logs/builder-1.log", MISSING_KEY * 2 + "thinking\n")
    assert suspended.states()["builder-1"] == "working"
