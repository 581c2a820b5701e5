"""`monitor`."""

import gc
from argparse import Namespace
from contextlib import closing

from console.actions import monitors, reloading
from console.actions.model import Request
from console.actions.performing import prepare, refuse_agents
from console.commands.actions import operator_for, report
from console.commands.printing import say, say_json, say_table
from console.monitor.log import Decision
from console.workspace.options import Options
from store.errors import UsageError


def monitor(options: Options, args: Namespace) -> int:
    if args.order and (args.once or args.detach):
        raise UsageError(f"`monitor {args.order}` takes neither --once nor --detach")
    if args.agents and args.order != "stop":
        raise UsageError("--agents goes with `monitor stop`")
    if args.reason and args.order != "reload":
        raise UsageError("--reason goes with `monitor reload`")
    if options.now and not args.once:
        raise UsageError("a monitor cannot keep running on a fixed clock. Use --now with `monitor --once`.")
    refuse_agents()
    if not (args.order or options.read_only):
        from console.monitor.upkeep.housekeeping import spend_reserve

        spend_reserve(options.root)  # on a full disk, even opening the database takes room
    with operator_for(options) as operator:
        workspace = operator.workspace
        workspace.prepare_to_write()
        if args.order == "stop":
            return report(monitors.stop(operator, args.agents), args.json)
        if args.order == "reload":
            return report(reloading.reload_running(operator, Request(reason=args.reason)), args.json)
        workspace.store.database.check_for_monitor()
        if args.detach:
            prepare(operator)
            return report(monitors.start(operator, Request()), args.json)
        from console.commands.answers import Answers
        from console.monitor import service

        gc.enable()
        if not args.once:
            with closing(Answers(options)) as answers:
                service.run_until_stopped(workspace, answer=answers)
            return 0
        decisions = service.run_once(workspace)
    if args.json:
        say_json([_shape(decision) for decision in decisions])
    elif decisions:
        say_table(
            ("AGENT", "ACTION", "REASON", "REVIEWER", "SESSION"),
            [list(_shape(decision).values()) for decision in decisions],
        )
    else:
        say("Nothing needed a decision.")
    return 0


def _shape(decision: Decision) -> dict[str, str | None]:
    return {
        "agent_id": decision.agent_id,
        "action": decision.action,
        "reason": decision.reason,
        "reviewer_id": decision.reviewer_id,
        "session_id": decision.review_id,
    }
