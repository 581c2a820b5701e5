"""What every transition leaves behind: events, notes, and jobs for a host."""

import os
import re
import zlib
from datetime import timedelta

from store.db.transaction import Transaction
from store.records.events import EventKind
from store.records.history import Event, Note
from store.records.outbox import Job, JobKind
from store.text import one_line

MONITOR = "monitor"
WORKSPACE = "workspace"
"""The actor of what was only read from files."""
_UUID_SHAPE = [8, 4, 4, 4, 12]
_SUMMARY_LIMIT = 600


def record(tx: Transaction, kind: EventKind, agent_id: str | None, actor: str, summary: str) -> None:
    tx.add(Event(tx.now, kind, agent_id, actor, one_line(summary, _SUMMARY_LIMIT)))


def record_hourly(tx: Transaction, kind: EventKind, agent_id: str | None, actor: str, summary: str) -> None:
    """Record it unless the same words, apart from numbers and ids, were recorded in this hour."""
    wording = re.sub(r"[\w-]*\d[\w-]*", "", one_line(summary, _SUMMARY_LIMIT))
    if tx.is_first_sight(f"{kind} {agent_id} {tx.now:%Y-%m-%dT%H} {zlib.crc32(wording.encode()):x}"):
        record(tx, kind, agent_id, actor, summary)


def note(
    tx: Transaction,
    agent_id: str,
    summary: str,
    tags: tuple[str, ...],
    topic: str,
    *,
    review_id: str | None = None,
    incident_id: str | None = None,
    is_fix: bool = False,
) -> None:
    summary = one_line(summary, _SUMMARY_LIMIT)
    tx.add(Note(tx.now, summary, tags, agent_id, str(topic), review_id, incident_id, is_fix))


def order(
    tx: Transaction,
    kind: JobKind,
    host: str,
    subject: str,
    actor: str = MONITOR,
    *,
    text: str = "",
    title: str | None = None,
    delay: timedelta = timedelta(0),
) -> Job:
    job = Job(unique_id(), host, kind, subject, actor, tx.now, tx.now + delay, text, title)
    tx.put(job)
    return job


def unique_id() -> str:
    return os.urandom(8).hex()


def shortened(name: str) -> str:
    """A UUID's first eight characters; any other name whole."""
    return name[:8] if [len(part) for part in name.split("-")] == _UUID_SHAPE else name


def because(reason: str | None) -> str:
    return f": {reason}" if reason else ""
