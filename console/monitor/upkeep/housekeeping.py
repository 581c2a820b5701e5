"""Keeps a monitor that runs for a year from filling its disk, and going when something else does."""

import os
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from console.ingest.mailboxes import inbox_path
from console.monitor.upkeep.leftovers import clear_leftovers
from console.workspace.workspace import Workspace
from store.db.retention import thin
from store.files import layout
from store.mailbox.folder import INBOX
from store.mailbox.inbox import is_drained
from store.records.entries import Cursor
from store.records.files import file_key

_RESERVE_BYTES = 8 * 1024 * 1024
_ROOM_FOR_RESERVE = 8 * _RESERVE_BYTES
_PENDING_FOR = timedelta(days=1)


def tidy(workspace: Workspace, keep: timedelta, cancel: threading.Event) -> None:
    keep_reserve(workspace.root)
    clear_leftovers(workspace)
    _drop_old_mailboxes(workspace, keep)
    with workspace.store.write() as tx:
        for job in list(tx.fleet.jobs.values()):
            if job.awaits and tx.now - job.created_at > _PENDING_FOR:  # it was pushed, and moved on since
                tx.put(replace(job, gone=True))
    position: int | None = 0
    while position is not None and not cancel.wait(0.05):
        position = thin(workspace.store, workspace.now() - keep, position)


def keep_reserve(root: Path) -> None:
    """Space to give back when the disk fills, so that crashes can still be committed."""
    reserve = root / layout.STATE / "reserve"
    with suppress(OSError):
        if reserve.exists() and reserve.stat().st_size < _RESERVE_BYTES:  # a kill cut its making short
            reserve.unlink()
        if not reserve.exists() and shutil.disk_usage(reserve.parent).free > _ROOM_FOR_RESERVE:
            with open(reserve, "xb") as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)
                else:
                    file.write(bytes(_RESERVE_BYTES))


def spend_reserve(root: Path) -> bool:
    """Whether the disk was full, and there was a reserve to free."""
    reserve = root / layout.STATE / "reserve"
    with suppress(OSError):
        if shutil.disk_usage(reserve.parent).free < _RESERVE_BYTES:
            reserve.unlink()
            return True
    return False


def _drop_old_mailboxes(workspace: Workspace, keep: timedelta) -> None:
    """Those of agents that left the table long ago. Every coding session leaves one."""
    folders = workspace.root / layout.MAILBOXES
    before = (workspace.now() - keep).timestamp()
    for name in os.listdir(folders) if folders.is_dir() else ():
        if name in workspace.fleet.agents:
            continue
        with suppress(OSError), workspace.store.write() as tx:
            folder, file = folders / name, tx.fleet.files.get(file_key(tx.host, inbox_path(name)))
            cursor = file.entry if file and isinstance(file.entry, Cursor) else None
            is_idle = cursor and name not in tx.fleet.agents and is_drained(str(folder), cursor)
            if file and is_idle and (folder / INBOX).lstat().st_mtime < before:
                shutil.rmtree(folder)
                tx.put(replace(file, gone=True))
