"""`usage`."""

from argparse import Namespace
from datetime import UTC, datetime

from console.commands.printing import moment, say, say_json, say_table
from console.commands.shapes import of_spent
from console.commands.snapshot import snapshot
from console.fleet.money import spell_cost
from console.ingest.ingest import Ingest
from console.rules.pricing import at_own_price
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.errors import UsageError
from store.records.spend import Spent
from store.times import local_hour, local_midnight, parse_time

_COLUMN_OF = {"agent": "agent_id", "model": "model", "day": "at"}
_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)


def usage(options: Options, args: Namespace) -> int:
    def read_on(ingest: Ingest) -> None:
        ingest.spend.catch_up(_start(args.since, ingest.workspace.now()))

    with snapshot(options, read_on) as look:
        since = _start(args.since, look.workspace.now())
        sums, unpriced = _sums(look.workspace, args.by, since)
    keys = sorted(sums, key=None if args.by == "day" else lambda key: (-sums[key].cost, key))
    if args.json:
        say_json([{"key": key, **of_spent(sums[key])} for key in keys])
    elif not keys:
        say(f"Nothing was spent since {moment(since)} UTC. To look further back, give --since 7d.")
    else:
        total = sum(sums.values(), Spent())
        rows = [_row(key, sums[key]) for key in keys] + ([_row("total", total)] if keys[1:] else [])
        say_table((args.by.upper(), "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"), rows)
        say(f"\nSince {moment(since)} UTC." + (" ~ is an estimate." if total.estimated_tokens else ""))
        for model in sorted(unpriced):
            say(f'{model} has no price, so the cost leaves it out. Give it one under [prices."{model}"].')
    return 0


def _start(text: str | None, now: datetime) -> datetime:
    """Spend is kept by the hour."""
    try:
        since = local_midnight(now) if text is None else parse_time(text, now)
    except ValueError as error:
        raise UsageError(f"--since: {error}") from None
    if since > now:
        raise UsageError(f"--since: {moment(since)} UTC is in the future; give an earlier time")
    return local_hour(max(since, _EARLIEST))


def _sums(workspace: Workspace, by: str, since: datetime) -> tuple[dict[str, Spent], set[str]]:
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


def _row(key: str, spent: Spent) -> list[object]:
    return [key, *(f"{count:,}" for count in spent.tokens.counts[:4]), spell_cost(spent)]
