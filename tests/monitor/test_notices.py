import os
import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from console.monitor.service import run_once
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from tests.monitor.agents import QUICK, agent
from tests.support.feishu import FeishuServer
from tests.support.waiting import wait_for


@pytest.fixture
def feishu(fleet):
    with FeishuServer() as server:
        fleet.configure(server.config)
        now = datetime.now(UTC)
        fleet.crash_task(9, "builder-1", [now - timedelta(minutes=minutes) for minutes in (3, 2, 1)])
        yield server


def test_an_observed_suspension_is_noticed_once(fleet, feishu):
    for _ in range(2):
        fleet.ok("monitor", "--once")
    (notice,) = feishu.messages
    assert "builder-1 suspended: OPENAI_API_KEY is not set" in notice.title
    assert "Category: config" in notice.text


def test_a_refusal_inside_http_200_is_undelivered_until_the_config_is_read_again(fleet, feishu):
    feishu.refuse(19021)
    fleet.ok("monitor", "--once")
    (warning,) = fleet.status()["warnings"]
    assert ("undelivered" in warning["message"], "19021" in warning["message"]) == (True, True)
    feishu.accept()
    fleet.ok("monitor", "--once")
    assert (len(feishu.messages), fleet.status()["warnings"]) == (1, [])


def test_a_throttled_notice_is_retried(fleet, feishu):
    feishu.refuse(11232, times=1)
    fleet.start_monitor()
    wait_for(lambda: feishu.messages)
    assert len(fleet.events("undelivered")) == 1


def test_reminders_come_until_it_is_acknowledged(fleet, feishu):
    def titles_after(hours):
        with closing(Workspace(Options(fleet.root))) as workspace:
            workspace.clock.skew = timedelta(hours=hours)
            run_once(workspace)
        return [message.title.split()[0] for message in feishu.messages]

    assert (titles_after(0), titles_after(3.9)) == (["builder-1"], ["builder-1"])
    assert titles_after(4.1) == ["builder-1", "Reminder:"]
    fleet.ok("ack", "INC-1")
    assert titles_after(9) == ["builder-1", "Reminder:"]


def test_a_stalled_webhook_delays_no_restart(fleet, feishu):
    feishu.stall()
    fleet.configure(QUICK + agent("a") + feishu.config)
    fleet.start_monitor()
    wait_for(lambda: feishu.requests)
    os.kill(pid := fleet.wait_pid("a"), signal.SIGKILL)
    fleet.wait_pid("a", other_than=pid)
    assert fleet.events("undelivered") == [], "the first request has not even timed out"


def test_long_waits_and_escalations_reach_a_person_once(fleet):
    long_ago = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    fleet.checkin("asks", state="waiting", at=long_ago)
    fleet.checkin("lost", coherence=0.35, risk=0.65, at=long_ago)
    with FeishuServer() as feishu:
        fleet.configure(feishu.config)
        for _ in range(3):
            fleet.ok("monitor", "--once")
    assert sorted(message.title for message in feishu.messages) == [
        "asks has waited 1h for a person",
        "lost is stuck, and REV-1 needs you",
    ]


def test_a_recovery_never_overtakes_its_alarm(fleet, feishu):
    feishu.refuse(11232, times=2)
    fleet.start_monitor()
    wait_for(lambda: feishu.refusals or fleet.events("undelivered"))
    fleet.lock(1, "builder-1", datetime.now(UTC))
    wait_for(lambda: len(feishu.messages) == 2)
    assert [message.title.split()[1] for message in feishu.messages] == ["suspended:", "recovered:"]


def test_a_session_that_died_on_a_bad_key_reaches_a_person(fleet):
    long_ago = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    for fields in ({"error": "API Error: 401 Invalid API key"}, {"finished": True}):
        fleet.mail("coder", {"type": "progress", "state": "idle", "at": long_ago, **fields})
    with FeishuServer() as feishu:
        fleet.configure(feishu.config)
        fleet.ok("monitor", "--once")
    assert "rejected the API key" in feishu.messages[0].text
