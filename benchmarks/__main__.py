"""Measures the installed program beside its baselines. A failed row exits 1; a missed target does not."""

import argparse
import fcntl
import json
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir
from pathlib import Path

from benchmarks import results
from benchmarks.bench import Bench
from benchmarks.fleets import SIZES
from benchmarks.processes import Failed, adopt_orphans, end_all
from benchmarks.results import Figure
from benchmarks.rows import (
    answering,
    backlogs,
    changing,
    kubernetes,
    morning,
    replay,
    sessions,
    starting,
    supervising,
    using,
    workspaces,
    writers,
)
from benchmarks.tools import CACHE, Tools

ROWS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "first-frame": starting.first_frame,
    "rows": starting.real_rows,
    "large-start": starting.large_start,
    "keys": using.keys,
    "changes": changing.changes,
    "open": using.opening,
    "idle-console": supervising.idle_console,
    "idle-monitor": supervising.idle_monitor,
    "kill-screen": supervising.kill_to_screen,
    "restart": supervising.restart,
    "backlog": backlogs.restart_in_backlog,
    "crash-loops": backlogs.crash_loops,
    "suspensions": backlogs.suspensions,
    "kubernetes": kubernetes.kubernetes,
    "writers": writers.writers,
    "sessions": sessions.sessions,
    "usage": morning.usage_and_digest,
    "search": morning.search,
    "replay": replay.replay,
    "status": starting.status,
    "status-all": workspaces.status_of_all,
    "hooks": starting.hooks,
    "approval": answering.approval,
    "memory": using.memory,
}


def main() -> int:
    args = _arguments()
    load = os.getloadavg()[0]
    adopt_orphans()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context((CACHE / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failed(f"another run is using {CACHE}; wait for it") from None
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        stack.callback(end_all)
        stack.enter_context(chdir(scratch))
        tools = Tools(args.editable)
        setting = {**results.setting(tools, load), "Repeats": "few (--quick)" if args.quick else "full"}
        soak = args.soak or (10 if args.quick else 600)
        reuse = bool(args.quick or args.only)
        bench = Bench(tools, scratch, stack, args.quick, reuse, tuple(sorted(set(args.sizes))), soak)
        figures, errors = _measure(bench, [name for name in ROWS if name in (args.only or ROWS)])
        print(results.table([figure for row in figures.values() for figure in row]), end="\n\n")
        notes = setting | {f"Error in {name}": error.splitlines()[0] for name, error in errors.items()}
        print(*(f"- {name}: {value}" for name, value in notes.items()), sep="\n")
        rows = {name: [figure.as_json() for figure in row] for name, row in figures.items()}
        args.json.write_text(json.dumps({"setting": setting, "rows": rows, "errors": errors}, indent=1))
        print(f"Every sample is in {args.json}", file=sys.stderr)
    return 1 if errors else 0


def _measure(bench: Bench, names: list[str]) -> tuple[dict[str, list[Figure]], dict[str, str]]:
    figures: dict[str, list[Figure]] = {}
    errors = {}
    for name in names:
        start, figures[name] = time.monotonic(), []
        try:
            for figure in ROWS[name](bench):
                figures[name].append(figure)
                print("  " + "  ".join(figure.cells()), file=sys.stderr)
        except Exception as error:  # the other rows are still worth having
            errors[name] = f"{type(error).__name__}: {error}"
            print(error if isinstance(error, Failed) else traceback.format_exc(), file=sys.stderr)
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return figures, errors


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=ROWS, metavar="ROW", help=f"of: {', '.join(ROWS)}")
    add("--quick", action="store_true", help="few repeats, short waits")
    add("--editable", action="store_true", help="measure this environment's install, and build no wheel")
    add("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES, help="of the reporting fleets")
    add("--soak", type=float, metavar="SECONDS", help="of the memory row: 600, or 10 with --quick")
    add("--json", type=lambda path: Path(path).resolve(), default=CACHE / "results.json", metavar="FILE")
    return parser.parse_args()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"benchmarks: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
