"""`connect`: put our hooks and MCP server into a project's settings for Claude Code or Codex."""

import argparse
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from store.errors import UsageError, UserError
from store.files.layout import UPSTREAM

if TYPE_CHECKING:
    from console.coding_agents.settings import Editor, EntryCommands

_LONGEST_SETTINGS = 4 * 1024 * 1024
_NEXT_STEPS = {
    "claude": "Start Claude Code in this project. Each session appears as an agent.",
    "codex": "Start Codex in this project, trust the project, and approve the new hooks under /hooks.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", choices=tuple(_NEXT_STEPS), help="the coding agent")
    parser.add_argument("--project", metavar="DIR", help="where that agent runs (default: the workspace)")
    parser.add_argument("--remove", action="store_true", help="take our entries out again")
    parser.add_argument("--dry-run", action="store_true", help="show the change without making it")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(root: Path, args: argparse.Namespace) -> int:
    from console.coding_agents.settings import EDITORS

    if os.environ.get("AGENT_CONSOLE_AGENT"):
        raise UserError("an agent may not change its own hooks; run this without AGENT_CONSOLE_AGENT")
    project = Path(args.project or root).resolve()
    if not project.is_dir():
        raise UsageError(f"{project} is not a folder; name the project with --project")
    launch = None if args.remove else _launch(root.resolve(), project, args.program)
    # Every file is understood before any is written.
    edits = {name: _edit(project / name, editor, launch) for name, editor in EDITORS[args.program].items()}
    changes = {name: texts for name, texts in edits.items() if texts[0] != texts[1]}
    if not args.dry_run:
        for name, (_, text) in changes.items():
            _write(project, name, text)
    diffs = {name: _diff(name, *texts) for name, texts in changes.items()}
    if args.json:
        listed = [{"path": str(project / name), "diff": diff} for name, diff in diffs.items()]
        print(json.dumps({"program": args.program, "written": not args.dry_run, "changes": listed}))
    else:
        print(*diffs.values(), _outcome(args, launch, bool(changes)), sep="\n")
    if launch and changes and (project / UPSTREAM).exists():
        print(
            f"Untracked files stop this fleet's sync: have git ignore {' and '.join(changes)}.",
            file=sys.stderr,
        )
    return 0


def _launch(root: Path, project: Path, program: str) -> "EntryCommands":
    from importlib.util import find_spec

    from console.coding_agents.hook_events import session_name
    from console.coding_agents.hooks import launcher
    from console.coding_agents.settings import EntryCommands

    name = session_name(program, project.name)
    hook, mcp = ((*launcher(str(root)), command, "--name", name) for command in ("hook", "mcp"))
    return EntryCommands(hook, mcp if find_spec("mcp") else None)


def _edit(path: Path, editor: "Editor", launch: "EntryCommands | None") -> tuple[str, str]:
    from store.files.safe_files import read_text
    from store.text import one_line

    try:
        text = read_text(path, _LONGEST_SETTINGS) if os.path.lexists(path) else ""
        return text, editor(text, launch)
    except (OSError, ValueError, RecursionError) as error:
        cause = one_line(str(getattr(error, "strerror", None) or error))
        raise UserError(f"cannot read {path}: {cause}\nNothing was changed. Fix it, and try again.") from None


def _write(project: Path, name: str, text: str) -> None:
    from store.files.safe_files import replace_file

    path = project / name
    try:
        if text or path.is_symlink():
            replace_file(path, text or ("{}\n" if path.suffix == ".json" else ""))
            return
        path.unlink()
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}\nFix that, and try again.") from None
    if path.parent != project:
        with suppress(OSError):  # it holds other files
            path.parent.rmdir()


def _diff(name: str, before: str, after: str) -> str:
    from difflib import unified_diff

    from store.text import clean

    return clean(
        "\n".join(unified_diff(before.splitlines(), after.splitlines(), name, name, n=1, lineterm=""))
    )


def _outcome(args: argparse.Namespace, launch: "EntryCommands | None", changed: bool) -> str:
    if args.dry_run and changed:
        return "Nothing was written. Leave out --dry-run to make this change."
    if launch is None:
        return "Disconnected." if changed else "Not connected; nothing to remove."
    outcome = f"{'Connected' if changed else 'Already connected'}. {_NEXT_STEPS[args.program]}"
    if launch.mcp is None:
        outcome += '\nThe MCP server was left out: run `pip install ".[mcp]"` in a clone, and connect again.'
    return outcome
