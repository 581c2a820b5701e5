"""Budgets and the brake."""

import psutil

from tests.monitor.agents import QUICK, agent
from tests.support.feishu import FeishuServer
from tests.support.fleet import at
from tests.support.waiting import wait_for

PRICES = "[prices.m]\ninput = 1_000_000\noutput = 0\n"
FORCE = ("--force", "--reason", "it is nearly done")
DAY = 24 * 60


def spend(fleet, name, dollars, minutes=None, model="m"):
    line = {"type": "progress", "state": "idle", "model": model, "usage": {"input_tokens": dollars}}
    fleet.mail(name, line, minutes)


def reasons(fleet, **options):
    return {name: each["reason"] for name, each in fleet.agents(**options).items()}


def test_a_daily_budget_holds_until_a_resume_or_midnight_and_spares_the_total(fleet):
    fleet.configure(f"{PRICES}[policy]\ndaily_budget = 10\ncost_budget = 25")
    spend(fleet, "a", 9, 0)
    assert fleet.once(1) == []
    spend(fleet, "a", 1, 2)
    fleet.once(3)
    assert fleet.agent("a", now=at(3))["summary"] == "spent $10.00 of a daily budget of $10.00"
    fleet.ok("resume", "a", *FORCE, now=at(4))
    spend(fleet, "a", 9, 5)
    assert fleet.once(6) == []
    spend(fleet, "a", 1, 7)
    fleet.once(8)
    assert fleet.directive("a")["action"] == "hold"
    fleet.once(DAY)
    assert fleet.directive("a")["action"] == "proceed"
    spend(fleet, "a", 5, DAY + 1)
    fleet.once(DAY + 2)
    fleet.once(3 * DAY)
    assert fleet.agent("a", now=at(3 * DAY))["summary"] == "spent $25.00 of a budget of $25.00"


def test_a_budget_says_what_it_cannot_enforce_and_borrows_an_earlier_versions_price(fleet):
    fleet.configure("[policy]\ncost_budget = 1")
    spend(fleet, "unknown", 10**7, 0, "house-model")
    spend(fleet, "newer", 10**7, 0, "claude-opus-5-99")
    fleet.mail("plain", {"type": "progress", "tokens": 5}, 0)
    assert [each["agent_id"] for each in fleet.once(1)] == ["newer"]
    status = fleet.status(now=at(1))
    warnings = {each["path"]: each["message"] for each in status["warnings"]}
    assert "cannot be enforced: house-model has no price" in warnings["unknown"]
    assert "cannot be enforced: it reports `tokens`" in warnings["plain"]
    assert "no monitor runs" in warnings["newer"]
    assert status["cost_today"] is None


def test_the_fleets_budget_warns_once_then_brakes_and_a_release_grants_it_again(fleet):
    def after_spending(dollars):
        spend(fleet, "a", dollars)
        fleet.ok("monitor", "--once")
        return [message.title for message in feishu.messages]

    warning, brake = (
        "The fleet has spent 80% of its daily budget",
        "The brake is on: the fleet's daily budget is spent",
    )
    with FeishuServer() as feishu:
        fleet.configure(f"{PRICES}[budget]\ndaily = 100\n{feishu.config}")
        spend(fleet, "left", 70)
        fleet.mail("left", {"type": "progress", "finished": True})
        assert after_spending(9) == []
        assert after_spending(1) == [warning]
        assert after_spending(19) == [warning]
        assert after_spending(1) == [warning, brake]
        assert reasons(fleet) == {"a": "brake"}
        assert "may spend another $100.00" in fleet.ok("brake", "--release").out
        assert after_spending(79) == [warning, brake]
        assert reasons(fleet) == {"a": None}
        assert after_spending(21) == [warning, brake, brake]


def test_the_brake_freezes_names_the_rest_outlives_the_monitor_and_lifts_only_its_own(fleet):
    def is_frozen(name):
        return psutil.Process(fleet.wait_pid(name)).status() == psutil.STATUS_STOPPED

    fleet.configure(f"{QUICK}cost_budget = 5\n{PRICES}{agent('worker')}{agent('urgent')}")
    fleet.crash_task(1, "theirs-1", [at(0)])
    spend(fleet, "spender", 5)
    monitor = fleet.start_monitor()
    pid = fleet.wait_pid("worker")
    fleet.wait_state("spender", "waiting")
    assert fleet.run("brake", "--release").code == 1

    said = fleet.list("brake", "--reason", "a runaway")["message"]
    assert "holds 2 agents" in said
    assert "It cannot stop spender: told by directive only" in said
    wait_for(lambda: is_frozen("worker"), "the freeze")
    assert fleet.run("resume", "urgent").code == 1
    fleet.ok("resume", "urgent", *FORCE)

    monitor.kill()
    monitor.wait()
    fleet.checkin("late")
    fleet.start_monitor()
    fleet.wait_state("late", "waiting")
    assert fleet.directive("worker")["reason"] == "brake"
    assert is_frozen("worker")
    assert not is_frozen("urgent")
    assert fleet.status()["brake"]["reason"] == "a runaway"

    fleet.ok("brake", "--release")
    wait_for(lambda: not is_frozen("worker"), "the thaw")
    assert fleet.wait_pid("worker") == pid
    assert reasons(fleet)["late"] is None
    assert reasons(fleet)["spender"] == "budget"
