"""Takes in the workspace's files: whatever differs from what was last read."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from console.ingest import observed
from console.ingest.batches import Backlog, Diagnose, write_diagnosed
from console.ingest.mailboxes import cursor_of
from console.rules.state import is_monitored
from console.transitions.journal import WORKSPACE, record
from console.workspace.workspace import Workspace
from store.db.database import SCHEMA
from store.db.transaction import Transaction
from store.errors import UserError
from store.files import layout
from store.files.logs import tail
from store.records.agents import Agent
from store.records.entries import Cursor, Document, Entry, Lock, Reading, Task
from store.records.events import EventKind
from store.records.files import File, file_key
from store.records.vocabulary import Category
from store.text import clean
from store.workspace.fields import UnreadableFile
from store.workspace.places import INCIDENTS
from store.workspace.source import FileSource

_LOGS = f"{layout.OBSERVED_LOGS}/"
_STATE = f"{layout.STATE}/"
_TO_RETRY = "unread"
"""A signature that no file has, so that the next sweep reads it again."""
_TAKEN_TOGETHER = 16
"""So many files share a batch however slow they are, so that a move or a crash is seen whole."""


@dataclass(frozen=True, slots=True)
class _FileChange:
    """One file, read while no lock was held."""

    path: str
    replaces: str | None
    """The signature that was stored when we looked."""
    signature: str | None
    reading: Reading | None = None
    problem: str | None = None
    log: os.stat_result | None = None
    last_words: str = ""
    """The end of what a log gained."""


def changed_files(workspace: Workspace, source: FileSource, paths: Collection[str] | None) -> list[str]:
    """Those of these paths, or with None of all, that differ from the store, in the order to take them."""
    store = workspace.store
    if _is_left_to_older_monitor(workspace):
        return []
    paths = None if paths is None else source.concerned(paths)
    if paths is None:
        present: dict[str, str | None] = dict(source.everything())
        unlistable = tuple(path for path in present if path.endswith("/"))
        with store.lock:
            files = list(store.fleet.files.values())
        known = {f.path: f.signature for f in files if f.host == store.host and not f.path.startswith(_STATE)}
        present |= {path: None for path in known.keys() - present.keys() if not path.startswith(unlistable)}
    else:
        present = {path: source.signature(path) for path in paths}
        known = {path: file.signature for path in present if (file := _file_of(workspace, path))}
    changed = [path for path, current in present.items() if current != known.get(path)]
    reports = sorted((path for path in changed if path.startswith(INCIDENTS)), reverse=True)  # newest first
    others = sorted(path for path in changed if not path.startswith(INCIDENTS))
    # The crash history has the longest tails, and crashes decide what a log proves and what a report is of.
    others.sort(key=lambda path: (path.startswith(_LOGS), path != layout.CRASH_HISTORY))
    # Removals come last, so that a task that moved is never missing between two batches.
    changed = sorted(others + reports, key=lambda path: present[path] is None)
    source.expect(changed)
    return changed


def _is_left_to_older_monitor(workspace: Workspace) -> bool:
    """One from before an upgrade reads fewer places, and would keep undoing what we took in."""
    host = workspace.host
    is_older = (host.monitor_schema or "") < SCHEMA and host.monitor_pid != os.getpid()
    return is_older and is_monitored(host, workspace.now())


def ingest_files(workspace: Workspace, source: FileSource, backlog: Backlog) -> None:
    """Take in one batch of the backlog."""
    read = {path: _read(workspace, source, path) for path in backlog.turns(at_least=_TAKEN_TOGETHER)}
    changes = [change for change in read.values() if change]

    def take(tx: Transaction, diagnose: Diagnose) -> list[str]:
        """Returns the paths at which another process got in between, with something else."""
        current = [change for change in changes if _stored(workspace, change.path) == change.replaces]
        _Intake(workspace, tx, diagnose).take(current)
        if backlog.ends_with(read):
            tx.put(replace(workspace.host, scanned=True))
        return [change.path for change in changes if _stored(workspace, change.path) != change.signature]

    backlog.end_turns(read, write_diagnosed(workspace, take) if changes else ())


def _file_of(workspace: Workspace, path: str) -> File | None:
    return workspace.fleet.files.get(file_key(workspace.store.host, path))


def _stored(workspace: Workspace, path: str) -> str | None:
    file = _file_of(workspace, path)
    return file.signature if file else None


def _read(workspace: Workspace, source: FileSource, path: str) -> _FileChange | None:
    """Returns None if the store has the file as it is."""
    change = _FileChange(path, _stored(workspace, path), source.signature(path))
    if change.signature == change.replaces:
        return None
    if change.signature is None:
        return change
    try:
        if path.startswith(_LOGS) and not path.endswith("/"):
            full, cursor = workspace.root / path, cursor_of(_file_of(workspace, path))
            text = clean(tail(full)) if workspace.store.database.is_shared else ""
            status, added = os.stat(full), tail(full, start=cursor.offset if cursor else 0)
            return replace(change, log=status, reading=Reading(None, text), last_words=added or tail(full))
        return replace(change, reading=source.read(path))
    except UnreadableFile as error:
        return replace(change, problem=str(error))
    except UserError as error:
        return replace(change, signature=_TO_RETRY, problem=f"cannot be read from {layout.UPSTREAM}. {error}")
    except OSError as error:
        return replace(change, problem=f"cannot be read ({error.strerror}); mend or remove it")


class _Intake:
    def __init__(self, workspace: Workspace, tx: Transaction, diagnose: Diagnose) -> None:
        self._workspace = workspace
        self._tx = tx
        self._diagnose = diagnose
        self._skew = workspace.clock.skew
        self._touched: set[str] = set()
        self._is_first = not workspace.host.scanned

    def take(self, changes: list[_FileChange]) -> None:
        tx = self._tx
        for change in changes:
            self._take_file(change)
        for agent_id in sorted(self._touched & tx.fleet.agents.keys()):
            observed.settle(tx, agent_id, self._skew)
        for job in list(tx.fleet.jobs.values()):
            if job.awaits and job.host == tx.host:  # an older release pushed it, and waited for the sync
                tx.put(replace(job, gone=True))

    def _take_file(self, change: _FileChange) -> None:
        tx = self._tx
        old = tx.fleet.files.get(file_key(tx.host, change.path)) or File(tx.host, change.path)
        if isinstance(old.entry, Task | Lock) and old.entry.agent_id:
            self._touched.add(old.entry.agent_id)
        if change.signature is None:
            tx.put(File(tx.host, change.path, gone=True))
            return
        if change.reading is None:
            tx.put(replace(old, signature=change.signature, problem=change.problem))
            return
        reading = change.reading
        entry: Entry | None = (
            Cursor(str(change.log.st_ino), change.log.st_size) if change.log else reading.entry
        )
        tx.put(replace(old, signature=change.signature, entry=entry, problem=reading.caveat))
        if change.log is None or reading.text:
            tx.texts[old.key] = reading.text
        if change.log is not None:
            self._take_log(change.path, old.entry, change.log, change.last_words)
        elif reading.entry is not None and reading.entry != old.entry:
            self._take_entry(reading.entry, is_new=old.entry is None)
        if isinstance(entry, Document) and entry.kind == "report":
            observed.take_incident_report(tx, change.path, entry, reading.text, self._diagnose)
        task = entry if isinstance(entry, Task) else None
        for account in reading.accounts:
            observed.take_account(tx, account, task, self._skew, self._diagnose)
            self._touched.add(account.agent_id)
        if change.path == layout.CRASH_HISTORY and not reading.caveat:
            listed = {account.agent_id for account in reading.accounts}
            for agent in list(tx.fleet.agents.values()):
                if agent.host == tx.host and agent.id not in listed:
                    observed.set_flag(tx, agent.id, False)

    def _take_entry(self, entry: Task | Lock | Document, is_new: bool) -> None:
        signs: tuple[datetime | None, ...] = ()
        role = news = None
        if isinstance(entry, Task):
            signs = entry.claimed_at, entry.completed_at
            news = f"{entry.id} is {entry.status}: {entry.title}"
        elif isinstance(entry, Lock):
            signs, role = (entry.at,), entry.role
        else:
            signs = (entry.at,) if entry.kind == "failure" else ()
            news = f"new {entry.kind}: {entry.title}"
        if entry.agent_id and signs:
            observed.observe(self._tx, entry.agent_id, role)
            self._touched.add(entry.agent_id)
            if latest := max((at for at in signs if at), default=None):
                observed.see_life(self._tx, entry.agent_id, latest + self._skew)
        if news and is_new and not self._is_first:
            record(self._tx, EventKind(entry.kind), entry.agent_id, WORKSPACE, news)

    def _take_log(self, path: str, old: Entry | None, log: os.stat_result, last_words: str) -> None:
        """Count a log's growth as a sign of life. Its time alone is weak evidence: a copy changes it."""
        agent_id = path.removeprefix(_LOGS).removesuffix(".log")
        is_known = not self._is_first and agent_id in self._tx.fleet.agents
        agent = self._tx.fleet.agents.get(agent_id)
        if agent is None and not self._is_agent_like(agent_id):
            return
        agent = observed.observe(self._tx, agent_id)
        written = self._workspace.clock.from_timestamp(log.st_mtime)
        grew = log.st_size != old.offset if isinstance(old, Cursor) else is_known
        plausible = old is None and not agent.restraints.suspension and written <= self._tx.now
        if log.st_size and (grew or plausible) and not self._died_again(agent, last_words):
            observed.see_life(self._tx, agent_id, written)
            self._touched.add(agent_id)

    def _died_again(self, agent: Agent, last_words: str) -> bool:
        """An agent that was down is not back if all that it has written ends in a fatal error."""
        if not (agent.recovery.resume or agent.restraints.suspension or agent.crashes.down_since):
            return False
        return self._diagnose(last_words).as_found.category is not Category.UNKNOWN

    @staticmethod
    def _is_agent_like(name: str) -> bool:
        """Orchestrators number their agents. Any other log there may be their own."""
        return name.rpartition("-")[2].isdecimal()
