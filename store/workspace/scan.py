"""Which files of a workspace we read, and a signature of each that changes when the file does."""

import os
from pathlib import Path

from store.files import layout
from store.records.vocabulary import TaskStatus

TASK_FOLDERS = {f"tasks/{status}": status for status in TaskStatus}
FAILURES = "tasks/failures"
LOCKS = "current_tasks"
THREADS = "decisions/threads"
FACTS = "decisions/facts"
INCIDENTS = "decisions/incidents"
ARCHIVE = "decisions/incidents/archive"
REVIEWS = "decisions/reviews"

_FOLDERS = frozenset(
    (*TASK_FOLDERS, FAILURES, LOCKS, THREADS, FACTS, INCIDENTS, ARCHIVE, REVIEWS, layout.OBSERVED_LOGS)
)
_DEEPEST_LOCK = 8
_EDITORS_PREFIXES = (".", "#", "~")


def scan(root: Path) -> dict[str, str]:
    """Path to signature. A folder that cannot be listed appears itself, with a trailing slash."""
    found: dict[str, str] = {}
    if history := signature(root, layout.CRASH_HISTORY):
        found[layout.CRASH_HISTORY] = history
    for folder in sorted(_FOLDERS):
        _scan_folder(root, folder, found)
    return found


def signature(root: Path, path: str) -> str | None:
    """What `scan` would give for this path, or None when nothing is there."""
    if path.endswith("/"):
        found: dict[str, str] = {}
        _scan_folder(root, path.removesuffix("/"), found)
        return found.get(path)
    full = f"{root}/{path}"
    try:
        return _signature_of(os.stat(full))
    except OSError as error:
        try:
            return f"{_signature_of(os.lstat(full))}:{error.errno}"
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return f"error:{error.errno}"


def is_read(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    if folder in _FOLDERS or _holds_locks(folder):
        return _is_wanted(folder, name)
    return path == layout.CRASH_HISTORY


def _holds_locks(folder: str) -> bool:
    return folder.partition("/")[0] == LOCKS and "/." not in folder and folder.count("/") <= _DEEPEST_LOCK


def _is_wanted(folder: str, name: str) -> bool:
    if folder == layout.OBSERVED_LOGS:
        return name.endswith(".log") and not layout.agent_id_fault(name.removesuffix(".log"))
    name = name.lower()
    if not name.endswith(".md") or name.startswith(_EDITORS_PREFIXES) or name == "readme.md":
        return False
    if not name.isprintable() and not _is_text(name):
        return False
    return folder not in (INCIDENTS, ARCHIVE) or name.startswith(("incident-", "incident_"))


def _is_text(name: str) -> bool:
    """Whether the name can be stored and shown: it is UTF-8, without control characters."""
    return not any(char < " " or "\x7f" <= char <= "\x9f" or "\ud800" <= char <= "\udfff" for char in name)


def _scan_folder(root: Path, folder: str, found: dict[str, str]) -> None:
    may_nest = _holds_locks(folder)
    try:
        with os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                path = f"{folder}/{entry.name}"
                if may_nest and entry.is_dir(follow_symlinks=False):
                    if _holds_locks(path) and _is_text(entry.name):
                        _scan_folder(root, path, found)
                elif _is_wanted(folder, entry.name):
                    try:
                        found[path] = _signature_of(entry.stat())
                    except OSError:
                        if broken := signature(root, path):
                            found[path] = broken
    except OSError as error:
        if not isinstance(error, FileNotFoundError) or os.path.islink(f"{root}/{folder}"):
            found[f"{folder}/"] = f"error:{error.errno}"


def _signature_of(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}:{status.st_mode}:{status.st_ctime_ns}"
