"""The running sums of an agent and of a host."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from console.rules.pricing import at_own_price, priced_sum
from store.records.agents import Agent, Usage
from store.records.spend import Headroom, Prices, Spend, Spending, Spent, by_model
from store.times import local_midnight

RATE_WINDOW = timedelta(minutes=10)


def spending_of(agent: Agent) -> Spending | None:
    return agent.usage.spending if agent.usage else None


def as_of(spending: Spending | None, now: datetime) -> Spending:
    """After midnight, today's sums begin again."""
    if spending is None:
        return Spending(local_midnight(now, days_later=1))
    if now < spending.day_ends_at:
        return spending
    day = {"models_today": (), "today": Spent(), "forgiven_today": 0.0, "warned": False}
    return replace(spending, day_ends_at=local_midnight(now, days_later=1), **day)  # type: ignore[arg-type]


def with_spends(
    spending: Spending | None, spends: Sequence[Spend], prices: Prices, now: datetime
) -> Spending:
    """With no spends, this applies other prices."""
    spending, midnight = as_of(spending, now), local_midnight(now)
    models = by_model((*spending.models, *((spend.model, spend.spent) for spend in spends)))
    today = by_model((*spending.models_today, *((s.model, s.spent) for s in spends if s.at >= midnight)))
    priced_today = {model: at_own_price(model, spent, prices) for model, spent in today}
    unpriced = {model: spent for model, spent in priced_today.items() if spent.unpriced_tokens}
    recent = dict(spending.recent)
    for spend in spends:
        minute = spend.at.replace(second=0, microsecond=0)
        recent[minute] = recent.get(minute, 0) + at_own_price(spend.model, spend.spent, prices).cost
    return replace(
        spending,
        models=models,
        models_today=today,
        total=priced_sum(models, prices),
        today=sum(priced_today.values(), Spent()),
        unpriced_models=tuple(unpriced),
        uncounted_models=tuple(model for model, spent in unpriced.items() if spent.assumed_cost < 1e-12),
        recent=tuple((minute, cost) for minute, cost in recent.items() if now - minute < RATE_WINDOW),
    )


def with_spending(agent: Agent, spending: Spending) -> Agent:
    """`cost` moves by the difference, since it also holds what an earlier release counted."""
    usage = agent.usage or Usage()
    cost = usage.cost
    if spending.models and spending.total.known_cost is not None:
        cost = round(
            (cost or 0) + spending.total.cost - (usage.spending.total.cost if usage.spending else 0), 9
        )
    elif usage.spending and usage.spending.total.cost:  # its price has been taken out of the config
        cost = round((cost or 0) - usage.spending.total.cost, 9) or None
    return replace(agent, usage=replace(usage, cost=cost, spending=spending))


def with_session_restated(agent: Agent, session: str | None) -> Agent:
    """An earlier release counted a part of this session's total, which the ledger now counts whole."""
    usage = agent.usage
    if usage is None or usage.session != session or not usage.session_cost:
        return agent
    return replace(agent, usage=replace(usage, cost=(usage.cost or 0) - usage.session_cost, session_cost=0.0))


def with_headroom(agent: Agent, told: Headroom) -> Agent:
    usage = agent.usage or Usage()
    old = usage.headroom or Headroom()
    quotas = {quota.window: quota for quota in (*old.quotas, *told.quotas)}
    headroom = Headroom(
        told.context_tokens or old.context_tokens,
        told.context_window or old.context_window,
        tuple(quotas.values())[-4:],
    )
    return replace(agent, usage=replace(usage, headroom=headroom))


def with_conversation(agent: Agent, program: str, conversation_id: str) -> Agent:
    return replace(agent, usage=replace(agent.usage or Usage(), conversation=(program, conversation_id)))


def tokens_used(usage: Usage) -> int:
    """What `token_budget` goes by. Reports and transcripts tell of the same calls, and either may lag."""
    return max(usage.tokens, usage.spending.total.tokens.fresh if usage.spending else 0)


def spent_today(spendings: Iterable[Spending | None], now: datetime) -> Spent:
    return sum((each.today for each in spendings if each and now < each.day_ends_at), Spent())


def hourly_rate(spendings: Iterable[Spending | None], now: datetime) -> float:
    minutes = (minute for each in spendings if each for minute in each.recent)
    return max(0.0, sum(cost for at, cost in minutes if now - at < RATE_WINDOW)) * (
        timedelta(hours=1) / RATE_WINDOW
    )
