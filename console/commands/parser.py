"""From a command line to its handler. Nothing heavy is imported until a command runs."""

import argparse
import os
from collections.abc import Collection
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from console.commands.arguments.actions import add_actions, add_review, add_task
from console.commands.arguments.queries import add_queries
from console.commands.arguments.setup import add_for_agents, add_monitor, add_setup
from console.commands.arguments.shared import completes, iso_time
from console.commands.arguments.workspaces import add_workspaces
from console.commands.main import split_arguments
from console.workspace.options import Options
from store.errors import UsageError
from store.files import layout
from store.files.holding import defer_suspension

_GLOBAL_FLAGS = ("-C", "--home", "--db", "--read-only", "--now", "--at")
_BEGIN_A_WORKSPACE = ("init", "add", "connect", "mcp")
"""Outside any workspace these use the current folder, and the others the user's own workspace."""
_ABOUT_TASKS = ("tasks", "task", "decisions", "reply")
"""Outside any workspace these use the nearest folder that has another tool's tasks or decisions."""
_OTHER_TOOLS_COMMANDS = {
    **dict.fromkeys(("top", "ps", "ls", "list"), "status"),
    **dict.fromkeys(("describe", "inspect", "info"), "show"),
    "tail": "logs",
    "kill": "stop",
}
_EPILOG = """\
With no command, it opens the console.
Exit codes: 0 fine, 1 failed or refused, 2 usage or config error, 3 something needs attention,
4 no such agent, session, incident or task, 5 accepted but not verified."""


class _Parser(argparse.ArgumentParser):
    command_names: Collection[str] = ()

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized") and any(flag in message.split() for flag in _GLOBAL_FLAGS):
            raise UsageError(f"{message}. {', '.join(_GLOBAL_FLAGS)} go before the command.")
        raise UsageError(f"{message}\nSee `{self.prog} --help`.")

    def refuse_unknown_command(self, arguments: list[str]) -> None:
        """argparse would list every command, and suggest none."""
        flags, typed, _ = split_arguments(arguments)
        if typed is None or typed in self.command_names or flags.keys() & {"-h", "--help"}:
            return
        from store.spelling import likely_meant

        close = _OTHER_TOOLS_COMMANDS.get(typed) or likely_meant(typed, self.command_names)
        self.error(f"there is no command {typed}" + (f"; did you mean {close}?" if close else ""))


def run(arguments: list[str]) -> int:
    ours, program = _without_program(arguments)
    parser = build_parser()
    parser.refuse_unknown_command(ours)
    try:
        args = parser.parse_args(ours, argparse.Namespace(command=program))
    except SystemExit:  # help was printed
        return 0
    database = args.db or os.environ.get("AGENT_CONSOLE_DB") or None
    options = Options(Path(_workspace_of(args, database)), database, args.read_only, args.now)
    if args.at is not None:
        from console.commands.times import past_time

        options = options.looking_back(past_time("--at", args.at, args.now or datetime.now(UTC)))
    defer_suspension()
    module, _, function = ("setup:version" if args.version else args.handler).partition(":")
    code: int = getattr(import_module(f"console.commands.{module}"), function)(options, args)
    return code


def _workspace_of(args: argparse.Namespace, database: str | None) -> str:
    if args.home and args.workspace:
        raise UsageError("--home and -C each name a workspace; give one of them.")
    if args.home:
        return layout.home_workspace()
    if args.begins_workspace:
        return layout.find_workspace(args.workspace)
    root = layout.workspace_to_open(args.workspace, database)
    is_outside = root == layout.home_workspace() != layout.find_workspace(args.workspace)
    if is_outside and args.is_about_tasks:
        from store.workspace.scan import nearest_with_tasks_or_decisions

        return str(nearest_with_tasks_or_decisions(Path.cwd()) or root)
    return root


def _without_program(arguments: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """Ours, and the words after the `--` of `add`. Given those, argparse would drop any further `--`."""
    _, command, rest = split_arguments(arguments)
    end = rest.index("--") if "--" in rest else len(rest)
    if command != "add" or {"-h", "--help"} & set(rest[:end]):
        return arguments, ()
    if not rest[end + 1 :]:
        raise UsageError("put the command after --, as in: agent-console add worker -- python3 worker.py")
    return arguments[: len(arguments) - len(rest) + end], tuple(rest[end + 1 :])


def build_parser() -> _Parser:
    parser = _Parser(
        prog="agent-console",
        description="A terminal console and monitor for fleets of AI agents.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    completes(parser.add_argument("-C", dest="workspace", metavar="DIR", help="the workspace"), "dir")
    parser.add_argument(
        "--home", action="store_true", help="your own workspace, with all your coding sessions"
    )
    parser.add_argument("--db", metavar="URL", help="a SQLite path or a postgresql:// URL")
    parser.add_argument("--read-only", action="store_true", help="change nothing on disk, and refuse actions")
    parser.add_argument(
        "--now", metavar="TIME", type=iso_time, help="an ISO 8601 time that replaces the clock"
    )
    parser.add_argument(
        "--at", metavar="TIME", help="show the fleet as it was: 03:10, 12h or an ISO 8601 time"
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    parser.set_defaults(handler="interactive:console", json=False, ended=False, begins_workspace=False)
    parser.set_defaults(is_about_tasks=False)
    commands = parser.add_subparsers(metavar="COMMAND", title="commands")

    def add(
        name: str, handler: str, text: str, json: bool = True, aliases: tuple[str, ...] = ()
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=text, allow_abbrev=False, aliases=aliases)
        command.set_defaults(handler=handler, begins_workspace=name in _BEGIN_A_WORKSPACE)
        command.set_defaults(is_about_tasks=name in _ABOUT_TASKS)
        if json:
            command.add_argument("--json", action="store_true", help="print JSON")
        return command

    add("demo", "interactive:demo", "a live sample fleet in a temporary folder", json=False)
    groups = (
        add_queries,
        add_workspaces,
        add_actions,
        add_task,
        add_review,
        add_monitor,
        add_for_agents,
        add_setup,
    )
    for add_group in groups:
        add_group(add)
    parser.command_names = commands.choices.keys()
    return parser
