"""Where a budget or the brake falls short, in words."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from console.fleet.holds import enforcement_of
from console.fleet.views import Problem
from console.fleet.wording import some
from console.owners.protocol import Enforcement
from console.owners.registry import owner_of
from console.rules.budgets import fleet_budget, has_budget, has_cost_budget
from console.rules.sessions import has_died, is_judged_elsewhere
from console.rules.spending import as_of
from console.rules.state import is_monitored
from store.db.fleet import Fleet
from store.records.agents import Agent, Usage

_MOST_NAMES = 20


def spell_names(names: Sequence[str]) -> str:
    return some(sorted(names), _MOST_NAMES)


def beyond_the_brake(fleet: Fleet) -> list[str]:
    """A sentence for each kind of agent that may work on in spite of it."""
    by_cause: dict[str, list[str]] = {}
    for agent in fleet.agents.values():
        is_down = agent.runs.stopped_at or agent.restraints.suspension or has_died(agent)
        if not is_down and (cause := _why_unholdable(agent)):
            by_cause.setdefault(cause, []).append(agent.id)
    return [f"It cannot stop {spell_names(names)}: {cause}." for cause, names in by_cause.items()]


def budget_gap(fleet: Fleet, agent: Agent, now: datetime) -> str | None:
    """What is wrong with enforcing a budget that applies to it."""
    policy, usage = fleet.policy_of(agent), agent.usage or Usage()
    limits_cost = has_cost_budget(policy) or fleet_budget(fleet.hosts.values())
    if not (limits_cost or has_budget(policy)) or agent.runs.stopped_at or has_died(agent):
        return None
    sums = as_of(usage.spending, now)
    if limits_cost and sums.uncounted_models:
        model = sums.uncounted_models[0]
        return f'cannot be enforced: {model} has no price. Give it one under [prices."{model}"]'
    if limits_cost and usage.tokens and usage.cost is None and not (usage.spending or usage.conversation):
        return "cannot be enforced: it reports `tokens`, but neither `cost` nor `model` and `usage`"
    if agent.session and not is_judged_elsewhere(agent) and (cause := _why_unholdable(agent)):
        return f"cannot be enforced: {cause}"
    if (agent.usage or agent.session) and not is_monitored(fleet.hosts.get(agent.host), now):
        return "cannot be enforced: no monitor runs. Start one with `agent-console monitor --detach`"
    if limits_cost and sums.unpriced_models:
        model = sums.unpriced_models[0]
        return f'goes by the price of an earlier version of {model}. Give its own under [prices."{model}"]'
    return None


def budget_warnings(gaps: Mapping[str, str]) -> list[Problem]:
    by_gap: dict[str, list[str]] = {}
    for agent_id, gap in gaps.items():
        by_gap.setdefault(gap, []).append(agent_id)
    return [Problem(spell_names(names), f"its budget {gap}") for gap, names in sorted(by_gap.items())]


def _why_unholdable(agent: Agent) -> str | None:
    if not owner_of(agent).does_work:
        return "a review command runs whenever a review needs it"
    if is_judged_elsewhere(agent):
        return "judged by another workspace"
    match enforcement_of(agent):
        case Enforcement.ADVICE:
            return "run by another orchestrator"
        case Enforcement.DIRECTIVE if agent.session:
            return f"no hook denies its tools. Run `agent-console connect {agent.session.program}`"
        case Enforcement.HOOK if agent.session or (agent.usage and agent.usage.conversation):
            return None
        case Enforcement.DIRECTIVE | Enforcement.HOOK:  # the first release marked scripts as hooked too
            return "told by directive only"
    return None
