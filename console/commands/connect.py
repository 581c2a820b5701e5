"""`connect`: put our hooks and MCP server into a project's settings for Claude Code or Codex."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from console.coding_agents.registry import PROGRAMS, connector_of
from store.errors import UsageError, UserError, how_to_add_extra
from store.files.layout import UPSTREAM

if TYPE_CHECKING:
    from console.coding_agents.settings import EntryCommands


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", choices=tuple(PROGRAMS), help="the coding agent")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--project", metavar="DIR", help="where that agent runs (default: the workspace)")
    where.add_argument("--user", action="store_true", help="hooks for every project of yours")
    parser.add_argument(
        "--approvals", action="store_true", help="answer Codex's prompts from here, in place of its dialog"
    )
    parser.add_argument("--remove", action="store_true", help="take our entries out again")
    parser.add_argument("--dry-run", action="store_true", help="show the change without making it")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(root: Path, args: argparse.Namespace) -> int:
    from console.coding_agents import connecting

    if os.environ.get("AGENT_CONSOLE_AGENT"):
        raise UserError("an agent may not change its own hooks; run this without AGENT_CONSOLE_AGENT")
    if args.user:
        project, launch = connecting.user_folder(args.program), connecting.user_launch(args.approvals)
    else:
        project = Path(args.project or root).resolve()
        if not project.is_dir():
            raise UsageError(f"{project} is not a folder; name the project with --project")
        launch = connecting.project_launch(root.resolve(), project, args.program, args.approvals)
    changes = connecting.changes_for(project, args.program, None if args.remove else launch, args.user)
    if not args.dry_run:
        connecting.write_changes(project, changes)
    diffs = {name: _diff(name, *texts) for name, texts in changes.items()}
    if args.json:
        listed = [{"path": str(project / name), "diff": diff} for name, diff in diffs.items()]
        print(json.dumps({"program": args.program, "written": not args.dry_run, "changes": listed}))
    else:
        print(*diffs.values(), _outcome(args, launch, bool(changes)), sep="\n")
    if not args.remove:
        for warning in connecting.switched_off(args.program, root if args.user else project):
            print(f"Warning: {warning}", file=sys.stderr)
    if not args.remove and changes and (project / UPSTREAM).exists():
        print(
            f"Untracked files stop this fleet's sync: have git ignore {' and '.join(changes)}.",
            file=sys.stderr,
        )
    return 0


def _diff(name: str, before: str, after: str) -> str:
    from difflib import unified_diff

    from store.text import clean

    return clean(
        "\n".join(unified_diff(before.splitlines(), after.splitlines(), name, name, n=1, lineterm=""))
    )


def _outcome(args: argparse.Namespace, launch: "EntryCommands", changed: bool) -> str:
    if args.dry_run and changed:
        return "Nothing was written. Leave out --dry-run to make this change."
    if args.remove:
        return "Disconnected." if changed else "Not connected; nothing to remove."
    connector = connector_of(args.program)
    next_step = connector.user_next_step if args.user else connector.project_next_step
    outcome = f"{'Connected' if changed else 'Already connected'}. {next_step}"
    if launch.mcp is None and not args.user:
        outcome += f"\nThe MCP server was left out: {how_to_add_extra('mcp')}, and connect again."
    return outcome
