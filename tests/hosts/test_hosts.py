"""Real monitors in two workspaces, on one PostgreSQL."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from console.fleet.briefs import incident_detail
from console.ui.live import LiveView
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from tests.monitor.agents import NEEDS_KEY, QUICK, agent
from tests.support.fleet import CommandLineFleet
from tests.support.waiting import wait_for

UNSAFE_AT_FIRST = """if True:
    import json, os, time
    mailbox = os.environ["AGENT_CONSOLE_MAILBOX"]
    while not os.path.exists("trouble"):
        time.sleep(0.05)
    coherence, risk = (0.9, 0.1) if os.path.exists("once") else (0.35, 0.65)
    open("once", "a").write("run\\n")
    with open(mailbox + "/inbox.jsonl", "a") as inbox:
        print(json.dumps({"type": "checkin", "coherence": coherence, "risk": risk}), file=inbox)
    time.sleep(600)
"""


def running(host):
    """The agents that have a process in this workspace."""
    names = set()
    for process in host.processes():
        try:
            names.add(process.environ().get("AGENT_CONSOLE_AGENT"))
        except psutil.Error:
            continue
    return names - {None}


def monitors(host):
    return {monitor["host"]: monitor["state"] for monitor in host.status()["monitors"]}


def start(host, env=None):
    monitor = host.start_monitor(env)
    wait_for(lambda: monitors(host).get(host.env["AGENT_CONSOLE_HOST"]) == "running", host.monitor_log)
    return monitor


def titles(feishu, *words):
    return [card.title for card in feishu.messages if all(word in card.title for word in words)]


def test_resume_and_review_across_hosts_survive_the_leaders_death(hosts, feishu):
    a, b = hosts
    hasty = 'critical_margin_timeout = "1s"\n'
    config = (
        QUICK
        + hasty
        + agent("steady", more='host = "a"')
        + agent("keyless", NEEDS_KEY, 'host = "b"')
        + agent("unsafe", b.script("unsafe", UNSAFE_AT_FIRST), 'host = "b"')
        + feishu.config
    )
    for host in hosts:
        host.configure(config)
    leader = start(b)
    start(a)
    b.wait_pid("steady")

    # B's agent is suspended, read and resumed from A.
    incident = a.wait_state("keyless", "suspended")["incident_id"]
    wait_for(lambda: a.list("incidents")[0]["report"] and titles(feishu, "keyless", "suspended"))
    assert "Missing environment variable: API_KEY" in a.ok("logs", "keyless").out
    (report,) = b.root.glob("decisions/incidents/INCIDENT-*.md")
    report.write_text(report.read_text() + "\nSeen on B.\n")
    with closing(Workspace(Options(a.root, a.env["AGENT_CONSOLE_DB"], read_only=True))) as on_a:
        wait_for(lambda: "Seen on B." in incident_detail(on_a, incident).report)
    b.write("key", "")
    a.ok("resume", "keyless")
    assert (running(a), running(b)) == ({"steady"}, {"keyless", "unsafe"})

    # An agent on A reviews one on B.
    a.checkin("critic", coherence=0.9, risk=0.1, reviewer=True, state="idle")
    b.wait_state("critic", "idle")
    b.write("trouble", "")
    held = a.wait_state("unsafe", "in_review")
    session = held["session_id"]
    wait_for(lambda: psutil.Process(held["pid"]).status() == "stopped")
    wait_for(lambda: a.list("reviews")[0]["phase"] == "antithesis" and a.directive("critic")["review"])
    a.ok("review", "antithesis", session, "--agent", "critic", "--reasoning", "it took on too much")
    wait_for(lambda: b.list("reviews")[0]["phase"] == "synthesis")

    # The leader dies mid-review, and the other monitor finishes it.
    assert ("dialectic" in a.monitor_log(), "dialectic" in b.monitor_log()) == (False, True)
    keyless = a.agent("keyless")["pid"]
    leader.kill()
    leader.wait()
    verdict = ("--root-cause", "too much", "--condition", "max_risk=0.5", "--verdict", "resume")
    a.ok("review", "synthesis", session, "--agent", "critic", *verdict)
    wait_for(lambda: "unsafe resolved" in a.monitor_log(), a.monitor_log)

    # B is silent: its agents are unknown, it is noticed once, and they are left where they are.
    wait_for(lambda: titles(feishu, "on b is silent"), a.monitor_log)
    assert a.agent("keyless")["state"] == "unknown"
    assert (running(a), running(b)) == ({"steady"}, {"keyless", "unsafe"})
    b.configure(config.replace(hasty, ""))  # the next run may need over a second to check in
    start(b)
    assert a.wait_state("keyless", "working")["pid"] == keyless
    a.wait_pid("unsafe", other_than=held["pid"])
    wait_for(lambda: (a.agent("unsafe")["state"], a.agent("unsafe")["risk"]) == ("working", 0.1))
    assert b.directive("unsafe")["conditions"]["max_risk"] == 0.5

    (review,) = b.list("reviews")
    assert (review["reviewer_id"], review["phase"], review["verdict"]) == ("critic", "resolved", "resume")
    moves = [message["phase"] for message in b.list("review", "show", session)["messages"]]
    assert moves == ["thesis", "antithesis", "synthesis"]
    assert (b.root / "once").read_text() == "run\nrun\n"
    assert [each["status"] for each in a.list("incidents")] == ["closed"]
    assert len(b.events("host_silent")) == len(titles(feishu, "silent")) == 1
    assert len(titles(feishu, "keyless", "suspended")) == 1
    written = [
        len(list(host.root.glob(files)))
        for files in ("tasks/*/*.md", "decisions/*/INC*.md")
        for host in hosts
    ]
    assert written == [0, 1, 0, 1]


def test_a_reply_is_written_on_the_host_of_its_task(hosts):
    a, b = hosts
    b.task(4, "needs_input", agent_id="writer-1")
    start(b)
    assert [task["id"] for task in a.list("tasks")] == ["TASK-004"]
    a.ok("reply", "TASK-004", "use the second draft")
    wait_for(lambda: [file for file in b.root.glob("**/*.md") if "use the second draft" in file.read_text()])
    assert list(a.root.glob("**/*.md")) == []


@pytest.mark.parametrize("minutes", [-40, 40])
def test_hosts_whose_clocks_differ_from_the_servers_raise_no_alarm(hosts, postgres, postgres_url, minutes):
    """The server's clock is the one that is moved, so files' times are as wrong as the hosts' clocks."""
    postgres.execute(
        postgres_url,
        "CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS "
        f"$$ SELECT pg_catalog.clock_timestamp() + interval '{minutes} minutes' $$;"
        "ALTER DATABASE postgres SET search_path = public, pg_catalog",
    )
    a, b = hosts
    b.configure(QUICK + agent("worker"))
    b.checkin("stated", coherence=0.5, risk=0.3, state="working", at=datetime.now(UTC).isoformat())
    b.checkin("unstated", coherence=0.5, risk=0.3, state="working")
    start(b)
    a.wait_state("worker", "working")
    assert a.list("monitor", "--once") == []
    status = a.status()
    assert ([each["state"] for each in status["agents"]], status["warnings"]) == (["working"] * 3, [])
    server = datetime.now(UTC) + timedelta(minutes=minutes)
    for time in [each["since"] for each in status["agents"]] + [each["at"] for each in a.list("events")]:
        assert abs(server - datetime.fromisoformat(time)) < timedelta(minutes=3)
    assert a.events("clock_jump") == []


