"""What a mailbox's cursor holds: a place in the inbox, and one in the rotated file while that exists."""

import json
import os
from dataclasses import dataclass
from hashlib import sha256

from store.records.entries import Cursor

_SAMPLE = 1024


@dataclass(frozen=True, slots=True)
class Place:
    offset: int = 0
    fingerprint: str = ""
    """A digest of what was read. It identifies the file, since inodes are reused and copies get new ones."""
    skipping: bool = False
    """Whether the offset lies inside an oversized line that has been refused."""

    def fits(self, descriptor: int) -> bool:
        return fingerprint(descriptor, self.offset) == self.fingerprint


@dataclass(frozen=True, slots=True)
class Position:
    inbox: Place = Place()
    draining: Place | None = None
    signature: str | None = None
    """The inbox's signature, if it was read to its end."""
    restarts: int = 0
    """Keeps a cursor from ever taking an earlier value, which compare-and-set would mistake for no change."""

    @staticmethod
    def of(cursor: Cursor | None) -> "Position":
        if cursor is None:
            return Position()
        signature, restarts, mark, skipping, draining = json.loads(cursor.generation)
        inbox = Place(cursor.offset, mark, skipping)
        return Position(inbox, Place(*draining) if draining else None, signature, restarts)

    def cursor(self) -> Cursor:
        old = self.draining
        draining = (old.offset, old.fingerprint, old.skipping) if old else None
        parts = (self.signature, self.restarts, self.inbox.fingerprint, self.inbox.skipping, draining)
        return Cursor(json.dumps(parts, separators=(",", ":")), self.inbox.offset)


def fingerprint(descriptor: int, offset: int) -> str:
    if not offset:
        return ""
    size = min(offset, _SAMPLE)
    return sha256(os.pread(descriptor, size, 0) + os.pread(descriptor, size, offset - size)).hexdigest()[:12]


def signature_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
