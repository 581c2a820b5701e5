"""The command line. Nothing heavy is imported until a command runs."""

import argparse
import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from console.actions.names import HELP
from console.commands import checkin, connect, mcp
from console.commands.main import split_arguments
from console.workspace.options import Options
from store.durations import parse_duration
from store.errors import UsageError
from store.files import layout
from store.files.holding import defer_suspension
from store.records.vocabulary import Category

Adder = Callable[..., argparse.ArgumentParser]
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
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized") and any(flag in message.split() for flag in _GLOBAL_FLAGS):
            raise UsageError(f"{message}. {', '.join(_GLOBAL_FLAGS)} go before the command.")
        if "invalid choice" in message and "COMMAND" in message:
            from store.spelling import likely_meant

            typed, *known = message.split("'")[1::2]
            close = _OTHER_TOOLS_COMMANDS.get(typed) or likely_meant(typed, known)
            message = f"there is no command {typed}" + (f"; did you mean {close}?" if close else "")
        raise UsageError(f"{message}\nSee `{self.prog} --help`.")


def run(arguments: list[str]) -> int:
    ours, program = _without_program(arguments)
    try:
        args = build_parser().parse_args(ours, argparse.Namespace(command=program))
    except SystemExit:  # help was printed
        return 0
    database = args.db or os.environ.get("AGENT_CONSOLE_DB") or None
    options = Options(Path(_workspace_of(args, database)), database, args.read_only, args.now)
    if args.at is not None:
        options = options.looking_back(_past_time(args.at, args.now or datetime.now(UTC)))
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


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="agent-console",
        description="A terminal console and monitor for fleets of AI agents.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _completes(parser.add_argument("-C", dest="workspace", metavar="DIR", help="the workspace"), "dir")
    parser.add_argument(
        "--home", action="store_true", help="your own workspace, with all your coding sessions"
    )
    parser.add_argument("--db", metavar="URL", help="a SQLite path or a postgresql:// URL")
    parser.add_argument("--read-only", action="store_true", help="change nothing on disk, and refuse actions")
    parser.add_argument("--now", metavar="TIME", type=_time, help="an ISO 8601 time that replaces the clock")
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
    for add_group in (
        _add_queries,
        _add_actions,
        _add_task,
        _add_review,
        _add_monitor,
        _add_for_agents,
        _add_setup,
    ):
        add_group(add)
    return parser


def _add_queries(add: Adder) -> None:
    status = add("status", "queries:status", "the fleet; exits with 3 if something needs attention")
    status.add_argument("--ended", action="store_true", help="with the coding sessions that have ended")
    _agent(add("show", "queries:show", "one agent, with its history"))
    logs = _agent(add("logs", "logs:logs", "an agent's log"))
    logs.add_argument("-f", "--follow", action="store_true", help="keep printing new lines")
    logs.add_argument("-n", "--lines", type=_count, default=200, metavar="N", help="how many (default: 200)")
    _agent(add("peek", "terminals:peek", "an agent's screen"))
    usage = add("usage", "usage:usage", "tokens and cost")
    _since(usage, "midnight")
    usage.add_argument("--by", choices=("agent", "model", "day"), default="agent", help="(default: agent)")
    _since(add("digest", "digest:digest", "what happened and what is open, for a handover"), "12h")
    search = _since(add("search", "search:search", "find a text in logs, conversations and reports"), "ever")
    search.add_argument("text", metavar="TEXT", help="taken as it is, but for case")
    add("tasks", "lists:tasks", "the tasks, and what each waits on")
    add("decisions", "lists:decisions", "the threads, facts and decision records")
    add("incidents", "lists:incidents", "the incidents").add_argument(
        "incident", nargs="?", metavar="INCIDENT", help="print this one's report"
    )
    add("corrections", "lists:corrections", "the causes that operators have recorded")
    add("reviews", "lists:reviews", "the reviews")
    notes = add("notes", "lists:notes", "search the notes of past interventions")
    notes.add_argument("text", nargs="*", metavar="TEXT", help="words that a note must hold")
    events = _since(add("events", "lists:events", "what happened, and who did it"), "ever")
    for listing in (events, search):
        _completes(listing.add_argument("--agent", metavar="AGENT", help="only this agent's"), "agent")
    for listing in (notes, events, search):
        listing.add_argument(
            "--limit", type=_count, default=1000, metavar="N", help="the latest N, or 0 for all (1000)"
        )
    diagnose = add("diagnose", "diagnose:diagnose", "the cause of a crash, from any log")
    _completes(diagnose.add_argument("file", metavar="FILE", help="a log; - is standard input"), "file")
    diagnose.add_argument("--exit-code", type=int, metavar="N", help="the exit status, if you know it")