def test_nothing_is_lost_while_the_database_is_away(hosts, postgres):
    a, b = hosts
    a.configure(QUICK + agent("steady") + agent("victim"))
    monitor = start(a)
    pids = {name: a.wait_state(name, "working")["pid"] for name in ("steady", "victim")}
    updates, failures = [], []
    live = LiveView(Options(b.root, b.env["AGENT_CONSOLE_DB"], read_only=True))
    live.start(updates.append, failures.append)
    try:
        wait_for(lambda: updates)
        postgres.stop(immediate=True)
        wait_for(lambda: updates[-1].summary.stale and "Agents keep running" in a.monitor_log())
        psutil.Process(pids["victim"]).kill()
        a.ok("checkin", "--agent", "visitor", "--coherence", "0.8", "--risk", "0.2")
        wait_for(lambda: running(a) == {"steady"})
        assert sum(updates[-1].summary.states.values()) == 2
        assert "cannot use PostgreSQL" in a.run("status").err

        postgres.start()
        b.wait_pid("victim", other_than=pids["victim"])
        wait_for(lambda: b.agent("visitor"))
        wait_for(lambda: not updates[-1].summary.stale and sum(updates[-1].summary.states.values()) == 3)
    finally:
        live.stop()
    agents = b.agents()
    assert (agents["steady"]["pid"], agents["victim"]["crashes"]) == (pids["steady"], 1)
    assert (agents["visitor"]["risk"], monitor.poll(), failures) == (0.2, None, [])


def test_a_sqlite_fleet_moves_into_postgres_and_keeps_its_agents(fleet, postgres_url):
    fleet.configure(QUICK + agent("steady"))
    fleet.crash_task(1, "builder-1", [datetime.now(UTC)] * 3)
    monitor = fleet.start_monitor()
    pid = fleet.wait_state("steady", "working")["pid"]
    assert "monitor is running" in fleet.run("copy-to", postgres_url).err
    fleet.ok("monitor", "stop")
    monitor.wait()
    events, incidents = fleet.list("events"), fleet.list("incidents")
    fleet.checkin("meanwhile", coherence=0.9, risk=0.1)

    moved = CommandLineFleet(fleet.root, postgres_url, fleet.list("copy-to", postgres_url)["host"])
    moved.monitors = fleet.monitors
    start(moved)
    assert moved.wait_state("steady", "working")["pid"] == pid
    assert (moved.list("events")[: len(events)], moved.list("incidents")) == (events, incidents)
    assert moved.agent("meanwhile")["risk"] == 0.1
    psutil.Process(pid).kill()
    moved.wait_pid("steady", other_than=pid)
    assert moved.agent("steady")["crashes"] == 1
