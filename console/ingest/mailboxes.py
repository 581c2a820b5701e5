"""Takes in agents' inboxes. A cursor moves in the same transaction as its lines, so each counts once."""

import os
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from console.ingest.observed import settle
from console.ingest.reports import take_report
from console.rules.reports import with_hook
from console.transitions.journal import record
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files import layout
from store.mailbox.folder import INBOX
from store.mailbox.inbox import Refusal, is_drained, read_inbox, rotate_inbox
from store.records.entries import Cursor
from store.records.events import EventKind
from store.records.files import File, file_key
from store.records.reports import Progress
from store.text import one_line

_WARNS_FOR = timedelta(hours=1)
_RECORDED_REFUSALS = 20
_PER_TRANSACTION = 500


def ingest_mailboxes(workspace: Workspace, names: Collection[str] | None, rotate: bool) -> set[str]:
    """These mailboxes, or with None all. Returns those that hold more than one turn's worth."""
    folder = f"{workspace.root}/{layout.MAILBOXES}"
    if names is None:
        names = _all_names(workspace, folder)
    waiting = sorted(name for name in names if _has_news(workspace, folder, name))
    more = set()
    for start in range(0, len(waiting), _PER_TRANSACTION):
        with workspace.store.write() as tx:
            for name in waiting[start : start + _PER_TRANSACTION]:
                if _take_mailbox(workspace, tx, Path(folder, name), rotate):
                    more.add(name)
    return more


def inbox_path(name: str) -> str:
    return f"{layout.MAILBOXES}/{name}/{INBOX}"


def _all_names(workspace: Workspace, folder: str) -> set[str]:
    try:
        names = {name for name in os.listdir(folder) if not name.startswith(".")}
    except OSError:
        names = set()
    with workspace.store.lock:  # the warning of one that was removed must go too
        troubled = [file.path for file in workspace.fleet.files.values() if file.problem]
    return names | {path.split("/")[2] for path in troubled if path.startswith(layout.MAILBOXES)}


def _file_of(workspace: Workspace, name: str) -> File | None:
    return workspace.fleet.files.get(file_key(workspace.store.host, inbox_path(_shown(name))))


def _shown(name: str) -> str:
    return name if name.isprintable() else one_line(name, 80)


def _has_news(workspace: Workspace, folder: str, name: str) -> bool:
    file = _file_of(workspace, name)
    if file and file.problem and not file.problem_until:
        return True
    return not is_drained(f"{folder}/{name}", file.entry if file and isinstance(file.entry, Cursor) else None)


def _take_mailbox(workspace: Workspace, tx: Transaction, folder: Path, rotate: bool) -> bool:
    name = folder.name
    file = _file_of(workspace, name) or File(tx.host, inbox_path(_shown(name)))
    if fault := _fault_of(tx, name):
        is_there = os.path.lexists(folder)
        tx.put(replace(file, problem=f"not read: {fault}; rename the folder", gone=not is_there))
        return False
    if (known := tx.fleet.agents.get(name)) and known.host != tx.host:
        return False
    cursor = file.entry if isinstance(file.entry, Cursor) else None
    if rotate:
        rotate_inbox(folder, cursor, tx.now)
    batch = read_inbox(folder, cursor, tx.now, workspace.clock.skew)
    refusals = []
    for item in batch.items:
        cause = item.cause if isinstance(item, Refusal) else take_report(tx, name, item, workspace.diagnose)
        if cause:
            refusals.append(cause)
        elif isinstance(item, Progress) and (agent := tx.fleet.agents.get(name)) and not agent.life.hooked:
            tx.put(with_hook(agent))
    if batch.items and (agent := tx.fleet.agents.get(name)) and agent.observation:
        settle(tx, name, workspace.clock.skew)
    for cause in refusals[:_RECORDED_REFUSALS]:
        record(tx, EventKind.REFUSED, name, name, f"a mailbox line was refused: {cause}")
    file = replace(file, entry=batch.cursor)
    if batch.problem:
        file = replace(file, problem=batch.problem, problem_until=None)
    elif refusals:
        causes = "; ".join(list(dict.fromkeys(refusals))[-_RECORDED_REFUSALS:])
        count = "a line was" if len(refusals) == 1 else f"{len(refusals)} lines were"
        file = replace(file, problem=f"{count} refused: {causes}", problem_until=tx.now + _WARNS_FOR)
    elif file.problem_until is None:
        file = replace(file, problem=None)
    tx.put(file)
    return batch.more


def _fault_of(tx: Transaction, name: str) -> str | None:
    known = tx.fleet.agents.get(name)
    if known and known.host != tx.host and known.setup is None:
        return f"an agent of that id already reports on {known.host}"
    return layout.agent_id_fault(name)
