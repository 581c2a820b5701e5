"""`correct`, and what it leaves alone."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from console.workspace.options import Options
from console.workspace.workspace import Workspace, operator_name
from store.db.retention import thin
from store.records.hosts import Host
from tests.support.feishu import FeishuServer
from tests.support.fleet import at
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401
from tests.support.waiting import wait_for

CAUSE, FIX = "the ledger's lease ran out", "run renew-lease"
WORDS = ("--cause", CAUSE, "--category", "config", "--fix", FIX)
OTHER = "Traceback (most recent call last):\nZeroDivisionError: division by zero"


def log(number):
    return f"ConnectionRefusedError: [Errno 111] Connection refused: /run/{number}/ledger.sock, try {number}"


def suspend(fleet, **logs):
    """As another orchestrator records it. Returns each agent's incident."""
    for number, (agent, text) in enumerate(logs.items(), len(list(fleet.root.glob("tasks/*/*"))) + 1):
        fleet.crash_task(number, agent, [at(-3), at(-2), at(-1)], text)
    agents = fleet.agents()
    return [agents[agent]["incident_id"] for agent in logs]


def diagnosis(fleet, incident):
    return fleet.list("incidents", incident)[0]["diagnosis"]


def test_the_next_like_crash_of_another_agent_shows_it_everywhere(fleet):
    def crasher(name, number):
        return f"[agents.{name}]\ncommand = {json.dumps(['sh', '-c', f'echo {log(number)!r}; exit 1'])}\n"

    with FeishuServer() as feishu:
        notify = f"[[notify]]\nkind = 'feishu'\nurl = '{feishu.url}'\nsecret = '{feishu.secret}'\n"
        config = "[policy]\ncrash_limit = 1\n" + crasher("a", 1)
        fleet.configure(config)
        fleet.start_monitor()
        first = wait_for(lambda: [each for each in fleet.list("incidents") if each["report"]])[0]
        fleet.ok("correct", first["id"], *WORDS)
        wait_for(lambda: FIX in (fleet.root / first["report"]).read_text())
        fleet.configure(config + crasher("b", 22) + notify)
        fleet.ok("monitor", "reload")
        second = fleet.wait_state("b", "suspended")
        wait_for(lambda: f"corrected by {operator_name()}" in str(feishu.messages), lambda: feishu.messages)
    shown = second["diagnosis"]
    assert shown["source"] == "operator"
    assert shown["cause"] == CAUSE
    assert shown["category"] == "config"
    assert shown["fixes"] == [FIX]
    assert shown["evidence"] == log(22)
    assert shown["said_by"] == operator_name()
    assert shown["said_at"] == fleet.list("corrections")[0]["at"]
    assert f"corrected by {operator_name()}" in fleet.ok("show", "b").out
    assert f"corrected by {operator_name()}" in fleet.ok("incidents", second["incident_id"]).out


def test_it_reaches_like_open_incidents_only_and_a_withdrawal_restores_them(fleet):
    named, alike, other = suspend(fleet, a=log(1), b=log(2), c=OTHER)
    before = fleet.list("incidents")
    assert "1 incident like it" in fleet.ok("correct", named, *WORDS, "--reason", "saw it").out
    assert diagnosis(fleet, alike)["cause"] == CAUSE
    assert fleet.agent("b")["diagnosis"]["cause"] == CAUSE
    assert diagnosis(fleet, other)["source"] != "operator"
    assert "saw it" in fleet.events("correct")[0]["summary"]
    fleet.ok("correct", alike, "--cause", "second thoughts")
    assert diagnosis(fleet, named)["cause"] == "second thoughts"
    assert len(fleet.list("corrections")) == 1
    fleet.ok("correct", named, "--withdraw")
    assert fleet.list("incidents") == before
    assert fleet.agent("b")["diagnosis"] == diagnosis(fleet, alike)
    assert fleet.list("corrections") == []
    assert "has no correction" in fleet.run("correct", named, "--withdraw").err


def test_the_same_words_for_two_failures_neither_merge_nor_split_outages(fleet):
    incidents = suspend(fleet, a=log(1), b=log(2), c=OTHER)
    for incident in incidents:
        fleet.ok("correct", incident, "--cause", CAUSE, "--category", "unknown")
    suspend(fleet, d=log(4), e=OTHER)
    outages = {incident["agent_id"]: incident["outage"] for incident in fleet.list("incidents")}
    assert outages["a"] == outages["b"] == outages["d"]
    assert outages["c"] == outages["e"] != outages["a"]
    fleet.ok("correct", outages["c"], "--withdraw")
    assert fleet.agent("e")["diagnosis"]["source"] != "operator"


