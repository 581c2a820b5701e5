"""Holding a lock that other processes wait for, and finding out who holds one.

A process that is suspended keeps its locks, so a job-control stop waits until no thread holds any.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from store.files.proc import held_locks

_guard = threading.RLock()  # the handler may interrupt its own thread inside it
_holds = 0
_deferred: int | None = None


def defer_suspension() -> None:
    """Make Ctrl-Z and its kin wait for `unsuspended` blocks. Only the main thread can set this up."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        handler = signal.getsignal(number)
        if handler is not signal.SIG_IGN and getattr(handler, "func", None) is not _on_stop:
            signal.signal(number, partial(_on_stop, handler))


@contextmanager
def unsuspended() -> Iterator[None]:
    """A stop that arrives inside the block takes effect once every thread has left such blocks."""
    global _holds, _deferred
    with _guard:
        _holds += 1
    try:
        yield
    finally:
        with _guard:
            _holds -= 1
            if not _holds and _deferred:
                number, _deferred = _deferred, None
                os.kill(os.getpid(), number)


def _on_stop(handler: Any, number: int, frame: FrameType | None) -> None:
    global _deferred
    with _guard:  # kept while we are stopped, so that no other thread takes a lock first
        if _holds:
            _deferred = number
        elif callable(handler):
            handler(number, frame)
        else:
            ours = signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            signal.signal(number, ours)


def holders(path: str | Path, exclusive: bool = False) -> set[int]:
    """The processes that hold a lock on this file. Only Linux tells, and only of those that we can see."""
    with suppress(OSError):
        inode = os.stat(path).st_ino
        on_it = (lock for lock in held_locks() if lock.inode == inode and lock.pid)
        return {lock.pid for lock in on_it if lock.is_exclusive or not exclusive}
    return set()
