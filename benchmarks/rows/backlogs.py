"""Work that piles up: it must delay no restart, and cost no more than its size."""

import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks import fleets, supervisors
from benchmarks.bench import Bench, interleave, pause
from benchmarks.processes import Failed, cpu_seconds, own, run, settle, wait_until
from benchmarks.results import Figure
from benchmarks.supervisors import NAMES, Supervised
from benchmarks.tools import CHECKOUT

_STREAMS, _STREAM_BYTES = 25, 2 << 20
_MAILBOXES = 50_000
_TASKS = 5_000
_MOST_KILLS = 25
_RECORDED_STREAM = CHECKOUT / "tests/coding_agents/recorded/claude-normal-stream.jsonl"
_FAILING = json.dumps(["/bin/sh", "-c", "echo 'ERROR: Missing environment variable: API_KEY'; exit 1"])


def restart_in_backlog(bench: Bench) -> Iterator[Figure]:
    with ExitStack() as stack:
        fleet = supervisors.start_ours(bench.tools, bench.scratch / "backlog", stack)
        settle([fleet.pid])
        quiet = _restarts(fleet, lambda: True, 11)
        for backlog, measure in (
            (f"{_STREAMS} unread 2 MiB streams", _during_streams),
            (f"{_MAILBOXES:,} new mailboxes", _during_mailboxes),
        ):
            samples = measure(fleet)
            yield Figure(f"Kill to restarted, during {backlog}", "ms", samples, "a quiet restart", quiet, 10)
            yield Figure(f"… the slowest of {len(samples)}", "ms", [max(samples)])


def _during_streams(fleet: Supervised) -> list[float]:
    recorded = _RECORDED_STREAM.read_bytes()
    stream = recorded * (_STREAM_BYTES // len(recorded))
    for name in NAMES[:_STREAMS]:  # victims are taken from the other end
        with (fleet.root / f".agent-console/logs/{name}.log").open("ab") as log:
            log.write(stream)
    wait_until(lambda: _is_busy(fleet.pid), "the monitor to notice the streams")
    samples = _restarts(fleet, lambda: _is_busy(fleet.pid), _MOST_KILLS)
    finished = f"files WHERE json_extract(entry, '$.offset') = {len(stream)}"
    wait_until(lambda: _count(fleet.root, finished) == _STREAMS, "the streams to be read", 600)
    settle([fleet.pid])
    return samples


def _during_mailboxes(fleet: Supervised) -> list[float]:
    """They are made elsewhere, and moved in while the monitor is stopped, so that it finds all at once."""
    staging = fleet.root.with_name("staging")
    numbers = range(len(NAMES), len(NAMES) + _MAILBOXES)
    for number in numbers:
        (staging / fleets.MAILBOXES / fleets.agent_name(number)).mkdir(parents=True)
        fleets.check_in(staging, number, coherence=0.8, risk=0.1, state="working")
    own(fleet.pid).suspend()
    for name in map(fleets.agent_name, numbers):
        (staging / fleets.MAILBOXES / name).rename(fleet.root / fleets.MAILBOXES / name)
    own(fleet.pid).resume()

    def is_behind() -> bool:
        return _count(fleet.root, "agents") < numbers.stop

    samples = _restarts(fleet, is_behind, _MOST_KILLS)
    wait_until(lambda: not is_behind(), "the mailboxes to be read", 600)
    return samples


def _restarts(fleet: Supervised, goes_on: Callable[[], bool], most: int) -> list[float]:
    samples: list[float] = []
    while len(samples) < most:
        time.sleep(pause(0.15))
        if not goes_on():
            break
        samples.append(fleet.time_restart())
    if not samples:
        raise Failed("the backlog was over before the first kill")
    return samples


def _is_busy(pid: int) -> bool:
    before = cpu_seconds([pid])
    time.sleep(0.1)
    return cpu_seconds([pid]) - before > 0.02


def _count(root: Path, rows: str) -> int:
    """Asked of the database, since `status` would do the monitor's reading for it."""
    path = root / ".agent-console/console.db"
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return int(database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def crash_loops(bench: Bench) -> Iterator[Figure]:
    measures = [partial(_cpu_to_file, bench, agents, _TASKS) for agents in (500, 100)]
    many, few = ([measure()] for measure in measures) if bench.quick else interleave(2, *measures)
    work = f"500 agents crash-loop beside {_TASKS:,} tasks: CPU until all are filed"
    yield Figure(work, "s", many, "100 agents", few, 6)


def suspensions(bench: Bench) -> Iterator[Figure]:
    measures = [partial(_cpu_to_file, bench, 20, tasks) for tasks in (_TASKS, 0)]
    beside, alone = interleave(bench.repeats(5), *measures)
    yield Figure(f"20 suspensions beside {_TASKS:,} finished tasks: CPU", "s", beside, "no tasks", alone, 2)


def _cpu_to_file(bench: Bench, agents: int, tasks: int) -> float:
    """A resting monitor's CPU, from being given failing agents until each has its task and its report."""
    root = bench.scratch / "loops"
    blocked, reports = root / "tasks/blocked", root / "decisions/incidents"
    for folder in (blocked, reports, root / "tasks/done"):
        folder.mkdir(parents=True)
    for number in range(1, tasks + 1):
        (root / f"tasks/done/TASK-{number:05}.md").write_text(fleets.task_text(number, "Write a part", 2))
    (config := root / "agent-console.toml").touch()
    with supervisors.monitor(bench.tools, root) as pid:
        wait_until(lambda: _count(root, "files") >= tasks, "the tasks to be read")
        settle([pid])
        names = map(fleets.agent_name, range(agents))
        config.write_text("".join(f"[agents.{name}]\ncommand = {_FAILING}\n" for name in names))
        before = cpu_seconds([pid])
        run(bench.tools.ours(root, "monitor", "reload"))
        wait_until(lambda: _count(root, "incidents") == agents, "the suspensions", 600)
        unfiled = "incidents WHERE task IS NULL OR report IS NULL"
        wait_until(lambda: not _count(root, unfiled), "their tasks and reports", 600)
        used = cpu_seconds([pid]) - before
    if (written := len(os.listdir(blocked))) != agents:
        raise Failed(f"{agents} suspensions gave {written} blocked tasks")
    shutil.rmtree(root)
    return used
