"""`usage`."""

from argparse import Namespace
from datetime import datetime

from console.commands.printing import moment, say, say_json, say_table
from console.commands.shapes import of_spent
from console.commands.snapshot import snapshot
from console.commands.times import since_of
from console.fleet.money import spell_cost, spend_by
from console.ingest.ingest import Ingest
from console.workspace.options import Options
from store.records.spend import Spent
from store.times import local_hour, local_midnight


def usage(options: Options, args: Namespace) -> int:
    def read_on(ingest: Ingest) -> None:
        ingest.spend.catch_up(_start(args.since, ingest.workspace.now()))

    with snapshot(options, read_on) as look:
        since = _start(args.since, look.workspace.now())
        sums, unpriced = spend_by(look.workspace, args.by, since)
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
    return local_hour(since_of(text, now) or local_midnight(now))


def _row(key: str, spent: Spent) -> list[object]:
    return [key, *(f"{count:,}" for count in spent.tokens.counts[:4]), spell_cost(spent)]
