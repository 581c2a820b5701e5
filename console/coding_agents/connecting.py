"""Puts our entries into a project's or a user's settings files, and tells what keeps them from running."""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from console.coding_agents.hook_events import session_name
from console.coding_agents.hook_routing import USER_ENTRY, project_entries
from console.coding_agents.hooks import launcher
from console.coding_agents.registry import connector_of, hook_dialect_named, program_named
from console.coding_agents.settings import Editor, EntryCommands
from store.errors import UserError
from store.files.safe_files import read_text, replace_file
from store.text import one_line

Changes = dict[str, tuple[str, str]]
"""Each file's text before and after."""

_LONGEST_SETTINGS = 4 * 1024 * 1024


def user_folder(program: str) -> Path:
    return program_named(program).home(os.environ)


def user_launch(approvals: bool) -> EntryCommands:
    return EntryCommands((sys.executable, *USER_ENTRY.split()), None, approvals)


def project_launch(root: Path, project: Path, program: str, approvals: bool) -> EntryCommands:
    name = session_name(program, project.name)
    hook, mcp = ((*launcher(str(root)), command, "--name", name) for command in ("hook", "mcp"))
    return EntryCommands(hook, mcp if find_spec("mcp") else None, approvals)


def changes_for(folder: Path, program: str, launch: EntryCommands | None, is_user: bool) -> Changes:
    """Every file is understood before any is written."""
    connector = connector_of(program)
    editors = connector.user_editors if is_user else connector.project_editors
    edits = {name: _edit(folder / name, editor, launch) for name, editor in editors.items()}
    return {name: texts for name, texts in edits.items() if texts[0] != texts[1]}


def write_changes(folder: Path, changes: Changes) -> None:
    for name, (_, text) in changes.items():
        _write(folder, name, text)


def is_connected(program: str, project: Path) -> bool:
    return is_connected_for_user(program) or bool(project_entries(str(project), hook_dialect_named(program)))


def is_connected_for_user(program: str) -> bool:
    for name in connector_of(program).user_editors:
        with suppress(OSError, ValueError):
            if USER_ENTRY in read_text(user_folder(program) / name, _LONGEST_SETTINGS):
                return True
    return False


def switched_off(program: str, project: Path) -> list[str]:
    """A warning if hooks are turned off. Of the files that say either way, the most specific decides."""
    switch = connector_of(program).switch
    for path in (*(project / name for name in switch.project_files), user_folder(program) / switch.user_file):
        with suppress(OSError, ValueError, RecursionError):
            settings = switch.settings_in(read_text(path, _LONGEST_SETTINGS))
            if isinstance(settings, dict) and switch.key in settings:
                warning = f"{path} turns hooks off, so ours will not run. Remove its `{switch.key}` setting."
                return [warning] if settings[switch.key] is switch.off else []
    return []


def _edit(path: Path, editor: Editor, launch: EntryCommands | None) -> tuple[str, str]:
    try:
        text = read_text(path, _LONGEST_SETTINGS) if os.path.lexists(path) else ""
        return text, editor(text, launch)
    except (OSError, ValueError, RecursionError) as error:
        cause = one_line(str(getattr(error, "strerror", None) or error))
        raise UserError(f"cannot read {path}: {cause}\nNothing was changed. Fix it, and try again.") from None


def _write(project: Path, name: str, text: str) -> None:
    path = project / name
    try:
        if text or path.is_symlink():
            project.mkdir(0o700, parents=True, exist_ok=True)
            replace_file(path, text or ("{}\n" if path.suffix == ".json" else ""))
            return
        path.unlink()
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}\nFix that, and try again.") from None
    if path.parent != project:
        with suppress(OSError):  # it holds other files
            path.parent.rmdir()
