"""Reading an inbox exactly once, and keeping it small.

Reading changes nothing: the caller commits the new cursor together with what the lines said. Rotation
renames the inbox only while the committed cursor knows of no rotated file, so a reader that finds one
which its cursor does not know has found the file that it was reading.
"""

import fcntl
import os
import signal
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from store.mailbox.folder import DRAINING, INBOX, Folder, IrregularFileError
from store.mailbox.lines import parse_line
from store.mailbox.position import Place, Position, fingerprint, signature_of
from store.mailbox.splitting import MOST_BYTES, Split, split_lines
from store.mailbox.splitting import Refusal as Refusal
from store.records.entries import Cursor
from store.records.reports import Checkin, Report

ROTATE_AT = 1024 * 1024
SETTLES_AFTER = timedelta(seconds=30)


@dataclass(frozen=True, slots=True)
class Batch:
    items: tuple[Report | Refusal, ...]
    cursor: Cursor | None
    """The new cursor. Commit it if it differs from the one given, even with no items."""
    more: bool = False
    problem: str | None = None
    """What is wrong with the mailbox for as long as it lasts, unlike a refusal, which is said once."""


@dataclass(frozen=True, slots=True)
class _Timestamper:
    now: datetime
    skew: timedelta

    def at(self, timestamp: float) -> datetime:
        latest = (self.now - self.skew).timestamp()
        return min(datetime.fromtimestamp(max(0, min(timestamp, latest)), UTC) + self.skew, self.now)

    def has_settled(self, timestamp: float) -> bool:
        return self.now - self.at(timestamp) >= SETTLES_AFTER


def inbox_signature(folder: str) -> str | None:
    """A text that changes whenever the inbox does, or None if there is no inbox."""
    try:
        return signature_of(os.lstat(f"{folder}/{INBOX}"))
    except FileNotFoundError:
        return None
    except OSError as error:
        return f"error {error.errno}"


def is_drained(folder: str, cursor: Cursor | None) -> bool:
    """Whether reading and rotating have nothing to do. False for as long as a rotated file is kept."""
    signature = inbox_signature(folder)
    position = Position.of(cursor)
    if signature is None:
        untouched = position.draining is None and position.inbox == Place()
        return untouched and not os.path.islink(folder) and not os.path.lexists(f"{folder}/{DRAINING}")
    return position.draining is None and position.signature == signature


def read_inbox(folder: Path, cursor: Cursor | None, now: datetime, skew: timedelta = timedelta(0)) -> Batch:
    try:
        with Folder(folder) as mailbox, ExitStack() as stack:
            # The inbox first: a rotation between the two then shows as one file under both names.
            inbox, draining = _open(mailbox, INBOX, stack), _open(mailbox, DRAINING, stack)
            if inbox is not None and draining is not None and os.path.sameopenfile(inbox, draining):
                inbox = None
            return _read_both(inbox, draining, cursor, _Timestamper(now, skew))
    except FileNotFoundError:  # a sync or a restore may bring the folder back, with the lines that were read
        return Batch((), cursor)
    except IrregularFileError as error:
        return Batch((), cursor, problem=str(error))
    except OSError as error:
        return Batch(
            (), cursor, problem=f"the mailbox cannot be read ({error.strerror}); check its permissions"
        )


def rotate_inbox(folder: Path, cursor: Cursor | None, now: datetime) -> None:
    """Rename a large inbox, or delete a drained one. Only one process may, and with a committed cursor."""
    position = Position.of(cursor)
    if position.draining is None and position.inbox.offset < ROTATE_AT:
        return
    # Reading reports what is wrong with a mailbox, and the next call tries again.
    with suppress(OSError), Folder(folder) as mailbox, ExitStack() as stack:
        draining = _open(mailbox, DRAINING, stack)
        if draining is None and position.draining is None:
            inbox = _open(mailbox, INBOX, stack)
            if inbox is not None and position.inbox.fits(inbox):
                mailbox.rename(INBOX, DRAINING)
        elif draining is not None and position.draining and not _has_writer(draining):
            status = os.fstat(draining)
            settled = _Timestamper(now, timedelta(0)).has_settled(status.st_ctime)
            if settled and status.st_size == position.draining.offset and position.draining.fits(draining):
                os.unlink(DRAINING, dir_fd=mailbox.descriptor)


