"""`logs`."""

import gc
import select
import sys
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from console.coding_agents.conversation import ConversationFollower
from console.commands.log_printer import LogPrinter, for_people
from console.commands.printing import say, say_json
from console.commands.snapshot import snapshot
from console.fleet.details import conversation_of, log_of, log_path_of
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.errors import UsageError, UserError
from store.files.logs import LogFollower
from store.records.agents import Agent

_FOLLOW_MS, _FOLLOW_STORED_MS = 100, 1000
_MOST_BACKLOG_READS = 20


def logs(options: Options, args: Namespace) -> int:
    if args.follow and options.at:
        raise UsageError("the past has nothing to follow; leave out -f or --at")
    with snapshot(options) as look:
        workspace, agent = look.workspace, look.agent(args.agent).agent
        if conversation := conversation_of(workspace, agent, args.lines):
            _print_conversation(conversation, args)
            return 0
        log, path = log_of(workspace, agent), workspace.root / log_path_of(agent)
        stored = log.splitlines() if isinstance(log, str) else []
        if args.follow:
            gc.enable()
            printer = LogPrinter(as_json=args.json)
            printer.print_lines(_last(stored, args.lines))
            if agent.host == workspace.store.host:
                _follow_file(path, args.lines, printer)
            else:
                _follow_stored(workspace, agent, stored, printer)
            return 0
        lines = for_people(
            _read_file(path, args.lines) if isinstance(log, Path) else _last(stored, args.lines)
        )
    if args.json:
        say_json(lines)
    elif lines:
        say("\n".join(lines))
    elif options.at:
        print(f"Nothing is known of what {agent.id} had written by then.", file=sys.stderr)
    elif agent.session:
        print(f"{agent.id} has no conversation yet, or none that you may read here.", file=sys.stderr)
    else:
        print(f"{agent.id} has no log yet. It would be {log_path_of(agent)}.", file=sys.stderr)
    return 0


def _print_conversation(conversation: ConversationFollower, args: Namespace) -> None:
    if args.json and not args.follow:
        say_json(_last(conversation.read(), args.lines))
        return
    gc.enable()
    printer = LogPrinter(as_json=args.json)
    printer.print_lines(_last(conversation.read(), args.lines))
    while args.follow and _reader_is_there(_FOLLOW_MS):
        printer.print_lines(conversation.read())


def _read_file(path: Path, count: int) -> list[str]:
    with closing(LogFollower(path, count)) as follower:
        lines = _backlog(follower)
        if follower.problem:
            raise UserError(f"{path}: {follower.problem}")
    return _last(lines, count)


def _backlog(follower: LogFollower) -> list[str]:
    lines: list[str] = []
    for _ in range(_MOST_BACKLOG_READS):  # a flood has no end
        follower.read().apply_to(lines)
        if not follower.has_more:
            break
    return lines


def _follow_file(path: Path, count: int, printer: LogPrinter) -> None:
    with closing(LogFollower(path, count)) as follower:
        printer.begin(_backlog(follower), count, follower.is_mid_line)
        problem = None
        while follower.has_more or _reader_is_there(_FOLLOW_MS):
            printer.show(follower.read(), follower.is_mid_line, time.monotonic())
            if follower.problem and follower.problem != problem:
                print(f"{path}: {follower.problem}", file=sys.stderr)
            problem = follower.problem


def _follow_stored(workspace: Workspace, agent: Agent, shown: list[str], printer: LogPrinter) -> None:
    while _reader_is_there(_FOLLOW_STORED_MS):
        stored = str(log_of(workspace, agent)).splitlines()
        printer.print_lines(stored[_overlap(shown, stored) :])
        shown = stored


def _overlap(shown: list[str], stored: list[str]) -> int:
    """How many lines at the start of `stored` were shown already. The last of them may have been redrawn."""
    for old in (shown, shown[:-1]):
        for count in range(min(len(old), len(stored)), 0, -1):
            if old[-count:] == stored[:count]:
                return count
    return 0


def _last(lines: list[str], count: int) -> list[str]:
    return lines[max(0, len(lines) - count) :]


def _reader_is_there(wait_ms: int) -> bool:
    """Waits, and notices a closed pipe or terminal even while the log is quiet."""
    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return not watch.poll(wait_ms)