def test_diagnose_uses_it_until_it_is_withdrawn_long_after_its_agent_has_gone(fleet):
    (incident,) = suspend(fleet, a=log(1))
    path = fleet.write("some.log", f"starting\n{log(7)}\n")
    fleet.ok("correct", incident, *WORDS)
    next(fleet.root.glob("tasks/blocked/*")).unlink()
    fleet.ok("forget", "a")
    assert fleet.list("diagnose", path)["cause"] == CAUSE
    fleet.ok("correct", fleet.list("corrections")[0]["incident_id"], "--withdraw")
    assert fleet.list("diagnose", path)["source"] != "operator"
    assert diagnosis(fleet, incident)["source"] != "operator"


def test_diagnose_works_on_without_its_database(fleet):
    fleet.write(".agent-console/console.db", "no database" * 100)
    ran = fleet.ok("diagnose", fleet.write("some.log", log(7)), "--json")
    assert ran.json["evidence"] == log(7)
    assert "corrections were left out" in ran.err


def test_a_providers_limit_stays_one(fleet):
    (incident,) = suspend(fleet, a="openai.RateLimitError: Error code: 429 - Rate limit reached")
    fleet.ok("correct", incident, *WORDS)
    assert diagnosis(fleet, incident)["provider_limit"] is True


def test_a_crash_without_a_line_is_like_no_other(fleet):
    named, other = suspend(fleet, a="", b="")
    assert "this incident alone" in fleet.ok("correct", named, *WORDS).out
    assert fleet.agent("a")["diagnosis"]["cause"] == CAUSE
    assert diagnosis(fleet, other)["source"] != "operator"


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_it_outlives_retention_a_copy_and_a_backup(fleet, tmp_path, request, database):
    url = request.getfixturevalue("postgres_url") if database == "postgres" else tmp_path / "copy.db"
    fleet.ok("correct", *suspend(fleet, a=log(1)), *WORDS)
    with closing(Workspace(Options(fleet.root))) as workspace:
        thin(workspace.store, datetime.now(UTC) + timedelta(days=999))
    fleet.ok("copy-to", url)
    fleet.env["AGENT_CONSOLE_DB"] = str(url)
    (incident,) = suspend(fleet, b=log(2))
    assert diagnosis(fleet, incident)["cause"] == CAUSE
    fleet.ok("correct", incident, "--cause", "second thoughts")
    fleet.ok("backup", tmp_path / "backup.db")
    fleet.env["AGENT_CONSOLE_DB"] = str(tmp_path / "backup.db")
    assert fleet.list("diagnose", fleet.write("some.log", log(5)))["cause"] == "second thoughts"


@pytest.mark.parametrize(
    ("arguments", "code", "why"),
    [
        (("INC-9", "--cause", "x"), 4, "no incident"),
        (("INC-1",), 2, "--cause"),
        (("INC-1", "--cause", " \x1b[31m"), 2, "empty"),
        (("INC-1", "--cause", "x" * 301), 2, "300 characters"),
        (("INC-1", "--cause", "x", "--category", "luck"), 2, "environment"),
        (("INC-1", "--cause", "x", *("--fix", "y") * 11), 2, "10 fixes"),
        (("INC-1", "--withdraw", "--fix", "y"), 2, "takes no"),
    ],
)
def test_bad_input_stores_nothing(fleet, arguments, code, why):
    suspend(fleet, a=log(1))
    ran = fleet.run("correct", *arguments)
    assert why in ran.err
    assert ran.code == code
    assert fleet.list("corrections") == []


def test_a_monitor_of_the_release_is_given_no_job_that_it_cannot_read(fleet):
    (incident,) = suspend(fleet, a=log(1))
    with closing(Workspace(Options(fleet.root))) as workspace, workspace.store.write() as tx:
        tx.put(Host("old", monitor_pid=1, last_pass_at=tx.now + timedelta(minutes=5)))
    assert "the monitor on old is of an older version" in fleet.run("correct", incident, *WORDS).err
