"""Spend in a few words. `~` marks an estimate, and `+` a sum that leaves out unpriced tokens."""

from dataclasses import replace
from datetime import datetime

from console.fleet.views import FleetMoney
from console.rules.budgets import brake_of, dollars, fleet_budget, share_spent
from console.rules.pricing import at_own_price
from console.rules.spending import hourly_rate, spending_of, spent_today, tokens_used
from console.workspace.workspace import Workspace
from store.db.fleet import Fleet
from store.durations import short_age
from store.records.agents import Agent, Usage
from store.records.spend import Brake, Headroom, Quota, Spent

_COLUMN_OF = {"agent": "agent_id", "model": "model", "day": "at"}


def spell_cost(spent: Spent) -> str | None:
    if spent.known_cost is None:
        return "unpriced"
    if not (spent.known_cost or spent.tokens.total):
        return None
    before, after = "~" if spent.estimated_tokens else "", "+" if spent.unpriced_tokens else ""
    return before + dollars(spent.known_cost) + after


def spell_rate(rate: float) -> str | None:
    return f"{dollars(rate)}/h" if rate > 1e-9 else None


def spell_used(usage: Usage) -> str | None:
    """All its tokens, and their cost."""
    total, tokens = usage.spending.total if usage.spending else Spent(), tokens_used(usage)
    parts = (f"{tokens:,} tokens" if tokens else None, spell_cost(replace(total, cost=usage.cost or 0)))
    return ", ".join(filter(None, parts)) or None


def cost_and_rate(agent: Agent, now: datetime) -> tuple[str | None, str | None]:
    """Today's, for a table."""
    sums = [spending_of(agent)]
    return spell_cost(spent_today(sums, now)), spell_rate(hourly_rate(sums, now))


def fleet_money(fleet: Fleet, now: datetime) -> FleetMoney:
    hosts = fleet.hosts.values()
    sums = [host.spending for host in hosts]
    today, rate = spent_today(sums, now), hourly_rate(sums, now)
    return FleetMoney(today, rate, fleet_budget(hosts), share_spent(hosts, now), brake_of(hosts))


def spend_by(workspace: Workspace, by: str, since: datetime) -> tuple[dict[str, Spent], set[str]]:
    """By key, and the models that have no price."""
    with workspace.store.lock:
        found = workspace.store.ledger().sums(_COLUMN_OF[by], since)
    parts: dict[tuple[str, str], Spent] = {}
    for value, model, spent in found:
        place = f"{value.astimezone():%Y-%m-%d}" if by == "day" else value, model
        parts[place] = parts.get(place, Spent()) + spent
    sums: dict[str, Spent] = {}
    unpriced = set()
    for (key, model), spent in parts.items():
        priced = at_own_price(model, spent, workspace.host.prices or ())
        sums[key] = sums.get(key, Spent()) + priced
        if priced.unpriced_tokens:
            unpriced.add(model)
    return sums, unpriced


def spell_today(money: FleetMoney) -> str | None:
    cost = spell_cost(money.today)
    if money.budget is None:
        return cost and f"{cost} today"
    return f"{cost or '$0'} today ({money.share_spent:.0%})"


def spell_brake(brake: Brake, now: datetime) -> str:
    return f"by {brake.by}, {short_age(now - brake.since)} ago" + (f": {brake.why}" if brake.why else "")


def usage_facts(agent: Agent, now: datetime) -> list[tuple[str, str]]:
    """For a detail. What is unknown is left out."""
    usage = agent.usage or Usage()
    total, headroom = usage.spending.total if usage.spending else Spent(), usage.headroom or Headroom()
    kinds = zip(total.tokens.counts, ("in", "out", "cache read", "cache write"), strict=False)
    quotas = (quota for quota in headroom.quotas if quota.resets_at is None or quota.resets_at > now)
    facts = {
        "Used": (spell_used(usage),),
        "Tokens": tuple(f"{count:,} {kind}" for count, kind in kinds if count),
        "Today": cost_and_rate(agent, now),
        "Context": (_spell_context(headroom),),
        "Quota": tuple(_spell_quota(quota, now) for quota in quotas),
    }
    return [(label, ", ".join(filter(None, parts))) for label, parts in facts.items() if any(parts)]


def _spell_context(headroom: Headroom) -> str | None:
    used, window = headroom.context_tokens, headroom.context_window
    if used and window:
        return f"{used / window:.0%} of {window:,} tokens"
    return f"{used:,} tokens" if used else None


def _spell_quota(quota: Quota, now: datetime) -> str:
    resets = f" (resets in {short_age(quota.resets_at - now)})" if quota.resets_at else ""
    return f"{quota.used_percent:.0f}% of {quota.window}{resets}"
