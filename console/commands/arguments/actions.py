"""The commands by which an operator changes something."""

import argparse

from console.actions.names import HELP
from console.commands.arguments.shared import Adder, completes, count, duration, with_agent
from store.records.vocabulary import Category


def add_actions(add: Adder) -> None:
    def action(
        name: str, target: str, several: bool = True, aliases: tuple[str, ...] = ()
    ) -> argparse.ArgumentParser:
        command = add(name, "actions:act", HELP[name], aliases=aliases)
        command.set_defaults(action=name)
        targets = command.add_argument("targets", nargs="+" if several else 1, metavar=target)
        if target.startswith("AGENT"):
            completes(targets, "agent")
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
    completes(adding.add_argument("--cwd", metavar="DIR", help="where it runs (default: here)"), "dir")
    adding.add_argument("--env", action="append", metavar="K=V", help="a variable, as typed; repeatable")
    completes(adding.add_argument("--env-file", metavar="FILE", help="read at every start"), "file")
    scale = action("scale", "AGENT", several=False)
    scale.add_argument("replicas", type=count, metavar="N", help="they are named AGENT-1 to AGENT-N")
    for command in (resume, *running, adding, scale, action("remove", "AGENT", several=False)):
        command.add_argument(
            "--timeout", type=duration, metavar="TIME", help="how long to wait (default: 150s)"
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
    with_agent(
        add("attach", "terminals:attach", "take over an agent's terminal; Ctrl+Q leaves it", json=False)
    )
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


def add_task(add: Adder) -> None:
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
    adding.add_argument("--priority", type=count, metavar="N", help="0 is the most urgent (default: 1)")
    adding.add_argument("--after", action="append", metavar="TASK", help="one that it waits on; repeatable")
    adding.add_argument("--text", metavar="TEXT", help="its description, as Markdown")
    assign.add_argument("targets", nargs=1, metavar="TASK")
    assign.add_argument("role", metavar="ROLE")
    release.add_argument("targets", nargs=1, metavar="TASK")
    for name, step in steps.choices.items():
        step.set_defaults(handler="actions:act", action=f"task-{name}")
        step.add_argument("--reason", metavar="TEXT", help="why, for the record")
        step.add_argument("--json", action="store_true", help="print JSON")


def add_review(add: Adder) -> None:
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
