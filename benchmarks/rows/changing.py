"""One change in a fleet that has a monitor: how soon it shows, and what it costs."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path

from benchmarks.bench import Bench, interleave, pause
from benchmarks.fleets import agent_name, check_in, task_text
from benchmarks.processes import cpu_seconds, since
from benchmarks.results import Figure
from benchmarks.terminal import Terminal

_SHOWN = 3
"""An agent that is on screen, but not selected."""
_FIRST_NEW_TASK = 90_000
_REST = 0.2
_WATCHFILES = "default watchfiles' event"


@dataclass(frozen=True, slots=True)
class _Cost:
    delay: list[float]
    written: list[float]
    cpu: list[float]


def changes(bench: Bench) -> Iterator[Figure]:
    with bench.baseline("data_table", marker=agent_name(30)) as app:
        table = [_bytes_of_update(app, number) for number in range(1, 4)]
    folder = bench.scratch / "watched"
    folder.mkdir()
    smallest: dict[str, _Cost] = {}
    with bench.baseline("watcher", folder) as watcher:
        numbers = count()

        def event() -> float:
            name = f"file-{next(numbers):05}"
            watcher.read_for(pause(0.05))
            start = time.perf_counter()
            (folder / name).write_text("text")
            return since(start, watcher.expect(name))

        for size in bench.sizes:
            costs, unseen, events = _measure(bench, size, event)
            smallest = smallest or costs
            for what, cost in costs.items():
                yield Figure(
                    f"A {what} to the screen, {size:,} agents", "ms", cost.delay, _WATCHFILES, events, 1
                )
                work = "… CPU of console and monitor for it"
                if costs is smallest:
                    yield Figure(work, "ms", cost.cpu)
                else:
                    yield Figure(work, "ms", cost.cpu, f"ours at {bench.sizes[0]:,}", smallest[what].cpu)
            written = costs["check-in"].written
            yield Figure(
                f"Bytes for one changed row, {size:,} agents", "B", written, "`DataTable`", table, 1 / 20
            )
            yield Figure("… off screen", "B", unseen, limit=0)


def _measure(
    bench: Bench, size: int, event: Callable[[], float]
) -> tuple[dict[str, _Cost], list[float], list[float]]:
    root, repeats = bench.fleet(size), bench.repeats(11)
    for stale in root.glob("tasks/available/TASK-9????.md"):
        stale.unlink()
    for number in (_SHOWN, size - 1):
        check_in(root, number, risk=0.1)
    risks, tasks = cycle(range(11, 40)), count(_FIRST_NEW_TASK)
    events: list[float] = []

    def report(number: int = _SHOWN) -> str:
        risk = next(risks)
        check_in(root, number, risk=risk / 100)
        return rf"{agent_name(number)}.{{0,400}}0\.{risk}"

    with bench.watched(size) as (console, monitor):

        def cost_of(change: Callable[[], str]) -> _Cost:
            cost = _Cost([], [], [])
            for _ in range(repeats):
                console.read_for(0.01)
                console.chunks.clear()
                cpu, start = cpu_seconds([console.pid, monitor]), time.perf_counter()
                cost.delay.append(since(start, console.expect(change())))
                console.read_for(pause(_REST))
                cost.cpu.append((cpu_seconds([console.pid, monitor]) - cpu) * 1000)
                cost.written.append(sum(len(data) for _, data in console.chunks))
                events.append(event())
            return cost

        markers = []

        def off_screen() -> float:
            markers.append(report(size - 1))
            return console.read_for(_REST * 1.5)

        checkin = cost_of(report)
        (unseen,) = interleave(bench.repeats(5), off_screen)
        console.press("G", markers[-1])  # silence counts only if the change was taken in
        console.press("4", "Write part")
        console.read_for(0.5)
        task = cost_of(lambda: _add_task(root, next(tasks)))
    return {"check-in": checkin, "task file": task}, unseen, events


def _add_task(root: Path, number: int) -> str:
    """Its priority puts it on screen."""
    title = f"Urgent{number}"
    (root / f"tasks/available/TASK-{number}.md").write_text(task_text(number, title, 1))
    return title


def _bytes_of_update(app: Terminal, number: int) -> float:
    app.chunks.clear()
    app.press("u", f"KEY{number:05}")
    app.read_for(0.3)
    return sum(len(data) for _, data in app.chunks)
