"""Looking back: a month of history must be nearly as quick as a day, and must not fill the disk."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, interleave
from benchmarks.processes import Failed, run, since
from benchmarks.results import Figure


def replay(bench: Bench) -> Iterator[Figure]:
    def timed(root: Path, age: str, *command: str) -> float:
        start = time.perf_counter()
        printed = run(bench.tools.ours(root, "--at", age, *command), codes=(0, 3))
        if "agent-7" not in printed:
            raise Failed(f"`--at {age}` did not show the fleet:\n{printed}")
        return since(start)

    day, month = bench.scratch / "busy-day", bench.scratch / "busy-month"
    growth = float(run(bench.tools.script("busy_days", day, month)))
    yield Figure("Versions of 50 busy agents, a day", "MB", [growth], limit=20)
    for command in (("status",), ("show", "agent-7")):
        for age in ("12h", "29d12h"):
            long, short = interleave(
                bench.repeats(9), partial(timed, month, age, *command), partial(timed, day, "12h", *command)
            )
            work = f"`--at {age} {command[0]}`, 30 days of 50 agents"
            yield Figure(work, "ms", long, "`--at 12h` on one day", short, 2)
