"""The commands that only look."""

import argparse

from console.commands.arguments.shared import Adder, completes, count, with_agent


def add_queries(add: Adder) -> None:
    status = add("status", "queries:status", "the fleet; exits with 3 if something needs attention")
    status.add_argument("--ended", action="store_true", help="with the coding sessions that have ended")
    status.add_argument(
        "--all",
        action="store_const",
        dest="handler",
        const="workspaces:status",
        default="queries:status",
        help="of all your workspaces",
    )
    with_agent(add("show", "queries:show", "one agent, with its history"))
    logs = with_agent(add("logs", "logs:logs", "an agent's log"))
    logs.add_argument("-f", "--follow", action="store_true", help="keep printing new lines")
    logs.add_argument("-n", "--lines", type=count, default=200, metavar="N", help="how many (default: 200)")
    with_agent(add("peek", "terminals:peek", "an agent's screen"))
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
        completes(listing.add_argument("--agent", metavar="AGENT", help="only this agent's"), "agent")
    for listing in (notes, events, search):
        listing.add_argument(
            "--limit", type=count, default=1000, metavar="N", help="the latest N, or 0 for all (1000)"
        )
    diagnose = add("diagnose", "diagnose:diagnose", "the cause of a crash, from any log")
    completes(diagnose.add_argument("file", metavar="FILE", help="a log; - is standard input"), "file")
    diagnose.add_argument("--exit-code", type=int, metavar="N", help="the exit status, if you know it")


def _since(command: argparse.ArgumentParser, default: str) -> argparse.ArgumentParser:
    command.add_argument(
        "--since", metavar="TIME", help=f"like 2026-03-01, 03:10 or 12h (default: {default})"
    )
    return command
