"""The files of a workspace's folder that concern us, and a signature of each that changes when it does."""

import os
from pathlib import Path

from store.files import layout
from store.workspace.places import (
    BAD_LETTER,
    DECISION_TREES,
    FLEET_FOLDERS,
    TASK_TREES,
    TREES,
    kind_in,
    kind_of,
    showable,
)

DEEPEST_FOLDER = 8
_TOO_DEEP = "too deep"


def scan(root: Path, trees: tuple[str, ...] = (*TREES, layout.OBSERVED_LOGS)) -> dict[str, str]:
    """Path to signature. A folder that cannot be listed appears itself, with a trailing slash."""
    found: dict[str, str] = {}
    if history := signature(root, layout.CRASH_HISTORY):
        found[layout.CRASH_HISTORY] = history
    for tree in trees:
        _scan_folder(root, tree, found)
    return found


def has_tasks_or_decisions(root: Path) -> bool:
    """In any tool's layout. That alone makes no workspace, since many projects have such folders."""
    return any(os.path.isdir(root / tree) for tree in (*TASK_TREES, *DECISION_TREES))


def nearest_with_tasks_or_decisions(folder: Path) -> Path | None:
    return next(filter(has_tasks_or_decisions, (folder, *folder.parents)), None)


def signature(root: Path, path: str) -> str | None:
    """What `scan` would give for this path, or None when nothing is there."""
    if path.endswith("/") or BAD_LETTER in path:
        found: dict[str, str] = {}
        _scan_folder(root, path.rpartition("/")[0], found)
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


def is_too_deep(folder: str) -> bool:
    return folder.count("/") > DEEPEST_FOLDER


def _scan_folder(root: Path, folder: str, found: dict[str, str]) -> None:
    try:
        with os.scandir(f"{root}/{folder}") as entries:
            if is_too_deep(folder):
                found[f"{folder}/"] = _TOO_DEEP
                return
            for entry in entries:
                path = f"{folder}/{showable(entry.name)}"
                if path in FLEET_FOLDERS or _is_plain_folder(entry):
                    if kind_in(path):
                        _scan_folder(root, path, found)
                elif kind_of(path):
                    try:
                        found[path] = _signature_of(entry.stat())
                    except OSError as error:
                        broken = f"error:{error.errno}" if BAD_LETTER in path else signature(root, path)
                        if broken:
                            found[path] = broken
    except (FileNotFoundError, NotADirectoryError) as error:
        # A script that happens to be called `tasks` or `backlog` is no fault.
        is_misplaced = isinstance(error, NotADirectoryError) and folder in FLEET_FOLDERS
        if is_misplaced or (isinstance(error, FileNotFoundError) and os.path.islink(f"{root}/{folder}")):
            found[f"{folder}/"] = f"error:{error.errno}"
    except OSError as error:
        found[f"{folder}/"] = f"error:{error.errno}"


def _is_plain_folder(entry: os.DirEntry[str]) -> bool:
    """One that is named like a task, or not in UTF-8, is listed as a file, and so gets its warning."""
    name = entry.name
    return (
        entry.is_dir(follow_symlinks=False) and not name.endswith(".md") and BAD_LETTER not in showable(name)
    )


def _signature_of(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}:{status.st_mode}:{status.st_ctime_ns}"
