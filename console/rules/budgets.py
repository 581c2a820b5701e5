"""When an agent or the fleet has spent its budget, and what a new budget forgives."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from console.rules.spending import as_of, spending_of, spent_today, tokens_used
from store.records.agents import Agent, Usage
from store.records.hosts import Host
from store.records.policy import Policy
from store.records.spend import Brake

WARNS_AT = 0.8


def dollars(amount: float) -> str:
    """To the cent, but a small amount never reads as nothing."""
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:.4f}".rstrip("0") if 0 < amount < 0.0095 else f"${amount:,.2f}"


def has_cost_budget(policy: Policy) -> bool:
    return policy.cost_budget is not None or policy.daily_budget is not None


def has_budget(policy: Policy) -> bool:
    return has_cost_budget(policy) or policy.token_budget is not None


def overspending(agent: Agent, policy: Policy, now: datetime) -> str | None:
    return _over_in_all(agent.usage or Usage(), policy) or _over_today(agent, policy, now)


def budget_returns_at(agent: Agent, policy: Policy, now: datetime) -> datetime | None:
    """Midnight, if all that it has spent is the day's budget."""
    if _over_in_all(agent.usage or Usage(), policy):
        return None
    return as_of(spending_of(agent), now).day_ends_at


def forgiven(agent: Agent, policy: Policy, now: datetime) -> Usage:
    """A new budget for the day leaves the budget in all as it is."""
    usage, hold = agent.usage or Usage(), agent.restraints.hold
    is_for_the_day = hold is not None and hold.until is not None
    if not is_for_the_day or _over_in_all(usage, policy):
        usage = replace(usage, forgiven_tokens=tokens_used(usage), forgiven_cost=_budgeted_cost(usage))
    if usage.spending and _over_today(agent, policy, now):
        usage = replace(
            usage, spending=replace(usage.spending, forgiven_today=usage.spending.today.budgeted_cost)
        )
    return usage


def fleet_budget(hosts: Collection[Host]) -> float | None:
    return min((host.fleet_budget for host in hosts if host.fleet_budget), default=None)


def fleet_spending(hosts: Collection[Host], now: datetime) -> float:
    """What counts against the fleet's budget."""
    sums = [as_of(host.spending, now) for host in hosts]
    return round(spent_today(sums, now).budgeted_cost - sum(each.forgiven_today for each in sums), 9)


def share_spent(hosts: Collection[Host], now: datetime) -> float:
    """Of the fleet's budget. Zero without one."""
    budget = fleet_budget(hosts)
    return round(fleet_spending(hosts, now) / budget, 9) if budget else 0.0


def brake_of(hosts: Collection[Host]) -> Brake | None:
    return next((host.brake for host in hosts if host.brake), None)


def was_warned(hosts: Collection[Host], now: datetime) -> bool:
    return any(as_of(host.spending, now).warned for host in hosts)


def with_warning_given(host: Host, now: datetime) -> Host:
    return replace(host, spending=replace(as_of(host.spending, now), warned=True))


def with_fleet_budget_renewed(host: Host, now: datetime) -> Host:
    spending = as_of(host.spending, now)
    return replace(
        host, spending=replace(spending, forgiven_today=spending.today.budgeted_cost, warned=False)
    )


def _budgeted_cost(usage: Usage) -> float:
    return (usage.cost or 0) + (usage.spending.total.assumed_cost if usage.spending else 0)


def _over_in_all(usage: Usage, policy: Policy) -> str | None:
    tokens = tokens_used(usage) - usage.forgiven_tokens
    cost = round(_budgeted_cost(usage) - usage.forgiven_cost, 9)
    if policy.token_budget is not None and tokens >= policy.token_budget:
        return f"used {tokens:,} tokens of a budget of {policy.token_budget:,}"
    if policy.cost_budget is not None and cost >= policy.cost_budget:
        return f"spent {_about(usage)}{dollars(cost)} of a budget of {dollars(policy.cost_budget)}"
    return None


def _over_today(agent: Agent, policy: Policy, now: datetime) -> str | None:
    if policy.daily_budget is None or agent.usage is None:
        return None
    spending = as_of(agent.usage.spending, now)
    cost = round(spending.today.budgeted_cost - spending.forgiven_today, 9)
    if cost < policy.daily_budget:
        return None
    return f"spent {_about(agent.usage)}{dollars(cost)} of a daily budget of {dollars(policy.daily_budget)}"


def _about(usage: Usage) -> str:
    total = usage.spending.total if usage.spending else None
    return "about " if total and (total.estimated_tokens or total.unpriced_tokens) else ""