def _add_actions(add: Adder) -> None:
    def action(
        name: str, target: str, several: bool = True, aliases: tuple[str, ...] = ()
    ) -> argparse.ArgumentParser:
        command = add(name, "actions:act", HELP[name], aliases=aliases)
        command.set_defaults(action=name)
        targets = command.add_argument("targets", nargs="+" if several else 1, metavar=target)
        if target.startswith("AGENT"):
            _completes(targets, "agent")
        if name != "reply":
            command.add_argument("--reason", metavar="TEXT", help="why, for the record")
        return command

    resume = action("resume", "AGENT_OR_OUTAGE", aliases=("resume-agent",))
    resume.add_argument("--force", action="store_true", help="overrule a hold or a verdict; needs --reason")
    resume.add_argument(
        "--same-cause", action="store_true", help="name an incident, and resume all who share its cause"
    )
    assign = action("assign-reviewer", "AGENT_OR_SESSION", several=False)
    assign.add_argument(
        "reviewer", nargs="?", metavar="REVIEWER", help="an agent or `operator` (default: the best)"
    )
    assign.add_argument(
        "--force", action="store_true", help="override the collusion and busy rules; needs --reason"
    )
    running = [action(name, "AGENT") for name in ("start", "stop", "restart")]
    adding = action("add", "NAME", several=False)
    adding.usage = "%(prog)s NAME [--terminal] [--cwd DIR] [--env K=V]... [OPTION]... -- COMMAND..."
    adding.set_defaults(handler="adding:add")
    adding.add_argument("--terminal", action="store_true", help="give it a terminal; needs tmux")
    _completes(adding.add_argument("--cwd", metavar="DIR", help="where it runs (default: here)"), "dir")
    adding.add_argument("--env", action="append", metavar="K=V", help="a variable, as typed; repeatable")
    _completes(adding.add_argument("--env-file", metavar="FILE", help="read at every start"), "file")
    scale = action("scale", "AGENT", several=False)
    scale.add_argument("replicas", type=_count, metavar="N", help="they are named AGENT-1 to AGENT-N")
    for command in (resume, *running, adding, scale, action("remove", "AGENT", several=False)):
        command.add_argument(
            "--timeout", type=_duration, metavar="TIME", help="how long to wait (default: 150s)"
        )
        command.add_argument(
            "--no-wait", dest="wait", action="store_false", help="do not wait for the outcome"
        )
    for name in ("approve", "deny"):
        action(name, "AGENT", several=False).add_argument(
            "--request", dest="request_id", metavar="ID", help="only this request, as `show --json` names it"
        )
    send = action("send", "AGENT", several=False)
    send.set_defaults(handler="terminals:send")
    send.add_argument("text", metavar="TEXT", help="the message; - is standard input")
    action("interrupt", "AGENT")
    _agent(add("attach", "terminals:attach", "take over an agent's terminal; Ctrl+Q leaves it", json=False))
    action("use-model", "claude|codex", several=False)
    brake = add("brake", "actions:act", HELP["brake"])
    brake.add_argument(
        "--release",
        dest="action",
        action="store_const",
        const="release-brake",
        default="brake",
        help=HELP["release-brake"],
    )
    brake.add_argument("--reason", metavar="TEXT", help="why, for the record")
    action("forget", "AGENT")
    action("ack", "INCIDENT_OR_OUTAGE")
    action("close", "INCIDENT_OR_OUTAGE")
    correct = action("correct", "INCIDENT", several=False)
    word = correct.add_mutually_exclusive_group(required=True)
    word.add_argument("--cause", metavar="TEXT", help="what really went wrong, in a few words")
    word.add_argument("--withdraw", action="store_true", help="take back the correction of this failure")
    correct.add_argument("--category", choices=[each.value for each in Category], help="default: as it is")
    correct.add_argument("--fix", dest="fixes", action="append", metavar="TEXT", help="repeatable")
    action("ask", "AGENT_OR_INCIDENT", several=False).add_argument(
        "text", metavar="TEXT", help="the question"
    )
    action("reply", "TASK_OR_THREAD", several=False).add_argument(
        "text", metavar="TEXT", help="your decision"
    )


def _add_task(add: Adder) -> None:
    steps = add("task", "", "add, assign or release a task", json=False).add_subparsers(
        required=True, dest="step"
    )
    adding, assign, release = (
        steps.add_parser(
            name, help=HELP[f"task-{name}"], description=HELP[f"task-{name}"], allow_abbrev=False
        )
        for name in ("add", "assign", "release")
    )
    adding.add_argument("title", metavar="TITLE")
    adding.add_argument("--role", metavar="ROLE", help="who may claim it (default: any)")
    adding.add_argument("--priority", type=_count, metavar="N", help="0 is the most urgent (default: 1)")
    adding.add_argument("--after", action="append", metavar="TASK", help="one that it waits on; repeatable")
    adding.add_argument("--text", metavar="TEXT", help="its description, as Markdown")
    assign.add_argument("targets", nargs=1, metavar="TASK")
    assign.add_argument("role", metavar="ROLE")
    release.add_argument("targets", nargs=1, metavar="TASK")
    for name, step in steps.choices.items():
        step.set_defaults(handler="actions:act", action=f"task-{name}")
        step.add_argument("--reason", metavar="TEXT", help="why, for the record")
        step.add_argument("--json", action="store_true", help="print JSON")


