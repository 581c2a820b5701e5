"""How what an agent says changes what we know of it."""

from dataclasses import replace
from datetime import datetime

from console.rules.loops import derive, remember
from console.rules.vitals import breach_of
from store.records.agents import Agent, Usage, Vitals
from store.records.policy import Policy
from store.records.reports import Checkin, Progress, ToolCall
from store.records.vocabulary import Activity

_REMEMBERED_MESSAGES = 32


def with_life(agent: Agent, at: datetime) -> Agent:
    return replace(
        agent,
        signs=agent.signs + 1,
        last_life_at=max(at, agent.last_life_at or at),
        quiet_since=max(at, agent.quiet_since or at),
    )


def with_checkin(agent: Agent, checkin: Checkin) -> Agent:
    vitals = agent.vitals
    if (checkin.coherence, checkin.risk, checkin.void_active) != (None, None, None):
        old = vitals if vitals and not vitals.derived else Vitals(checkin.at)
        vitals = Vitals(
            checkin.at,
            old.coherence if checkin.coherence is None else checkin.coherence,
            old.risk if checkin.risk is None else checkin.risk,
            old.void_active if checkin.void_active is None else checkin.void_active,
        )
    agent = replace(
        with_life(agent, checkin.at),
        vitals=vitals,
        has_reported=True,
        tags=agent.tags if checkin.tags is None else checkin.tags,
        offers_reviews=agent.offers_reviews if checkin.reviewer is None else checkin.reviewer,
    )
    return _on_probation(
        _in_state(agent, checkin.state, checkin.at), checkin.at, checkin.coherence, checkin.risk
    )


def with_tool_call(agent: Agent, call: ToolCall, policy: Policy) -> Agent:
    agent = _in_state(with_life(agent, call.at), Activity.WORKING, call.at)
    agent = replace(agent, has_reported=True, doing=call.summary or call.tool, failing=False)
    if agent.hold or (agent.resume and call.at < agent.resume.at):
        return agent  # denied calls, and those of the last run, say nothing about this one
    agent = replace(agent, calls=remember(agent.calls, call, policy))
    old = agent.vitals
    if old and not old.derived and (old.coherence is not None or old.risk is not None):
        return agent
    coherence, risk = derive(agent.calls, policy)
    vitals = Vitals(call.at, coherence, risk, bool(old and old.void_active), derived=True)
    return _on_probation(replace(agent, vitals=vitals), call.at, coherence, risk)


def with_progress(agent: Agent, progress: Progress) -> Agent:
    agent = _in_state(with_life(agent, progress.at), progress.state, progress.at, progress.permission)
    return replace(
        agent,
        has_reported=True,
        doing=agent.doing if progress.doing is None else progress.doing or None,
        last_error=progress.error or agent.last_error,
        failing=bool(progress.error) or (agent.failing and progress.state is not Activity.WORKING),
        resets_at=progress.resets_at or agent.resets_at,
        usage=_with_usage(agent.usage, progress),
    )


def overspending(agent: Agent, policy: Policy) -> str | None:
    usage = agent.usage
    if usage is None:
        return None
    tokens, cost = usage.tokens - usage.forgiven_tokens, (usage.cost or 0) - usage.forgiven_cost
    if policy.token_budget is not None and tokens >= policy.token_budget:
        return f"used {tokens:,} tokens of a budget of {policy.token_budget:,}"
    if policy.cost_budget is not None and cost >= policy.cost_budget:
        return f"spent ${cost:.2f} of a budget of ${policy.cost_budget:.2f}"
    return None


def with_budget_renewed(agent: Agent) -> Agent:
    usage = agent.usage or Usage()
    return replace(agent, usage=replace(usage, forgiven_tokens=usage.tokens, forgiven_cost=usage.cost or 0))


def _in_state(agent: Agent, state: Activity | None, at: datetime, permission: bool = False) -> Agent:
    if state is None or (state, permission) == (agent.activity, agent.awaits_permission):
        return agent
    if state is agent.activity:
        return replace(agent, awaits_permission=permission)
    return replace(agent, activity=state, activity_since=at, awaits_permission=permission, wait_noticed=False)


def _on_probation(agent: Agent, at: datetime, coherence: float | None, risk: float | None) -> Agent:
    """Only the figures of this very report count: those that it left out are from before the verdict."""
    probation = agent.probation
    if probation is None or probation.breach or not probation.since <= at <= probation.until:
        return agent
    breach = breach_of(probation.conditions, coherence, risk)
    return replace(agent, probation=replace(probation, breach=breach)) if breach else agent


def _with_usage(usage: Usage | None, progress: Progress) -> Usage | None:
    if progress.tokens:
        usage = usage or Usage()
        messages = dict(usage.messages)
        earlier = messages.pop(progress.message_id or "", 0)
        if progress.message_id:
            messages[progress.message_id] = max(progress.tokens, earlier)
        kept = tuple(messages.items())[-_REMEMBERED_MESSAGES:]
        usage = replace(usage, tokens=usage.tokens + max(0, progress.tokens - earlier), messages=kept)
    if progress.cost is not None:
        usage = usage or Usage()
        continues = progress.session == usage.session and progress.cost >= usage.session_cost
        total = (usage.cost or 0) + progress.cost - (usage.session_cost if continues else 0)
        usage = replace(usage, cost=round(total, 6), session=progress.session, session_cost=progress.cost)
    return usage
