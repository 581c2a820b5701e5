"""What one run of the hook leaves for the next, in the agent's mailbox. Light to import."""

import fcntl
import json
import os

from store.files.layout import share_lock
from store.mailbox.folder import Folder

_FILE = "hook.json"
_LONGEST = 16 * 1024


class HookMemory:
    """Locks and gives the notes, and saves them on leaving. A parallel hook gets OSError, and never waits."""

    def __init__(self, folder: str) -> None:
        with Folder(folder) as mailbox:
            self._descriptor = mailbox.open(_FILE, os.O_RDWR | os.O_CREAT)
        share_lock(self._descriptor, folder)
        self.notes: dict[str, object] = {}

    def __enter__(self) -> dict[str, object]:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._stored = os.read(self._descriptor, _LONGEST)
        except OSError:
            os.close(self._descriptor)
            raise
        self.notes = _parse(self._stored)
        return self.notes

    def __exit__(self, *_: object) -> None:
        try:
            # Padded in place of truncating, so that one write changes all of it.
            data = json.dumps(self.notes).encode().ljust(len(self._stored))
            if data != self._stored:
                os.pwrite(self._descriptor, data, 0)
        finally:
            os.close(self._descriptor)


def recall(folder: str) -> dict[str, object]:
    try:
        with Folder(folder) as mailbox:
            return _parse(mailbox.read(_FILE, _LONGEST))
    except OSError:
        return {}


def _parse(data: bytes) -> dict[str, object]:
    try:
        notes = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return notes if isinstance(notes, dict) else {}
