"""Counts a conversation once, from its charges and its program's statements in any order.

Each rule returns the new tally, and what must be added to the spend by hour.
"""

from dataclasses import replace

from console.rules.pricing import USUAL_RATIOS, at_list_price, cost_of
from store.records.spend import (
    UNKNOWN_MODEL,
    ByModel,
    Charge,
    ListPrice,
    Spend,
    Spent,
    Statement,
    Tally,
    Tokens,
    by_model,
)
from store.times import local_hour

_MOST_OPEN = 48


def with_charge(
    tally: Tally, agent_id: str, charge: Charge, counted: Tokens, listed: ListPrice
) -> tuple[Tally, list[Spend]]:
    """`counted` is what was known of this call before."""
    new = charge.tokens.beyond(counted)
    if tally.stated_at and charge.at <= tally.stated_at:
        new, tally = new.beyond(tally.ahead), replace(tally, ahead=tally.ahead.beyond(new))
    if not new.total:
        return tally, []
    spend = Spend(charge.at, agent_id, charge.model, at_list_price(new, charge.tokens.context, listed))
    return _with_open(tally, spend), [spend]


def with_statement(tally: Tally, agent_id: str, statement: Statement) -> tuple[Tally, list[Spend]]:
    cost = sum(spent.cost for _, spent in statement.models)
    names_tokens = any(spent.tokens.total for _, spent in statement.models)
    if not statement.is_running_total or (not names_tokens and cost < tally.stated_cost):
        tally = replace(tally, settled=tuple((model, Spent()) for model, _ in tally.settled))
    changes: list[Spend] = []
    for models, stated in _matched(tally, statement.models):
        tally, extra = _topped_up(tally, agent_id, statement, models, stated)
        changes += extra
        if statement.has_cost:
            tally, corrections = _repriced(tally, agent_id, statement, models, stated)
            changes += corrections
    return replace(tally, stated_at=statement.at, stated_cost=cost), changes


def merged(tally: Tally, other: Tally) -> tuple[Tally, list[Spend]]:
    """One tally for a conversation and its fork. A call that both have counted is taken back."""
    tally = replace(tally, settled=by_model((*tally.settled, *other.settled)))
    undone = []
    for line in other.open:
        if tally.stated_at and line.at <= tally.stated_at and not line.spent.tokens.beyond(tally.ahead).total:
            tally = replace(tally, ahead=tally.ahead.beyond(line.spent.tokens))
            undone.append(replace(line, spent=-line.spent))
        else:
            tally = _with_open(tally, line)
    return replace(tally, ahead=tally.ahead + other.ahead), undone


def _with_open(tally: Tally, spend: Spend) -> Tally:
    for number, line in enumerate(tally.open):
        if _place(line) == _place(spend):
            rest = (*tally.open[:number], *tally.open[number + 1 :])
            return replace(tally, open=(*rest, replace(line, spent=line.spent + spend.spent)))
    return _closed(replace(tally, open=(*tally.open, spend)), list(tally.open[:-_MOST_OPEN]))


def _place(spend: Spend) -> tuple[object, ...]:
    return local_hour(spend.at), spend.agent_id, spend.model


def _closed(tally: Tally, lines: list[Spend]) -> Tally:
    settled = by_model((*tally.settled, *((line.model, line.spent) for line in lines)))
    return replace(tally, open=tuple(line for line in tally.open if line not in lines), settled=settled)


def _matched(tally: Tally, stated: ByModel) -> list[tuple[list[str], Spent]]:
    """Each stated figure with the models that it covers. Those that the two name differently go together."""
    charged = list(dict.fromkeys((*dict(tally.settled), *(line.model for line in tally.open))))
    unstated = [model for model in reversed(charged) if model not in dict(stated)]
    groups = [([model], spent) for model, spent in stated if model in charged or not unstated]
    if unstated and (rest := [spent for model, spent in stated if model not in charged]):
        return [*groups, (unstated, sum(rest, Spent()))]
    if list(dict(stated)) == [UNKNOWN_MODEL]:
        return [([*unstated, UNKNOWN_MODEL], stated[0][1])]
    return groups


def _settled_on(tally: Tally, models: list[str]) -> Spent:
    return sum((spent for model, spent in tally.settled if model in models), Spent())


def _open_on(tally: Tally, models: list[str]) -> list[Spend]:
    return [line for line in tally.open if line.model in models]


def _topped_up(
    tally: Tally, agent_id: str, statement: Statement, models: list[str], stated: Spent
) -> tuple[Tally, list[Spend]]:
    """A program also counts calls that it shows nowhere, as for a title, and output that a stream omits."""
    charged = sum((line.spent for line in _open_on(tally, models)), _settled_on(tally, models))
    extra = stated.tokens.beyond(charged.tokens)
    if not extra.total:
        return tally, []
    spend = Spend(statement.at, agent_id, models[0], Spent(extra, unpriced_tokens=extra.total))
    return _with_open(replace(tally, ahead=tally.ahead + extra), spend), [spend]


def _repriced(
    tally: Tally, agent_id: str, statement: Statement, models: list[str], stated: Spent
) -> tuple[Tally, list[Spend]]:
    """A total that leaves out some charges, as after a killed run, gives only a rate for an estimate."""
    lines, settled = _open_on(tally, models), _settled_on(tally, models)
    tokens = sum((line.spent.tokens for line in lines), Tokens())
    if not stated.tokens.total or not (settled.tokens + tokens).beyond(stated.tokens).total:
        cost, is_exact = max(0.0, stated.cost - settled.cost), True
    else:
        cost = stated.cost * _weight(tokens) / _weight(stated.tokens)
        is_exact = tokens.counts[:4] == stated.tokens.counts[:4]
    if not (lines or is_exact):
        return tally, []
    repriced, corrections = [], []
    for line in lines or [Spend(statement.at, agent_id, models[0], Spent())]:
        old = line.spent
        share = cost * _weight(old.tokens) / _weight(tokens) if lines else cost
        new = Spent(old.tokens, share, estimated_tokens=0 if is_exact else old.tokens.total)
        repriced.append(replace(line, spent=new))
        corrections.append(replace(line, spent=new + -old))
    tally = replace(tally, open=(*(line for line in tally.open if line not in lines), *repriced))
    return _closed(tally, repriced) if is_exact or not statement.is_running_total else tally, corrections


def _weight(tokens: Tokens) -> float:
    return cost_of(replace(tokens, cache_write_1h=0), USUAL_RATIOS)
