"""Keeps a monitor that runs for a year from filling its disk, and going when something else does."""

import os
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from console.config.model import Config
from console.ingest.mailboxes import cursor_of, inbox_path
from console.monitor.upkeep.leftovers import clear_leftovers
from console.workspace.workspace import Workspace
from store.db.retention import forget_versions, thin
from store.files import layout
from store.mailbox.folder import INBOX
from store.mailbox.inbox import is_drained
from store.records.files import file_key

_RESERVE_BYTES = 8 * 1024 * 1024
_ROOM_FOR_RESERVE = 8 * _RESERVE_BYTES
_PENDING_FOR = timedelta(days=1)


def tidy(workspace: Workspace, config: Config, cancel: threading.Event) -> None:
    keep = config.keep_checkins
    keep_reserve(workspace.root)
    clear_leftovers(workspace)
    _drop_old_mailboxes(workspace, keep)
    for record in (workspace.root / layout.GOOD_RUNS).glob("*.*"):
        if record.stem not in workspace.fleet.agents:
            record.unlink(missing_ok=True)
    with workspace.store.write() as tx:
        for job in list(tx.fleet.jobs.values()):
            if job.awaits and tx.now - job.created_at > _PENDING_FOR:  # it was pushed, and moved on since
                tx.put(replace(job, gone=True))
    position: int | None = 0
    while position is not None and not cancel.wait(0.05):
        position = thin(workspace.store, workspace.now() - keep, position)
    has_more = True
    while has_more and not cancel.wait(0.05):
        has_more = forget_versions(workspace.store, workspace.now() - config.keep_history)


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
    """Remove the mailboxes of agents that left the table long ago. Every coding session leaves one."""
    store, folders = workspace.store, workspace.root / layout.MAILBOXES
    before = (workspace.now() - keep).timestamp()
    for name in os.listdir(folders) if folders.is_dir() else ():
        with store.lock:
            file = store.fleet.files.get(file_key(store.host, inbox_path(name)))
            if file is None or name in store.fleet.agents:
                continue
        folder, cursor = folders / name, cursor_of(file)
        with suppress(OSError):
            if cursor and is_drained(str(folder), cursor) and (folder / INBOX).lstat().st_mtime < before:
                shutil.rmtree(folder)  # before its cursor goes, or a kill would have its lines read again
                with store.write() as tx:
                    if tx.fleet.files.get(file.key) == file:
                        tx.put(replace(file, gone=True))
