"""A console in use: keys, long texts, and memory."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, cycle
from statistics import median

import psutil

from benchmarks import fleets
from benchmarks.bench import CHECKINS_A_SECOND, Bench, interleave, pause
from benchmarks.fleets import LOG_MARKER, REPORT, REPORT_MARKER, agent_name
from benchmarks.processes import MIB, cpu_seconds, run
from benchmarks.results import Figure
from benchmarks.terminal import Terminal
from benchmarks.tools import CACHE

_DOWN_AND_UP = (
    *(("j", agent_name(row)) for row in range(1, 9)),
    *(("k", agent_name(row)) for row in range(7, -1, -1)),
)
_FLAT_PERCENT = 5


def keys(bench: Bench) -> Iterator[Figure]:
    for size in bench.sizes:
        with bench.watched(size) as (console, monitor), bench.baseline("bare") as app, bench.traffic(size):
            console.read_for(2)
            start, cpu = time.monotonic(), [cpu_seconds([pid]) for pid in (console.pid, monitor)]
            ours, bare = interleave(
                bench.repeats(48),
                _typist(console, cycle(_DOWN_AND_UP)),
                _typist(app, (("j", f"KEY{number:05}") for number in count(1))),
            )
            busy = [
                (cpu_seconds([pid]) - before) / (time.monotonic() - start) * 100
                for pid, before in zip((console.pid, monitor), cpu, strict=True)
            ]
        work = f"Key to paint, {size:,} agents, {CHECKINS_A_SECOND} check-ins a second"
        yield Figure(work, "ms", ours, "bare", bare, 3)
        yield Figure("… the slowest key", "ms", [max(ours)], "bare", [max(bare)])
        yield Figure("… the console's CPU meanwhile", "%", busy[:1])
        yield Figure("… the monitor's CPU meanwhile", "%", busy[1:])
    with bench.baseline("data_table", marker=agent_name(30)) as app:
        moves = (("j", agent_name(row)) for row in count(1))
        (table,) = interleave(bench.repeats(9), _typist(app, moves, 0.3))
    yield Figure(work, "ms", ours, "`DataTable` of 10,000, no check-ins", table)


def opening(bench: Bench) -> Iterator[Figure]:
    root = fleets.reading_room(CACHE / "reading")  # beside the cached log, which it links to
    run(bench.tools.ours(root, "status"), codes=(0, 3))

    def ours(key: str, marker: str) -> float:
        with bench.console(root) as console:  # a new one each time, so that nothing is cached
            return console.press(key, marker)

    def rich() -> float:
        with bench.baseline("rich_static", root / REPORT) as app:
            return app.press("o", REPORT_MARKER)

    report, log, static = interleave(
        bench.repeats(3), partial(ours, "5", REPORT_MARKER), partial(ours, "l", LOG_MARKER), rich
    )
    shutil.rmtree(root)
    yield Figure("Open a 5,000-line report", "ms", report, "Rich in a `Static`", static, 1 / 10)
    yield Figure("Open a 1 GB log", "ms", log, "the report, by Rich in a `Static`", static, 1 / 10)


def memory(bench: Bench) -> Iterator[Figure]:
    """Resident memory under check-ins and keys. The first fifth of the soak is its warm-up."""
    size, sizes = bench.sizes[-1], list[float]()
    with bench.baseline("bare") as app:
        bare = [_resident(app)]
    with bench.watched(size) as (console, _), bench.traffic(size):
        press, deadline = _typist(console, cycle(_DOWN_AND_UP), 0.3), time.monotonic() + bench.soak_seconds
        while time.monotonic() < deadline or len(sizes) < 10:
            press()
            sizes.append(_resident(console))
    tenth = len(sizes) // 10
    warm, last = median(sizes[2 * tenth : 3 * tenth]), median(sizes[-tenth:])
    yield Figure(f"Console memory (RSS), {size:,} agents, after the soak", "MiB", [last], "bare", bare, 4)
    work = f"… growth from {warm:.1f} MiB after warm-up, in a soak of {bench.soak_seconds:g} s"
    yield Figure(work, "%", [(last / warm - 1) * 100], limit=_FLAT_PERCENT)


def _typist(terminal: Terminal, moves: Iterable[tuple[str, str]], rest: float = 0.05) -> Callable[[], float]:
    """Each move is a key, and what it paints."""
    left = iter(moves)

    def press() -> float:
        terminal.read_for(pause(rest))
        return terminal.press(*next(left))

    return press


def _resident(terminal: Terminal) -> float:
    return psutil.Process(terminal.pid).memory_info().rss / MIB
