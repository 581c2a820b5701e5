"""The morning after: a month must be nearly as quick to ask about as a day, and a search as quick as grep."""

import random
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, interleave
from benchmarks.processes import Command, Failed, run, since
from benchmarks.results import Figure

_QUESTIONS = (
    ("usage", "--since", "30d", "--by", "agent"),
    ("usage", "--since", "30d", "--by", "day"),
    ("digest",),
    ("digest", "--since", "30d"),
)
_WORDS = "request handled worker queue item retry model tokens INFO fetch status ok cache connection"
_SOUGHT = "connection reset by peer"
_LOG_BYTES = 10_000_000


def usage_and_digest(bench: Bench) -> Iterator[Figure]:
    month, day = bench.scratch / "month", bench.scratch / "day"
    for root, days in ((month, 30), (day, 1)):
        (root / ".agent-console").mkdir(parents=True)
        run(bench.tools.script("nights", root, str(days)))
    for question in _QUESTIONS:
        measures = (partial(_timed, bench.tools.ours(root, *question), "$") for root in (month, day))
        long, short = interleave(bench.repeats(9), *measures)
        yield Figure(f"`{' '.join(question)}`, 30 days of 50 agents", "ms", long, "one day", short, 2)


def search(bench: Bench) -> Iterator[Figure]:
    large, small = _logs(bench.scratch / "logs-1g", 100), _logs(bench.scratch / "logs-10m", 1)
    ours = partial(_timed, bench.tools.ours(large, "search", _SOUGHT), _SOUGHT)
    grep = partial(_timed, ("grep", "-rF", _SOUGHT, large / ".agent-console/logs"), _SOUGHT)
    times, greps = interleave(bench.repeats(9), ours, grep)
    yield Figure("`search` in 1 GB of logs", "ms", times, "`grep -rF`", greps, 3)
    peaks = [
        [float(run(bench.tools.script("peak_memory", *bench.tools.ours(root, "search", _SOUGHT))))]
        for root in (large, small)
    ]
    yield Figure("Its peak memory (RSS)", "MiB", peaks[0], "in 10 MB", peaks[1], 1.05)
    shutil.rmtree(large)


def _timed(command: Command, expected: str) -> float:
    start = time.perf_counter()
    printed = run(command)
    if expected not in printed:
        raise Failed(f"{expected!r} is missing from:\n{printed}")
    return since(start)


def _logs(root: Path, count: int) -> Path:
    """Each holds the text once, and its first word in half of its lines."""
    dice, words = random.Random(1), _WORDS.split()
    lines = (f"2026-03-01T12:00:00Z {' '.join(dice.choices(words, k=10))} id={n}\n" for n in range(150_000))
    text = "".join(lines)[:_LOG_BYTES]
    (folder := root / ".agent-console/logs").mkdir(parents=True)
    for number in range(count):
        (folder / f"agent-{number}.log").write_text(f"ERROR {_SOUGHT}\n{text}")
    return root
