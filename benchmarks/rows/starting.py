"""From starting a program to its first use."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.bench import FIRST_ROW, TAKES_KEYS, Bench, interleave
from benchmarks.processes import ENVIRONMENT, Command, Failed, own, run, settle, since
from benchmarks.results import Figure
from benchmarks.supervisors import NAMES, monitor
from benchmarks.terminal import Terminal

_READINGS_OUTDATED_SECONDS = 3.1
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
    pm2, root = bench.pm2, bench.fleet(100)
    baseline = partial(_time_to, "READY", bench.tools.script("bare", "sqlmodel"))
    with _settled_monitor(bench, root):
        ours, usable, bare, monit = interleave(
            bench.repeats(7),
            partial(_time_to, FIRST_ROW, bench.tools.ours(root)),
            partial(_time_to, TAKES_KEYS, bench.tools.ours(root)),
            baseline,
            partial(_time_to, FIRST_ROW, [*pm2.client, "monit"], pm2.env) if pm2 else None,
        )
    work, against = "Start to real rows, 100 agents", "bare plus `import sqlmodel`"
    yield Figure(work, "ms", ours, against, bare, 0.9)
    yield Figure(work, "ms", ours, "`pm2 monit`", monit, 1)
    yield Figure("… until it takes keys", "ms", usable, against, bare)
    alone, bare = interleave(bench.repeats(7), partial(_time_to, FIRST_ROW, bench.tools.ours(root)), baseline)
    yield Figure("… with no monitor", "ms", alone, against, bare, 1.25)


def large_start(bench: Bench) -> Iterator[Figure]:
    sizes = sorted({100, *bench.sizes})
    starts = [partial(_time_to, FIRST_ROW, bench.tools.ours(bench.fleet(size))) for size in sizes]
    with ExitStack() as stack:
        for size in sizes:
            stack.enter_context(_settled_monitor(bench, bench.fleet(size)))
        watched = interleave(bench.repeats(5), *starts)
    for (small, *larger), how in ((watched, ""), (interleave(bench.repeats(5), *starts), ", no monitor")):
        for size, ours in zip(sizes[1:], larger, strict=True):
            work = f"Start to real rows, {size:,} agents and task files, {size * 100:,} events{how}"
            yield Figure(work, "ms", ours, "ours at 100", small, 2)


def status(bench: Bench) -> Iterator[Figure]:
    root, peer = bench.ours.root, bench.supervisord
    answered = partial(_time_run, bench.tools.ours(root, "status"), NAMES[-1], codes=(0, 3))
    supervisorctl = partial(_time_run, [*peer.client, "status"], NAMES[-1]) if peer else None

    def after_work() -> float:
        """An agent that has used CPU since an old reading is read twice, a tenth of a second apart."""
        agent = own(bench.ours.agents[NAMES[0]])
        agent.suspend()  # which costs it a few microseconds
        agent.resume()
        time.sleep(_READINGS_OUTDATED_SECONDS)
        return answered()

    bench.await_stable()
    ours, theirs = interleave(bench.repeats(21), answered, supervisorctl)
    yield Figure("`status`, 100 agents", "ms", ours, "`supervisorctl status`", theirs, 0.5)
    ours, theirs = interleave(bench.repeats(5), after_work, supervisorctl)
    yield Figure(
        "… after a pause in which an agent used CPU", "ms", ours, "`supervisorctl status`", theirs, 0.5
    )
    alone, imported = interleave(
        bench.repeats(9),
        partial(_time_run, bench.tools.ours(root, "--read-only", "status"), NAMES[-1], codes=(0, 3)),
        partial(_time_run, [bench.tools.python, "-c", "import sqlmodel"]),
    )
    yield Figure("… that the monitor does not answer", "ms", alone, "`import sqlmodel`", imported, 1.4)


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


@contextmanager
def _settled_monitor(bench: Bench, root: Path) -> Iterator[None]:
    with monitor(bench.tools, root) as pid:
        settle([pid])
        yield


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
