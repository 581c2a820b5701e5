"""`logs`."""

import gc
import json
import select
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from console.coding_agents.streams import readable
from console.commands.printing import say, say_json
from console.commands.snapshot import snapshot
from console.fleet.details import log_of, log_path_of
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.errors import UserError
from store.files.logs import LogFollower
from store.records.agents import Agent

_FOLLOW_MS, _FOLLOW_STORED_MS = 100, 1000


def logs(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        agent = look.agent(args.agent).agent
        batches = _batches(look.workspace, agent, args.lines, args.follow)
        if args.follow:
            gc.enable()
            for batch in batches:  # with --json, one string a line
                print(
                    "".join(f"{json.dumps(line) if args.json else line}\n" for line in batch),
                    end="",
                    flush=True,
                )
            return 0
        lines = [line for batch in batches for line in batch]
    if args.json:
        say_json(lines)
    elif lines:
        say("\n".join(lines))
    else:
        print(f"{agent.id} has no log yet. It would be {log_path_of(agent)}.", file=sys.stderr)
    return 0


def _batches(workspace: Workspace, agent: Agent, backlog: int, follow: bool) -> Iterator[list[str]]:
    log = log_of(workspace, agent)
    shown = log.splitlines() if isinstance(log, str) else []
    yield _readable(shown[-backlog:] if backlog else [])
    if agent.host == workspace.store.host and (follow or isinstance(log, Path)):
        yield from _from_file(workspace.root / log_path_of(agent), backlog, follow)
        return
    while follow and _reader_is_there(_FOLLOW_STORED_MS):
        stored = str(log_of(workspace, agent)).splitlines()
        overlap = next(
            n for n in range(min(len(shown), len(stored)), -1, -1) if shown[len(shown) - n :] == stored[:n]
        )
        yield _readable(stored[overlap:])
        shown = stored


def _from_file(path: Path, backlog: int, follow: bool) -> Iterator[list[str]]:
    with closing(LogFollower(path, backlog)) as follower:
        while True:
            yield _readable(follower.read())
            if follower.problem and path.exists() and not follow:
                raise UserError(f"{path}: {follower.problem}")
            if not follower.has_more and not (follow and _reader_is_there(_FOLLOW_MS)):
                return


def _readable(lines: list[str]) -> list[str]:
    return [shown for line in lines for shown in readable(line)]


def _reader_is_there(wait_ms: int) -> bool:
    """Waits, and notices a closed pipe or terminal even while the log is quiet."""
    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return not watch.poll(wait_ms)
