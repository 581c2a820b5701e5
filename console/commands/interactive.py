"""The console, and the demo."""

import gc
import os
import sys
from argparse import Namespace

from console.workspace.options import Options
from store.errors import UsageError


def console(options: Options, args: Namespace, hint: str | None = None) -> int:
    if not _has_terminal():
        from console.commands.queries import status

        code = status(options, args)
        print("The console needs a terminal. Over SSH, use `ssh -t HOST agent-console`.", file=sys.stderr)
        return code
    from console.ui.run import run_console

    gc.freeze()
    gc.enable()
    return run_console(options, hint)


def demo(options: Options, args: Namespace) -> int:
    from console.demo.stage import HINT, await_trouble, staged

    if options.read_only or options.now:
        raise UsageError(
            "the demo runs real processes in its own folder, so it takes neither --read-only nor --now"
        )
    for name in ("AGENT_CONSOLE_DB", "AGENT_CONSOLE_HOST", "AGENT_CONSOLE_WORKSPACE"):
        os.environ.pop(name, None)
    with staged() as root:
        if _has_terminal():
            return console(Options(root), args, HINT)
        await_trouble(root)
        console(Options(root), args)
        return 0


def _has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"
