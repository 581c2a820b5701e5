"""Services whose addresses Apprise fixes. Its plugins run in this process, pointed at a loopback server."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.notify.channels.apprise import notify_services
from console.notify.fitting import fit_lines
from console.notify.message import OutgoingNotice
from tests.support.feishu import LoopbackServer
from tests.support.fleet import MISSING_KEY

pytest.importorskip("apprise")


@pytest.fixture
def server(monkeypatch):
    def in_this_process(command, stdin, **_):
        return SimpleNamespace(stdout=notify_services(**json.loads(stdin)))

    from apprise.plugins import discord, pagerduty

    with LoopbackServer() as server:
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(discord.NotifyDiscord, "notify_url", server.url)
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", server.url)
        monkeypatch.setattr("console.notify.channels.apprise.run_command", in_this_process)
        yield server


def suspend(fleet, names):
    now = datetime.now(UTC)
    crash = {"timestamp": now.isoformat(), "reason": "container_dead", "log_tail": MISSING_KEY}
    entries = [{"agent_id": name, "crashes": [crash], "is_suspended": True} for name in names]
    fleet.write(".agent-crash-history.json", json.dumps({"histories": entries}))


def sent(server):
    return [json.loads(request.body) for request in server.requests]


def test_a_notice_for_many_fits_discord_and_its_command_resumes_them_all(fleet, server, monkeypatch):
    monkeypatch.setattr("console.ingest.batches.BATCH_SECONDS", 0.0005)  # as on a slow machine
    names = [f"implementer-of-things-{number}" for number in range(70)]
    fleet.configure(
        f"resume_command = ['true']\n[[notify]]\nkind = 'apprise'\nurl = 'discord://{'1' * 18}/{'t' * 64}'"
    )
    suspend(fleet, names)
    fleet.ok("monitor", "--once")
    (text,) = [body["content"] for body in sent(server)]
    assert len(text) <= 2000
    assert "70 agents suspended" in text
    assert "Fix: " in text
    command = text.rpartition("Then run: agent-console ")[2].split()
    assert sorted(each["target"] for each in fleet.list(*command, "--no-wait")) == sorted(names)


def test_the_last_recovery_resolves_the_pagerduty_alert(fleet, server):
    fleet.configure("[[notify]]\nkind = 'apprise'\nurl = 'pagerduty://routing@apikey'")
    suspend(fleet, ["a", "b"])
    fleet.ok("monitor", "--once")
    for name, actions in (("a", ["trigger"]), ("b", ["trigger", "resolve"])):
        suspend(fleet, {"a": ["b"], "b": []}[name])
        fleet.lock(ord(name), name, datetime.now(UTC))
        fleet.ok("monitor", "--once")
        assert fleet.agent(name)["state"] == "working"
        assert [body["event_action"] for body in sent(server)] == actions
    alarm, recovery = sent(server)
    assert recovery["dedup_key"] == alarm["dedup_key"]
    assert "2 agents suspended" in alarm["payload"]["summary"]


@given(st.lists(st.text("a错", max_size=300), max_size=8), st.integers(60, 1200))
def test_lines_fit_any_room_and_end_with_the_command(lines, room):
    def size(line):
        return len(line.encode()) + 2

    fitted = fit_lines(
        OutgoingNotice("", (*lines, "resume" + " a" * 200), "", short_ending="short"), room, size
    )
    assert sum(map(size, fitted)) <= room
    assert fitted[-1] in ("short", "resume" + " a" * 200)
