"""Which workspace and agent a hook's event belongs to. Light to import."""

import os

from console.coding_agents import processes
from console.coding_agents.signals import text_at
from store.files import layout
from store.files.proc import stat_of

USER_ENTRY = " -I -m console hook --user"
_PROJECT_FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
_IDENTITY = ("AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "AGENT_CONSOLE_WORKSPACE")
_LONGEST_SETTINGS = 4 * 1024 * 1024


def is_project_entry(command: str) -> bool:
    return " -I -m console -C " in command and " hook --name " in command


def project_of(event: dict[str, object], program: str) -> str:
    """Where the session began. Claude Code's `cwd` follows its shell."""
    began_in = os.environ.get("CLAUDE_PROJECT_DIR") if program == "claude" else None
    return began_in or text_at(event, "cwd") or os.getcwd()


def governor_of(project: str) -> str:
    """The workspace that started the session, else the nearest, else the user's own."""
    root = os.environ.get("AGENT_CONSOLE_WORKSPACE") or layout.nearest_workspace(project)
    if root is None:
        root = layout.home_workspace()
        os.makedirs(root, 0o700, exist_ok=True)
    return root


def project_entries(project: str, program: str) -> str | None:
    """The project's own settings, if they hold our hooks. A program looks as far up as its repository."""
    folders = [project]
    while not os.path.lexists(os.path.join(folders[-1], ".git")):
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            folders = [project]
            break
        folders.append(parent)
    for folder in folders:
        path = os.path.join(folder, _PROJECT_FILES[program])
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                if is_project_entry(text := file.read(_LONGEST_SETTINGS)):
                    return text
    return None


def take_clients_identity(thread_id: str) -> None:
    """Codex's shared daemon runs every session's hooks in the environment of the client that started it."""
    if not _is_under_shared_daemon():
        return
    from console.coding_agents.codex.hook_identity import clients_environment

    own = clients_environment(thread_id)
    for name in _IDENTITY:
        os.environ.pop(name, None)
        if name in own:
            os.environ[name] = own[name]


def _is_under_shared_daemon() -> bool:
    pid = os.getppid()
    for _hop in range(3):  # a shell may stand between
        if "--managed-daemon" in processes.arguments_of(pid):
            return True
        status = stat_of(pid)
        if status is None or status.name == "codex":
            return False
        pid = status.parent
    return False
