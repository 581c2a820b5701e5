"""Which workspace a hook's event belongs to. Light to import."""

import os

from console.coding_agents.hook_dialect import HookDialect
from store.files import layout

USER_ENTRY = " -I -m console hook --user"
_LONGEST_SETTINGS = 4 * 1024 * 1024


def is_project_entry(command: str) -> bool:
    return " -I -m console -C " in command and " hook --name " in command


def governor_of(project: str) -> str:
    """The workspace that started the session, else the nearest, else the user's own."""
    root = os.environ.get("AGENT_CONSOLE_WORKSPACE") or layout.nearest_workspace(project)
    if root is None:
        root = layout.home_workspace()
        os.makedirs(root, 0o700, exist_ok=True)
    return root


def project_entries(project: str, dialect: HookDialect) -> str | None:
    """The project's own settings, if they hold our hooks. A program looks as far up as its repository."""
    folders = [project]
    while not os.path.lexists(os.path.join(folders[-1], ".git")):
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            folders = [project]
            break
        folders.append(parent)
    for folder in folders:
        path = os.path.join(folder, dialect.project_settings)
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                if is_project_entry(text := file.read(_LONGEST_SETTINGS)):
                    return text
    return None
