"""Locks between this host's processes. The kernel frees them when their holder dies.

Whoever can open a file can lock it, so only those who may write the state folder can open these.
"""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from store.files import layout
from store.files.holding import holders, unsuspended
from store.files.proc import process_status


def lock_path(root: Path, name: str) -> Path:
    return root / layout.STATE / "locks" / quote(name, safe="")


@contextmanager
def locked(root: Path, name: str, wait: float = 0.0, for_life: bool = False) -> Iterator[bool]:
    """Yields whether we got it within `wait` seconds. Ctrl-Z waits for its release, unless `for_life`."""
    path = lock_path(root, name)
    if not path.parent.is_dir():
        layout.make_state_folder(str(root))
        layout.make_folder(str(path.parent))
    deadline = time.monotonic() + wait
    while True:
        with ExitStack() as stack:
            if not for_life:
                stack.enter_context(unsuspended())
            with suppress(OSError):
                _remove_if_exposed(path)
            if (is_ours := stack.enter_context(_attempt(path))) or time.monotonic() >= deadline:
                yield is_ours
                return
        time.sleep(0.005)


@contextmanager
def _attempt(path: Path) -> Iterator[bool]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        if not _is_exposed(path):  # its mode must go on showing that a reader may have it open
            layout.share_lock(descriptor, str(path.parent))
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(descriptor), path.stat())  # it may have been removed since
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        yield is_ours
    finally:
        os.close(descriptor)


def _is_exposed(path: Path) -> bool:
    """Whether some users can read it but not write it, as with the files of older versions."""
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return False
    return any(mode & read and not mode & write for read, write in ((0o040, 0o020), (0o004, 0o002)))


def _remove_if_exposed(path: Path) -> None:
    """Only a new file shuts out a reader who has this one open. An older version's monitor keeps its lock."""
    if not _is_exposed(path):
        return
    with _attempt(path.with_name(".removing")) as is_our_turn, _attempt(path) as is_ours:
        if is_our_turn and _is_exposed(path) and (is_ours or _is_held_by_readers(path)):
            path.unlink()


def _is_held_by_readers(path: Path) -> bool:
    file, pids = path.stat(), holders(path)
    for pid in pids:
        status = process_status(pid)  # a holder that /proc hides raises, and keeps the lock
        is_member = str(file.st_gid) in (*status["Gid"], *status["Groups"])
        if {"0", str(file.st_uid)} & set(status["Uid"]) or (is_member and file.st_mode & stat.S_IWGRP):
            return False
    return bool(pids)
