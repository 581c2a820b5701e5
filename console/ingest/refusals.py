"""Counts a mailbox's refused lines. Events are kept for ever, so a flood may make only a few."""

from dataclasses import replace
from datetime import timedelta

from console.transitions.journal import record
from store.db.transaction import Transaction
from store.records.entries import Cursor
from store.records.events import EventKind
from store.records.files import File

_WARNS_FOR = timedelta(hours=1)
_TOLD_CAUSES = 5
_TOLD_COUNTS = frozenset(10**power for power in range(1, 10))


def with_refusals(tx: Transaction, agent_id: str, file: File, cursor: Cursor | None, new: list[str]) -> File:
    """The file at its new cursor, with these causes added to its warning. A lapsed warning starts anew."""
    if cursor is None:
        return replace(file, entry=None)
    count, causes = 0, []
    if isinstance(file.entry, Cursor) and file.problem_until and tx.now < file.problem_until:
        count, causes = file.entry.refused, list(file.entry.refusal_causes)
    for cause in new:
        count += 1
        if cause not in causes and len(causes) < _TOLD_CAUSES:
            causes.append(cause)
            record(tx, EventKind.REFUSED, agent_id, agent_id, f"a mailbox line was refused: {cause}")
        elif count in _TOLD_COUNTS:
            summary = f"{count} mailbox lines have been refused, the latest because {cause}"
            record(tx, EventKind.REFUSED, agent_id, agent_id, summary)
    file = replace(file, entry=replace(cursor, refused=count, refusal_causes=tuple(causes)))
    if not new:
        return file
    lines = "a line was" if count == 1 else f"{count} lines were"
    told = "; ".join(dict.fromkeys([*causes, *new[-_TOLD_CAUSES:]]))
    return replace(file, problem=f"{lines} refused: {told}", problem_until=tx.now + _WARNS_FOR)
