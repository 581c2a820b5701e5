"""Replays recorded runs through the stall and loop rules, and prints how many each flags.

    python -m scripts.stall_rates RUNS.jsonl [--held-out]

A line of the file is {"source": "owner/repo:path", "outcome": "resolved" or other, "steps": [...]}, and a
step is [tool, input digest, result digest, failed or null, _, _, _, result length, marks]. The mark `e`
stands in for a null `failed`, and `p` is a call that waits on purpose.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from console.rules.reports import with_tool_call
from console.rules.stuck import alarm_of, stall_of
from store.mailbox.lines import parse_fields
from store.records.agents import Agent
from store.records.policy import Policy
from store.records.reports import ToolCall

Recorded = dict[str, Any]
_SEED = 13
_AT = datetime(2026, 1, 1, tzinfo=UTC)


def half_of(path: Path, held_out: bool) -> Iterator[tuple[tuple[bool, str], Recorded]]:
    """Half of each source's good runs, and half of its others, each with that outcome and source."""
    groups = defaultdict(list)
    for run in sorted(map(json.loads, path.read_text().splitlines()), key=lambda run: run["source"]):
        groups[run["outcome"] == "resolved", run["source"].partition(":")[0]].append(run)
    for group, runs in sorted(groups.items()):
        random.Random(_SEED).shuffle(runs)
        yield from ((group, run) for run in runs[1 if held_out else 0 :: 2])


def replay(run: Recorded) -> Counter[str]:
    """What the rules make of one run, sent as mailbox lines."""
    agent, policy = Agent("replayed", "here", _AT), Policy()
    first: dict[str, int] = {}
    for number, (tool, given, result, failed, _, _, _, length, marks, *_) in enumerate(run["steps"]):
        line = {"type": "tool_call", "tool": tool, "input": given, "result": result if length else ""}
        line |= {"failed": "e" in marks if failed is None else failed, "polling": "p" in marks}
        call = parse_fields(line, _AT, _AT)
        assert isinstance(call, ToolCall)
        agent = with_tool_call(agent, call, policy)
        for name, rut in (("stall", stall_of(agent)), ("loop", alarm_of(agent))):
            if rut:
                first.setdefault(name, number)
    counts = Counter(["runs", *first])
    if "stall" in first and first["stall"] < first.get("loop", len(run["steps"])):
        counts["stall before any loop"] = 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the stall and loop rules on recorded runs.")
    parser.add_argument("runs", type=Path)
    parser.add_argument("--held-out", action="store_true", help="the half that nothing may be tuned on")
    args = parser.parse_args()
    totals: dict[tuple[bool, str], Counter[str]] = defaultdict(Counter)
    for (is_good, source), run in half_of(args.runs, args.held_out):
        counts = replay(run)
        totals[is_good, source] += counts
        totals[is_good, "all"] += counts
    for (is_good, source), counts in sorted(totals.items()):
        flagged = ", ".join(f"{name} {counts[name]}" for name in ("stall", "stall before any loop", "loop"))
        print(f"{'solved' if is_good else 'at a limit':<11}{source:<30}{counts['runs']:>4} runs: {flagged}")


if __name__ == "__main__":
    main()
