"""`doctor`."""

from argparse import Namespace
from dataclasses import asdict

from console.commands.printing import coloured, say, say_json
from console.doctor.checks import Level, examine
from console.workspace.options import Options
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
    problems = {finding.subject for finding in findings if finding.level is Level.PROBLEM}
    if "config" in problems:
        return 2
    return 1 if problems else 0
