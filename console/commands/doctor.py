"""`doctor`."""

from argparse import Namespace
from dataclasses import asdict

from console.commands.printing import coloured, say, say_json
from console.doctor.checks import Level, examine
from console.workspace.options import Options
from store.errors import UsageError
from store.text import one_line

_COLOURS = {Level.OK: "dim", Level.WARNING: "yellow", Level.PROBLEM: "red"}


def doctor(options: Options, args: Namespace) -> int:
    findings = list(examine(options, args.notify))
    if args.json:
        say_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            level = coloured(f"{finding.level:<8}", _COLOURS[finding.level])
            say(f"{level} {finding.subject}: {one_line(finding.message, 600)}")
    of_config, *others = findings
    if of_config.level is Level.PROBLEM:
        return UsageError.exit_code
    return 1 if any(finding.level is Level.PROBLEM for finding in others) else 0