def _open(mailbox: Folder, name: str, stack: ExitStack) -> int | None:
    try:
        descriptor = mailbox.open(name)
    except FileNotFoundError:
        return None
    stack.callback(os.close, descriptor)
    return descriptor


def _read_both(inbox: int | None, draining: int | None, cursor: Cursor | None, clock: _Timestamper) -> Batch:
    before = Position.of(cursor)
    position = _locate(before, inbox, draining)
    items: tuple[Report | Refusal, ...] = ()
    more = False
    problem = signature = None
    if draining is not None and position.draining:
        final = clock.has_settled(os.fstat(draining).st_ctime)
        split, place, _ = _read_file(draining, position.draining, clock, final=final)
        items, more = split.items, split.more
        position = replace(position, draining=place)
    if inbox is not None and not more:
        split, place, status = _read_file(inbox, position.inbox, clock, final=False)
        items += split.items or _rewritten_checkin(inbox, position, status, clock)
        more = split.more
        position = replace(position, inbox=place)
        if place.offset == status.st_size:
            signature = signature_of(status)
        elif not more and clock.has_settled(status.st_mtime):
            problem = f"the last line of {INBOX} is unfinished; end each line with a newline"
    position = replace(position, signature=signature)
    return Batch(items, cursor if position == before else position.cursor(), more, problem)


def _locate(position: Position, inbox: int | None, draining: int | None) -> Position:
    """Follow a rotation, and start again in a file that was truncated or replaced."""
    current, old = position.inbox, position.draining
    if draining is None:
        old = None
    elif old is None and current.fits(draining):
        current, old = Place(), current
    elif old is None or not old.fits(draining):
        old = Place()
    if inbox is None or not current.fits(inbox):
        current = Place()
    if (current, old) == (position.inbox, position.draining):
        return position
    return Position(current, old, None, position.restarts + 1)


def _read_file(
    descriptor: int, place: Place, clock: _Timestamper, *, final: bool
) -> tuple[Split, Place, os.stat_result]:
    status = os.fstat(descriptor)
    data = os.pread(descriptor, max(0, min(MOST_BYTES, status.st_size - place.offset)), place.offset)
    written_at = clock.at(status.st_mtime)
    split = split_lines(
        data, place.skipping, lambda line: parse_line(line, written_at, clock.now, clock.skew), final=final
    )
    offset = place.offset + split.used
    mark = fingerprint(descriptor, offset) if split.used else place.fingerprint
    return split, Place(offset, mark, split.skipping), status


def _rewritten_checkin(
    inbox: int, position: Position, status: os.stat_result, clock: _Timestamper
) -> tuple[Checkin, ...]:
    """The check-in that an agent repeated with `>` in place of `>>`, which changes only the file's time."""
    seen = position.signature or ""
    same_size = seen.startswith(f"{status.st_ino}:{status.st_size}:")
    if not same_size or seen == signature_of(status) or status.st_size > 1024:
        return ()
    match _read_file(inbox, Place(), clock, final=False)[0].items:
        case (Checkin() as checkin,) if os.fstat(inbox).st_size == status.st_size:
            return (checkin,)
    return ()


def _has_writer(descriptor: int) -> bool:
    """Whether a process, such as a frozen agent, has the file open to write: Linux then refuses a lease."""
    if sys.platform == "linux":
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # the default, SIGIO, would end us
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            # Network file systems refuse leases in the same way, so this cannot be believed for ever.
            age = datetime.now(UTC).timestamp() - os.fstat(descriptor).st_ctime
            return isinstance(error, BlockingIOError) and age < timedelta(days=1).total_seconds()
    return False
