"""`send`, `peek` and `attach`."""

import os
import subprocess
import sys
from argparse import Namespace

from console.actions import catalog, performing, talking
from console.actions.model import Request
from console.commands.actions import operator_for, report
from console.commands.printing import say, say_json
from console.commands.snapshot import snapshot
from console.workspace.options import Options
from store.errors import UsageError

_MOST_READ = 1024 * 1024


def send(options: Options, args: Namespace) -> int:
    text = sys.stdin.buffer.read(_MOST_READ).decode("utf-8-sig", "replace") if args.text == "-" else args.text
    request = Request(tuple(args.targets), args.reason, text=text)
    with operator_for(options) as operator:
        return report(performing.perform(operator, catalog.ACTIONS["send"], request), args.json)


def peek(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        lines = talking.screen_of(talking.pane_of(look.workspace, look.agent(args.agent).agent))
    if args.json:
        say_json(lines)
    else:
        say("\n".join(lines))
    return 0


def attach(options: Options, args: Namespace) -> int:
    if not (os.isatty(0) and os.isatty(1)):
        raise UsageError("attach needs a terminal. Over SSH, use `ssh -t`; `peek` only prints the screen.")
    with operator_for(options) as operator:
        performing.prepare(operator)
        command = talking.prepare_attach(operator, args.agent)
    return 1 if subprocess.run(command).returncode else 0
