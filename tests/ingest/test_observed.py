import os
import shutil
from datetime import UTC, datetime, timedelta

from tests.support.fleet import at

THREE = [at(0), at(1), at(2)]
REPORT = "# 事故报告：Agent builder-1 反复崩溃\n\n**时间**: {}\n"
REPORT += "**Agent**: builder-1 (builder)\n\n## 问题摘要\n\nDown.\n"


def test_a_crash_in_two_files_counts_once(fleet):
    fleet.crash_task(9, "builder-1", THREE)
    assert fleet.agent("builder-1")["state"] == "suspended"
    fleet.crash_history("builder-1", THREE, suspended=True)
    assert fleet.agent("builder-1")["crashes"] == 3
    assert len(fleet.list("incidents")) == 1


def test_an_alarm_outlives_its_files_until_it_is_closed(fleet):
    task, history = fleet.crash_task(9, "builder-1", THREE), fleet.crash_history("builder-1", THREE, True)
    assert fleet.states() == {"builder-1": "suspended"}
    task.unlink()
    history.unlink()
    assert fleet.agent("builder-1")["diagnosis"]["cause"] == "OPENAI_API_KEY is not set"
    assert fleet.states() == {"builder-1": "suspended"}
    assert "OPENAI_API_KEY" in fleet.ok("logs", "builder-1").out
    fleet.ok("close", "INC-1", "--reason", "the team was reset")
    assert fleet.states() == {"builder-1": "unknown"}


def test_closing_an_incident_does_not_hide_a_suspension_that_the_files_still_show(fleet):
    fleet.crash_history("builder-1", THREE, suspended=True)
    fleet.ok("ack", "inc-1")
    assert fleet.run("ack", "INC-1").code == 1
    assert "stays suspended" in fleet.ok("close", "INC-1").out
    assert fleet.states() == {"builder-1": "suspended"}
    assert [incident["status"] for incident in fleet.list("incidents")] == ["closed"]


def test_a_cleared_flag_ends_the_suspension(fleet):
    fleet.crash_task(9, "builder-1", THREE)
    fleet.crash_history("builder-1", THREE, suspended=False)
    assert fleet.states() == {"builder-1": "suspended"}, "the task is written before the flag"
    fleet.crash_history("builder-1", THREE, suspended=True)
    fleet.status()
    fleet.write(".agent-crash-history.json", '{"histories": []}')
    assert fleet.states() == {"builder-1": "unknown"}
    assert fleet.list("incidents")[0]["status"] == "closed"


def test_a_later_sign_of_life_ends_a_suspension_only_without_the_flag(fleet):
    fleet.crash_task(9, "builder-1", THREE)
    fleet.crash_history("tester-1", THREE, suspended=True)
    for number, name in enumerate(("builder-1", "tester-1")):
        fleet.lock(number, name, at(10))
    assert fleet.states(now=at(11)) == {"builder-1": "working", "tester-1": "suspended"}


def test_a_copied_log_is_no_sign_of_life_but_a_growing_one_is(fleet):
    fleet.crash_task(9, "builder-1", THREE)
    fleet.write(".agent-logs/builder-1.log", "old\n")
    assert fleet.states() == {"builder-1": "suspended"}
    fleet.write(".agent-logs/builder-1.log", "old\nnew\n")
    assert fleet.states() == {"builder-1": "working"}


def test_one_crash_is_crashed_until_it_is_seen_working(fleet):
    fleet.crash_history("builder-1", [at(0)], suspended=False)
    assert fleet.states(now=at(1)) == {"builder-1": "crashed"}
    fleet.lock(1, "builder-1", at(2))
    assert fleet.states(now=at(3)) == {"builder-1": "working"}


def test_an_id_in_two_folders_is_one_task_and_a_finished_task_holds_no_lock(fleet):
    fleet.task(1, "available")
    fleet.task(1, "done", agent_id="builder-1", completed_at=at(14).isoformat())
    fleet.lock(1, "builder-1", at(0))
    fleet.task(2, dependencies="[TASK-001, TASK-007]")
    second, first = fleet.list("tasks")
    assert (first["status"], first["also_in"]) == ("done", ["tasks/available/TASK-001.md"])
    assert second["waits_on"] == ["TASK-007"]
    assert fleet.states(now=at(544)) == {"builder-1": "unknown"}


def test_blocks_follows_dependencies_and_unstaffed_roles(fleet):
    fleet.task(1, "claimed", agent_id="builder-1", role="builder")
    fleet.task(2, role="docs", dependencies="[TASK-001, TASK-003]")
    fleet.task(3, role="docs", dependencies="[TASK-002]")
    fleet.task(4, role="builder")
    fleet.task(5, "done", role="builder")
    fleet.crash_history("builder-1", THREE, suspended=True)
    assert fleet.agent("builder-1", now=at(3))["blocks"] == ["TASK-001", "TASK-002", "TASK-003", "TASK-004"]
    fleet.lock(8, "builder-2", at(2))
    assert fleet.agent("builder-1", now=at(3))["blocks"] == ["TASK-001", "TASK-002", "TASK-003"]


def test_a_needs_input_task_makes_its_agent_wait(fleet):
    fleet.task(1, "needs_input", agent_id="builder-1")
    agent = fleet.agent("builder-1")
    assert (agent["state"], agent["reason"], agent["task_id"]) == ("waiting", "needs_input", "TASK-001")


def test_a_broken_file_is_a_warning_and_its_last_good_state_stays(fleet):
    fleet.task(1, title="Good")
    fleet.crash_history("builder-1", THREE, suspended=True)
    fleet.status()
    fleet.write("tasks/available/TASK-001.md", "---\nid: TASK-0")
    fleet.write(".agent-crash-history.json", '{"histories": [{"agent')
    os.mkfifo(fleet.root / "tasks/available/TASK-002.md")
    (fleet.root / "tasks/available/TASK-003.md").symlink_to("TASK-003.md")
    status = fleet.status()
    assert [warning["path"].rpartition("/")[2] for warning in status["warnings"]] == [
        ".agent-crash-history.json",
        "TASK-001.md",
        "TASK-002.md",
        "TASK-003.md",
    ]
    assert (status["agents"][0]["state"], fleet.list("tasks")[0]["title"]) == ("suspended", "Good")
    shutil.rmtree(fleet.root / "tasks")
    fleet.crash_history("builder-1", THREE, suspended=True)
    assert (fleet.status()["warnings"], fleet.list("tasks")) == ([], [])


def test_a_report_joins_its_incident_whichever_comes_first(fleet):
    now = datetime.now(UTC)
    path = "decisions/incidents/INCIDENT-1.md"
    fleet.write(path, REPORT.format(now.isoformat()))
    assert [(i["status"], i["report"]) for i in fleet.list("incidents")] == [("open", path)]
    fleet.crash_task(9, "builder-1", [now - timedelta(minutes=n) for n in (3, 2, 1)])
    (incident,) = fleet.list("incidents")
    assert (incident["report"], incident["diagnosis"]["category"]) == (path, "config")
    (fleet.root / path).unlink()
    assert "Down." in fleet.ok("incidents", "INC-1").out


def test_an_old_report_is_history(fleet):
    fleet.write("decisions/incidents/INCIDENT-1.md", REPORT.format(at(0).isoformat()))
    assert [incident["status"] for incident in fleet.list("incidents", now=at(60 * 24 * 31))] == ["closed"]
