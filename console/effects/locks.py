"""Locks between this host's processes. The kernel frees them when their holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from store.files import layout


def lock_path(root: Path, name: str) -> Path:
    return root / layout.STATE / "locks" / quote(name, safe="")


@contextmanager
def locked(root: Path, name: str, wait: float = 0.0) -> Iterator[bool]:
    """Yields whether we got it within `wait` seconds."""
    path = lock_path(root, name)
    if not path.parent.is_dir():
        layout.make_state_folder(str(root))
        layout.make_folder(str(path.parent))
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o660)
    try:
        layout.share_file(descriptor, str(path.parent))
        yield _take(descriptor, time.monotonic() + wait)
    finally:
        os.close(descriptor)


def _take(descriptor: int, deadline: float) -> bool:
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)
        else:
            return True
