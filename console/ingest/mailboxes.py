"""Takes in agents' inboxes. A cursor moves in the same transaction as its lines, so each counts once."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from console.ingest.batches import Backlog, Diagnose, write_diagnosed
from console.ingest.observed import settle
from console.ingest.postings import Posting, post_reported, postings_of
from console.ingest.refusals import with_refusals
from console.ingest.reports import take_report
from console.rules.reports import with_hook
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files import layout
from store.mailbox.folder import INBOX
from store.mailbox.inbox import Batch, Refusal, is_drained, read_inbox, rotate_inbox
from store.records.entries import Cursor
from store.records.files import File, file_key
from store.records.reports import Progress
from store.text import one_line


@dataclass(frozen=True, slots=True)
class _Mail:
    """What was new in one mailbox, read while no lock was held."""

    name: str
    since: Cursor | None
    batch: Batch
    postings: Sequence[Posting] = ()


def ingest_mailboxes(workspace: Workspace, backlog: Backlog, rotate: bool) -> None:
    """Take in one batch of the backlog. Only one process of a host, its monitor, may rotate."""
    read = {name: _read(workspace, name, rotate) for name in backlog.turns()}
    unfinished = []
    if news := [mail for mail in read.values() if mail]:
        unfinished = write_diagnosed(
            workspace,
            lambda tx, diagnose: [mail.name for mail in news if _take(workspace, tx, mail, diagnose)],
        )
    backlog.end_turns(read, unfinished)


def inbox_path(name: str) -> str:
    return f"{layout.MAILBOXES}/{name}/{INBOX}"


def mailbox_names(workspace: Workspace) -> list[str]:
    """Every mailbox, and those that were removed while they had a warning, which must go too."""
    try:
        names = [name for name in os.listdir(workspace.root / layout.MAILBOXES) if not name.startswith(".")]
    except OSError:
        names = []
    with workspace.store.lock:
        troubled = [file.path for file in workspace.fleet.files.values() if file.problem]
    return names + [path.split("/")[2] for path in troubled if path.startswith(layout.MAILBOXES)]


def _file_of(workspace: Workspace, name: str) -> File | None:
    return workspace.fleet.files.get(file_key(workspace.store.host, inbox_path(_shown(name))))


def cursor_of(file: File | None) -> Cursor | None:
    return file.entry if file and isinstance(file.entry, Cursor) else None


def _shown(name: str) -> str:
    return name if name.isprintable() else one_line(name, 80)


def _read(workspace: Workspace, name: str, rotate: bool) -> _Mail | None:
    """Returns None if the mailbox has no news."""
    with workspace.store.lock:  # or the cursor could be one that another thread has yet to commit
        file, known = _file_of(workspace, name), workspace.fleet.agents.get(name)
    folder, cursor = f"{workspace.root}/{layout.MAILBOXES}/{name}", cursor_of(file)
    is_broken = file is not None and file.problem is not None and not file.problem_until
    if not is_broken and is_drained(folder, cursor):
        return None
    if layout.agent_id_fault(name) or (known and known.host != workspace.store.host):
        return _Mail(name, cursor, Batch((), cursor))
    now = workspace.now()
    if rotate:
        rotate_inbox(Path(folder), cursor, now)
    batch = read_inbox(Path(folder), cursor, now, workspace.clock.skew)
    return _Mail(name, cursor, batch, postings_of(workspace, name, batch.items))


def _take(workspace: Workspace, tx: Transaction, mail: _Mail, diagnose: Diagnose) -> bool:
    """Returns whether the mailbox needs another turn."""
    name, batch = mail.name, mail.batch
    file = _file_of(workspace, name) or File(tx.host, inbox_path(_shown(name)))
    if fault := _fault_of(tx, name):
        is_there = os.path.lexists(workspace.root / layout.MAILBOXES / name)
        tx.put(replace(file, problem=f"not read: {fault}; rename the folder", gone=not is_there))
        return False
    if (known := tx.fleet.agents.get(name)) and known.host != tx.host:
        return False
    if cursor_of(file) != mail.since:
        return True  # another process has taken these lines
    refusals = []
    for item in batch.items:
        cause = item.cause if isinstance(item, Refusal) else take_report(tx, name, item, diagnose)
        if cause:
            refusals.append(cause)
        elif isinstance(item, Progress) and item.is_hook_event:
            _note_hook(tx, name)
    post_reported(workspace.store, tx, mail.postings)
    if batch.items and (agent := tx.fleet.agents.get(name)) and agent.observation:
        settle(tx, name, workspace.clock.skew)
    file = with_refusals(tx, name, file, batch.cursor, refusals)
    if batch.problem:
        file = replace(file, problem=batch.problem, problem_until=None)
    elif file.problem_until is None:
        file = replace(file, problem=None)
    tx.put(file)
    return batch.more


def _note_hook(tx: Transaction, name: str) -> None:
    agent = tx.fleet.agents.get(name)
    if agent and not agent.life.hooked:
        tx.put(with_hook(agent))


def _fault_of(tx: Transaction, name: str) -> str | None:
    known = tx.fleet.agents.get(name)
    if known and known.host != tx.host and known.setup is None:
        return f"an agent of that id already reports on {known.host}"
    return layout.agent_id_fault(name)