def _add_review(add: Adder) -> None:
    steps = add("review", "", "a review's transcript, or a move in it", json=False).add_subparsers(
        required=True, dest="step"
    )
    for name, text in (
        ("show", "the transcript"),
        ("thesis", "the stuck agent's root cause and proposed conditions"),
        ("antithesis", "the reviewer's reasoning and concerns"),
        ("synthesis", "conditions, or the verdict"),
    ):
        step = steps.add_parser(name, help=text, description=text)
        step.set_defaults(handler="review:show" if name == "show" else "review:move")
        step.add_argument("session", metavar="SESSION")
        step.add_argument("--json", action="store_true", help="print JSON")
        if name == "show":
            continue
        step.add_argument(
            "--agent", metavar="ID", help="who moves (default: AGENT_CONSOLE_AGENT, else the operator)"
        )
        step.add_argument("--root-cause", metavar="TEXT")
        step.add_argument("--reasoning", metavar="TEXT")
        step.add_argument("--concern", action="append", default=[], metavar="TEXT", help="repeatable")
        kinds = "max_risk, min_coherence, cooldown, probation or instruction; repeatable"
        step.add_argument("--condition", action="append", default=[], metavar="KIND=VALUE", help=kinds)
        step.add_argument("--verdict", choices=("resume", "block"))


def _add_monitor(add: Adder) -> None:
    monitor = add("monitor", "monitor:monitor", "run, stop or reload this host's monitor")
    monitor.add_argument("order", nargs="?", choices=("stop", "reload"), help="for the one that is running")
    how = monitor.add_mutually_exclusive_group()
    how.add_argument(
        "--once", action="store_true", help="make one pass, finish its effects, print its decisions"
    )
    how.add_argument("--detach", action="store_true", help="run in the background")
    monitor.add_argument("--agents", action="store_true", help="with stop: stop its agents too")
    monitor.add_argument("--reason", metavar="TEXT", help="with reload: why, for the record")


def _add_for_agents(add: Adder) -> None:
    reporting = add("checkin", "", "an agent reports, and is shown its directive", json=False)
    for flag, metavar, text in checkin.FLAGS:  # it parses these itself; they are here for completion
        if flag != "--help":
            reporting.add_argument(flag, help=text, action="store" if metavar else "store_true")
    add("hook", "", "record a coding agent's hook event, read from standard input", json=False)
    mcp.configure(add("mcp", "setup:serve_mcp", "serve an agent its mailbox over MCP", json=False))
    connect.configure(
        add("connect", "setup:connect_agent", "add our hooks to Claude Code or Codex", json=False)
    )


def _add_setup(add: Adder) -> None:
    consult = add("consult", "consult:consult", "have claude or codex answer a brief, with no tools", False)
    consult.add_argument("program", metavar="claude|codex", help="it reads the brief on standard input")
    add("init", "setup:init", "write a commented config")
    doctor = add("doctor", "doctor:doctor", "check the set-up")
    doctor.add_argument("--notify", action="store_true", help="also send a test notice to each channel")
    backup = add("backup", "setup:backup", "write a consistent copy of the database")
    _completes(
        backup.add_argument("file", metavar="FILE", help="a SQLite file that does not exist yet"), "file"
    )
    copy = add("copy-to", "setup:copy_to", "copy the whole fleet into an empty database")
    copy.add_argument("url", metavar="URL", help="a postgresql:// URL or a SQLite path")
    completion = add("completion", "completion:completion", "print a shell completion script", json=False)
    completion.add_argument(
        "shell", choices=("bash", "zsh", "agents"), help="`agents` lists ids for the scripts"
    )


def _agent(command: argparse.ArgumentParser) -> argparse.ArgumentParser:
    _completes(command.add_argument("agent", metavar="AGENT"), "agent")
    return command


def _since(command: argparse.ArgumentParser, default: str) -> argparse.ArgumentParser:
    command.add_argument(
        "--since", metavar="TIME", help=f"like 2026-03-01, 03:10 or 12h (default: {default})"
    )
    return command


def _completes(argument: argparse.Action, kind: str) -> None:
    """Marks an argument for shtab."""
    bash, zsh = {
        "file": ("_shtab_compgen_files", "_files"),
        "dir": ("_shtab_compgen_dirs", "_files -/"),
        "agent": ("_agent_console_agents", "_agent_console_agents"),
    }[kind]
    vars(argument)["complete"] = {"bash": bash, "zsh": zsh}


def _time(text: str) -> datetime:
    try:
        at = datetime.fromisoformat(text.strip())
        if 1970 <= at.year <= 9000:
            return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text[:40]!r} is not an ISO 8601 time, like 2026-03-01T12:00:00Z")


def _past_time(text: str, now: datetime) -> datetime:
    from store.times import parse_time

    try:
        at = parse_time(text, now)
    except ValueError as error:
        raise UsageError(f"--at: {error}") from None
    if at > now:
        raise UsageError(f"--at: {text.strip()} is in the future; give an earlier time")
    return max(at, datetime(1971, 1, 1, tzinfo=UTC))


def _duration(text: str) -> timedelta:
    try:
        return parse_duration(f"{text}s" if text.replace(".", "", 1).isdecimal() else text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a whole number from 0 to 999999999")
    return int(text)
