"""What was spent: a month must be nearly as quick to ask for as a day."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, interleave
from benchmarks.processes import Failed, run, since
from benchmarks.results import Figure


def usage(bench: Bench) -> Iterator[Figure]:
    def timed(root: Path, by: str) -> float:
        start = time.perf_counter()
        printed = run(bench.tools.ours(root, "usage", "--since", "30d", "--by", by))
        if "$" not in printed:
            raise Failed(f"`usage` gave no cost:\n{printed}")
        return since(start)

    month, day = bench.scratch / "month", bench.scratch / "day"
    for root, days in ((month, 30), (day, 1)):
        (root / ".agent-console").mkdir(parents=True)
        run(bench.tools.script("spend", root, str(days)))
    for by in ("agent", "day"):
        long, short = interleave(bench.repeats(9), partial(timed, month, by), partial(timed, day, by))
        yield Figure(f"`usage --by {by}`, 30 days of 50 agents", "ms", long, "one day", short, 2)
