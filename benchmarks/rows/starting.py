"""From starting a program to its first use."""

import json
import time
from collections.abc import Iterator, Mapping
from functools import partial

from benchmarks.bench import FIRST_ROW, Bench, interleave
from benchmarks.processes import ENVIRONMENT, Command, Failed, run, since
from benchmarks.results import Figure
from benchmarks.supervisors import NAMES
from benchmarks.terminal import Terminal

_TOOL_CALL = {
    "session_id": "bench",
    "tool_name": "Bash",
    "tool_input": {"command": "pytest -q"},
    "tool_response": {"stdout": "a line of output\n" * 100},
}


def first_frame(bench: Bench) -> Iterator[Figure]:
    ours, bare = interleave(
        bench.repeats(9),
        partial(_time_to, "Quit", bench.tools.ours(bench.fleet(100))),
        partial(_time_to, "READY", bench.tools.script("bare")),
    )
    yield Figure("Start to first frame", "ms", ours, "bare", bare, 1.3)


def real_rows(bench: Bench) -> Iterator[Figure]:
    pm2 = bench.pm2
    ours, bare, monit = interleave(
        bench.repeats(7),
        partial(_time_to, FIRST_ROW, bench.tools.ours(bench.fleet(100))),
        partial(_time_to, "READY", bench.tools.script("bare", "sqlmodel")),
        partial(_time_to, FIRST_ROW, [*pm2.client, "monit"], pm2.env) if pm2 else None,
    )
    work = "Start to real rows, 100 agents"
    yield Figure(work, "ms", ours, "bare plus `import sqlmodel`", bare, 1.25)
    yield Figure(work, "ms", ours, "`pm2 monit`", monit, 1)


def large_start(bench: Bench) -> Iterator[Figure]:
    sizes = sorted({100, *bench.sizes})
    starts = (partial(_time_to, FIRST_ROW, bench.tools.ours(bench.fleet(size))) for size in sizes)
    small, *larger = interleave(bench.repeats(5), *starts)
    for size, ours in zip(sizes[1:], larger, strict=True):
        work = f"Start to real rows, {size:,} agents and task files, {size * 100:,} events"
        yield Figure(work, "ms", ours, "ours at 100", small, 2)


def status(bench: Bench) -> Iterator[Figure]:
    root, peer = bench.ours.root, bench.supervisord
    ours, imported, theirs = interleave(
        bench.repeats(9),
        partial(_time_run, bench.tools.ours(root, "status"), NAMES[-1], codes=(0, 3)),
        partial(_time_run, [bench.tools.python, "-c", "import sqlmodel"]),
        partial(_time_run, [*peer.client, "status"], NAMES[-1]) if peer else None,
    )
    yield Figure("`status`, 100 agents", "ms", ours, "`import sqlmodel`", imported, 1.4)
    yield Figure("`status`, 100 agents", "ms", ours, "`supervisorctl status`", theirs)


def hooks(bench: Bench) -> Iterator[Figure]:
    root = bench.scratch / "hooks"
    root.mkdir()
    env = ENVIRONMENT | {"AGENT_CONSOLE_AGENT": FIRST_ROW}
    inbox = root / ".agent-console/mailboxes" / FIRST_ROW / "inbox.jsonl"

    def report(*arguments: str, event: str = "") -> float:
        before = inbox.stat().st_size if inbox.exists() else 0
        stdin = json.dumps(_TOOL_CALL | {"hook_event_name": event}) if event else ""
        elapsed = _time_run(bench.tools.ours(root, *arguments), env=env, stdin=stdin)
        if not inbox.exists() or inbox.stat().st_size == before:  # a hook exits 0 whatever happens
            raise Failed(f"{arguments[0]} {event} wrote nothing to the mailbox")
        return elapsed

    before, after, checkin, python = interleave(
        bench.repeats(31),
        partial(report, "hook", event="PreToolUse"),
        partial(report, "hook", event="PostToolUse"),
        partial(report, "checkin", "--coherence", "0.8", "--risk", "0.1"),
        partial(_time_run, [bench.tools.python, "-c", "pass"]),
    )
    for work, ours in (
        ("`hook`, before a tool", before),
        ("`hook`, after it", after),
        ("`checkin`", checkin),
    ):
        yield Figure(work, "ms", ours, "`python -c pass`", python, 3)


def _time_to(marker: str, command: Command, env: Mapping[str, str] = ENVIRONMENT) -> float:
    with Terminal(command, env) as terminal:
        return since(terminal.started, terminal.expect(marker))


def _time_run(
    command: Command,
    marker: str = "",
    env: Mapping[str, str] = ENVIRONMENT,
    stdin: str = "",
    codes: tuple[int, ...] = (0,),
) -> float:
    start = time.perf_counter()
    output = run(command, env, stdin, codes)
    elapsed = since(start)
    if marker not in output:
        raise Failed(f"{command[0]} did not print {marker}")
    return elapsed
