"""One cause: one notice, one acknowledge, one resume."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from console.monitor.service import run_once
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from tests.support.feishu import LoopbackServer


@pytest.fixture
def webhook(fleet):
    with LoopbackServer() as server:
        fleet.configure(f'[[notify]]\nkind = "webhook"\nurl = "{server.url}"\n')
        yield server


def suspend(fleet, number, log=None):
    times = [datetime.now(UTC) - timedelta(seconds=seconds) for seconds in (30, 20, 10)]
    log = log or f"Error: listen EADDRINUSE: address already in use 127.0.0.1:{8000 + number}"
    fleet.crash_task(900 + number, f"w-{number}", times, log)


def notices_after(fleet, webhook, minutes):
    """The kind and the agents of each notice that a pass at that time sends."""
    before = len(webhook.requests)
    with closing(Workspace(Options(fleet.root))) as workspace:
        workspace.clock.skew = timedelta(minutes=minutes)
        run_once(workspace)
    bodies = [json.loads(request.body) for request in webhook.requests[before:]]
    return sorted((body["kind"], sorted(body["agent_ids"])) for body in bodies)


def test_an_outage_is_told_once_and_its_latecomers_together(fleet, webhook):
    suspend(fleet, 1)
    suspend(fleet, 2)
    assert notices_after(fleet, webhook, 0) == [("incident", ["w-1", "w-2"])]
    for number in (3, 4):
        suspend(fleet, number)
        assert notices_after(fleet, webhook, number) == []
    assert notices_after(fleet, webhook, 7) == [("incident", ["w-3", "w-4"])]
    assert notices_after(fleet, webhook, 243) == [("reminder", ["w-1", "w-2", "w-3", "w-4"])]
    fleet.ok("ack", "INC-2")
    assert notices_after(fleet, webhook, 600) == []
    assert "already acknowledged" in fleet.run("ack", "INC-3").err


def test_a_recovery_does_not_leave_a_latecomer_untold(fleet, webhook):
    suspend(fleet, 1)
    notices_after(fleet, webhook, 0)
    suspend(fleet, 2)
    assert notices_after(fleet, webhook, 0) == []
    fleet.lock(1, "w-1", datetime.now(UTC))
    assert notices_after(fleet, webhook, 1) == [("incident", ["w-2"]), ("recovery", ["w-1"])]


def test_commands_take_an_outage_and_leave_the_others_alone(fleet):
    suspend(fleet, 1)
    suspend(fleet, 2)
    suspend(fleet, 3, "Missing environment variable: `OTHER_KEY`.")
    fleet.ok("monitor", "--once")
    outages = {each["agent_id"]: each["outage"] for each in fleet.list("incidents")}
    outage = outages["w-1"]
    assert outages["w-3"] != outage
    assert {each["agent_id"] for each in fleet.list("incidents", outage)} == {"w-1", "w-2"}
    fleet.ok("ack", outage.lower())
    statuses = {each["agent_id"]: each["status"] for each in fleet.list("incidents")}
    assert statuses == {"w-1": "acknowledged", "w-2": "acknowledged", "w-3": "open"}
    assert {each["target"] for each in fleet.list("resume", outage, "--no-wait")} == {"w-1", "w-2"}
    fleet.ok("close", outage)
    assert f"{outage} is over" in fleet.run("resume", outage).err
    assert len(fleet.list("incidents", outage)) == 2
    assert fleet.run("ack", "OUT-99").code == 4


def test_agents_that_get_stuck_together_share_a_notice(fleet, webhook):
    long_ago = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    lost, asking = [f"lost-{n:02}" for n in range(20)], ["asks-1", "asks-2"]
    for name in lost:
        fleet.checkin(name, coherence=0.35, risk=0.65, at=long_ago)
    for name in asking:
        fleet.checkin(name, state="waiting", at=long_ago)
    assert notices_after(fleet, webhook, 0) == [("escalation", lost), ("waiting", asking)]
