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
GOOD_RUNS = f"{STATE}/good-runs"
FINGERPRINTS = f"{STATE}/fingerprints.json"
SCRATCH_PREFIX = "agent-console-scratch-"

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
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
_OPEN_TO_AGENTS = (".gitignore", "mailboxes")


def is_workspace(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, mark)) for mark in _MARKS)


def is_scratch(folder: str) -> bool:
    """Whether we made it for one run of a command. A coding program in it answers us, and is no agent."""
    return os.path.basename(folder).startswith(SCRATCH_PREFIX)


def find_workspace(named: str | None = None) -> str:
    """The named folder, else the environment's, else the nearest one upward, else the current folder."""
    named = named or os.environ.get("AGENT_CONSOLE_WORKSPACE")
    if named:
        return os.path.realpath(named)
    return nearest_workspace(os.getcwd()) or os.getcwd()


def workspace_to_open(named: str | None, database: str | None) -> str:
    """As `find_workspace`, but outside any workspace, and with nothing named, it is the user's own."""
    root = find_workspace(named)
    is_named = named or database or os.environ.get("AGENT_CONSOLE_WORKSPACE")
    return root if is_named or is_workspace(root) else home_workspace()


def nearest_workspace(folder: str) -> str | None:
    while not is_workspace(folder):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return folder


def home_workspace() -> str:
    """The user's own workspace, which shows all their coding sessions."""
    state = os.environ.get("XDG_STATE_HOME", "")
    state = state if os.path.isabs(state) else os.path.expanduser("~/.local/state")
    return os.path.realpath(os.path.join(state, "agent-console", "home"))


def make_folder(path: str) -> None:
    """Create a folder and its parents with the permissions and group of the folder above them.

    In the state folder, a new folder or mailbox is for operators only.
    """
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
    mode = above.st_mode & 0o3777
    if _is_for_operators(path):
        mode &= ~_withheld(above.st_mode)
        _give_to_workspace_owner(path, parent)
    _share(path, above.st_gid, mode)


def share_file(descriptor: int, folder: str) -> None:
    """Let whoever may read or write the folder do the same to a file in it, whatever our umask.

    In the state folder, only operators may.
    """
    if os.path.basename(folder) == STATE:
        share_with_operators(descriptor, folder)
        return
    above = os.stat(folder)
    _give_to_workspace_owner(descriptor, folder)
    widest = 0o664 if above.st_mode & stat.S_ISVTX else 0o666  # as in /tmp, strangers may not write
    _share(descriptor, above.st_gid, above.st_mode & widest)


def share_with_operators(descriptor: int, folder: str) -> None:
    """Open a file to the folder's owner, and to a group that has more rights there than everyone."""
    above = os.stat(folder)
    _give_to_workspace_owner(descriptor, folder)
    _share(descriptor, above.st_gid, above.st_mode & 0o666 & ~_withheld(above.st_mode), trusted=0o060)


def close_to_strangers(root: str) -> None:
    """Take away what an older version let everyone read. What we may not change is left as it is."""
    for folder in (os.path.join(root, STATE), os.path.join(root, MAILBOXES)):
        try:
            above = os.stat(folder)
            paths = [os.path.join(folder, name) for name in os.listdir(folder)]
        except OSError:
            continue
        for path in filter(_is_for_operators, paths):
            try:  # by name: opening and closing the database would drop this process's locks on it
                found = os.lstat(path)
                excess = found.st_mode & _withheld(above.st_mode) & _withheld(found.st_mode)
                if excess & stat.S_IROTH and not stat.S_ISLNK(found.st_mode):
                    _give_to_workspace_owner(path, folder)
                    os.chmod(path, stat.S_IMODE(found.st_mode) & ~excess)
            except OSError:
                continue


def share_lock(descriptor: int, folder: str) -> None:
    """Let only those who may write the folder open a file in it, since a reader could lock it."""
    above = os.stat(folder)
    writers = above.st_mode & (0o020 if above.st_mode & 0o1000 else 0o022)
    _share(descriptor, above.st_gid, 0o600 | writers | writers << 1, trusted=0o060)


def _is_for_operators(path: str) -> bool:
    parent, name = os.path.split(path)
    if os.path.basename(parent) == STATE:
        return name not in _OPEN_TO_AGENTS
    return parent.endswith(f"/{MAILBOXES}")


def _withheld(folder_mode: int) -> int:
    """The permission bits of those who are not operators in a folder of this mode."""
    if folder_mode & stat.S_IWOTH and not folder_mode & stat.S_ISVTX:
        return 0  # whoever may replace the files is an operator
    group, others = folder_mode >> 3 & 0o7, folder_mode & 0o7
    return 0o007 if group & ~others else 0o077


def _give_to_workspace_owner(target: str | int, folder: str) -> None:
    """A monitor that runs as root, to contain its agents, must not lock the workspace's owner out."""
    root, in_state, _ = f"{folder}/".rpartition(f"/{STATE}/")
    if in_state and os.geteuid() == 0:
        try:  # noqa: SIM105 - contextlib is slow to import
            os.chown(target, os.stat(root or "/").st_uid, -1)
        except OSError:
            pass  # the file system has no owners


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
            share_file(file.fileno(), root)  # git reads it for everyone
            file.write("*\n")
    return folder


def agent_id_fault(agent_id: str) -> str | None:
    """Why this cannot name an agent, or None if it can. Ids become folder names and arguments."""
    if not 0 < len(agent_id) <= _LONGEST_ID or len(agent_id.encode(errors="replace")) > 200:
        return f"an agent id has 1 to {_LONGEST_ID} characters"
    is_plain = all((char.isalnum() or char in "._-") and char not in _BLANK_LETTERS for char in agent_id)
    if not agent_id[0].isalnum() or not is_plain:
        return "an agent id has only letters, digits, '.', '_' and '-', and begins with a letter or digit"
    if agent_id.upper().startswith(("REV-", "INC-")):
        return "an agent id may not begin with REV- or INC-, which name sessions and incidents"
    if agent_id in ("operator", "monitor"):
        return "an agent id may not be 'operator' or 'monitor', which name the other parties of a review"
    return None


def sqlite_file(database: str) -> str | None:
    """The absolute path that a --db names, or None if it names a server."""
    if database.startswith("sqlite:///") or "://" not in database:
        return os.path.abspath(database.removeprefix("sqlite:///"))
    return None
