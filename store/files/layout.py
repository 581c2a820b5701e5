"""Where a workspace is, and what lies in it. Light to import: hooks use it on every tool call."""

import os
import stat

CONFIG = "agent-console.toml"
CRASH_HISTORY = ".agent-crash-history.json"
UPSTREAM = ".agent-upstream.git"
OBSERVED_LOGS = ".agent-logs"
STATE = ".agent-console"
DATABASE = f"{STATE}/console.db"
MAILBOXES = f"{STATE}/mailboxes"
LOGS = f"{STATE}/logs"
MONITOR_LOG = f"{STATE}/monitor.log"
RUNS = f"{STATE}/runs"

_STATUS_FOLDERS = ("available", "claimed", "blocked", "needs_input", "done", "failed", "failures")
_MARKS = (
    CONFIG,
    STATE,
    CRASH_HISTORY,
    UPSTREAM,
    OBSERVED_LOGS,
    "current_tasks",
    *(f"tasks/{folder}" for folder in _STATUS_FOLDERS),
    *(f"decisions/{folder}" for folder in ("threads", "facts", "incidents")),
)
_LONGEST_ID = 64


def is_workspace(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, mark)) for mark in _MARKS)


def find_workspace(named: str | None = None) -> str:
    """The named folder, else the environment's, else the nearest one upward, else the current folder."""
    named = named or os.environ.get("AGENT_CONSOLE_WORKSPACE")
    if named:
        return os.path.realpath(named)
    start = folder = os.getcwd()
    while not is_workspace(folder):
        parent = os.path.dirname(folder)
        if parent == folder:
            return start
        folder = parent
    return folder


def make_folder(path: str) -> None:
    """Create a folder and its parents with the permissions and group of the folder above them."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    make_folder(parent)
    above = os.stat(parent)
    try:
        os.mkdir(path)
    except FileExistsError:
        if os.path.isdir(path):
            return
        raise
    _share(path, above.st_gid, above.st_mode & 0o3777)


def share_file(descriptor: int, folder: str) -> None:
    """Let whoever may read or write the folder do the same to a file in it, whatever our umask."""
    above = os.stat(folder)
    widest = 0o664 if above.st_mode & stat.S_ISVTX else 0o666  # as in /tmp, strangers may not write
    _share(descriptor, above.st_gid, above.st_mode & widest)


def share_lock(descriptor: int, folder: str) -> None:
    """Let only those who may write the folder open a file in it, since a reader could lock it."""
    above = os.stat(folder)
    writers = above.st_mode & (0o020 if above.st_mode & 0o1000 else 0o022)
    _share(descriptor, above.st_gid, 0o600 | writers | writers << 1, trusted=0o060)


def _share(target: str | int, group: int, mode: int, trusted: int = 0o020) -> None:
    try:
        os.chown(target, -1, group)
    except OSError:
        mode &= ~trusted  # our own group is not the one that was trusted
    try:  # noqa: SIM105 - contextlib is slow to import
        os.chmod(target, mode)
    except OSError:
        pass  # another operator made it, or the file system has no modes


def make_state_folder(root: str) -> str:
    """Create our folder, hidden from git: one untracked file freezes some fleets' sync."""
    folder = os.path.join(root, STATE)
    make_folder(folder)
    ignore = os.path.join(folder, ".gitignore")
    if not os.path.exists(ignore) or not os.path.getsize(ignore):
        with open(ignore, "w") as file:
            share_file(file.fileno(), folder)
            file.write("*\n")
    return folder


def agent_id_fault(agent_id: str) -> str | None:
    """Why this cannot name an agent, or None if it can. Ids become folder names and arguments."""
    if not 0 < len(agent_id) <= _LONGEST_ID or len(agent_id.encode(errors="replace")) > 200:
        return f"an agent id has 1 to {_LONGEST_ID} characters"
    if not agent_id[0].isalnum() or not all(char.isalnum() or char in "._-" for char in agent_id):
        return "an agent id has only letters, digits, '.', '_' and '-', and begins with a letter or digit"
    if agent_id.upper().startswith(("REV-", "INC-")):
        return "an agent id may not begin with REV- or INC-, which name sessions and incidents"
    if agent_id in ("operator", "monitor"):
        return "an agent id may not be 'operator' or 'monitor', which name the other parties of a review"
    return None
