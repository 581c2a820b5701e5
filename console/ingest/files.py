"""Takes in the workspace's files: whatever differs from what was last read."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from console.effects.arrivals import confirm_arrivals
from console.ingest import observed
from console.transitions.journal import WORKSPACE, record
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files import layout
from store.files.logs import tail
from store.records.agents import Agent
from store.records.entries import Cursor, Document, Entry, Lock, Reading, Task
from store.records.events import EventKind
from store.records.files import File, file_key
from store.records.vocabulary import Category
from store.text import clean
from store.workspace.scan import is_read, scan, signature

_LOGS = f"{layout.OBSERVED_LOGS}/"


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


def ingest_files(workspace: Workspace, paths: Collection[str] | None) -> bool:
    """These paths, or with None every file. Returns whether another reader got in between."""
    store = workspace.store
    if paths is None:
        present: dict[str, str | None] = dict(scan(workspace.root))
        unlistable = tuple(path for path in present if path.endswith("/"))
        with store.lock:
            known = {
                file.path: file.signature for file in store.fleet.files.values() if file.host == store.host
            }
        for path in known.keys() - present.keys():
            if not path.startswith((f"{layout.STATE}/", *unlistable)):
                present[path] = None
    else:
        present = {path: signature(workspace.root, path) for path in paths if is_read(path)}
        files = (store.fleet.files.get(file_key(store.host, path)) for path in present)
        known = {file.path: file.signature for file in files if file}
    changes = [
        _change_of(workspace, path, known.get(path), now)
        for path, now in present.items()
        if now != known.get(path)
    ]
    if not changes:
        return False
    with store.write() as tx:
        current = [change for change in changes if _stored_signature(tx, change.path) == change.replaces]
        _Intake(workspace, tx).take(current)
        return any(_stored_signature(tx, change.path) != change.signature for change in changes)


def _stored_signature(tx: Transaction, path: str) -> str | None:
    file = tx.fleet.files.get(file_key(tx.host, path))
    return file.signature if file else None


def _change_of(workspace: Workspace, path: str, replaces: str | None, current: str | None) -> _FileChange:
    from store.workspace.read import UnreadableFile, read

    change = _FileChange(path, replaces, current)
    if current is None:
        return change
    try:
        if path.startswith(_LOGS) and not path.endswith("/"):
            full = workspace.root / path
            text = clean(tail(full)) if workspace.store.database.is_shared else ""
            return replace(change, log=os.stat(full), reading=Reading(None, text))
        return replace(change, reading=read(workspace.root, path))
    except UnreadableFile as error:
        return replace(change, problem=str(error))
    except OSError as error:
        return replace(change, problem=f"cannot be read ({error.strerror}); mend or remove it")


class _Intake:
    def __init__(self, workspace: Workspace, tx: Transaction) -> None:
        self._workspace = workspace
        self._tx = tx
        self._skew = workspace.clock.skew
        self._touched: set[str] = set()
        self._is_first = not workspace.host.scanned

    def take(self, changes: list[_FileChange]) -> None:
        tx = self._tx
        # The crash history first, as it has the longer tails; logs last, as crashes decide what they prove.
        changes.sort(
            key=lambda change: (change.log is not None, change.path != layout.CRASH_HISTORY, change.path)
        )
        for change in changes:
            self._take_file(change)
        for change in reversed(changes):
            report = change.reading.entry if change.reading else None
            if change.reading and isinstance(report, Document) and report.kind == "report":
                observed.take_incident_report(
                    tx, change.path, report, change.reading.text, self._workspace.diagnose
                )
        for agent_id in sorted(self._touched & tx.fleet.agents.keys()):
            observed.settle(tx, agent_id, self._skew)
        confirm_arrivals(tx)
        tx.put(replace(self._workspace.host, scanned=True))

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
            self._take_log(change.path, old.entry, change.log)
        elif reading.entry is not None and reading.entry != old.entry:
            self._take_entry(reading.entry, is_new=old.entry is None)
        task = entry if isinstance(entry, Task) else None
        for account in reading.accounts:
            observed.take_account(tx, account, task, self._skew, self._workspace.diagnose)
            self._touched.add(account.agent_id)
        if change.path == layout.CRASH_HISTORY and not reading.caveat:
            listed = {account.agent_id for account in reading.accounts}
            for agent in list(tx.fleet.agents.values()):
                if agent.host == tx.host and agent.id not in listed:
                    observed.set_flag(tx, agent.id, False)

    def _take_entry(self, entry: Task | Lock | Document, is_new: bool) -> None:
        signs: tuple[datetime | None, ...] = ()
        role = None
        if isinstance(entry, Task):
            signs, news = (
                (entry.claimed_at, entry.completed_at),
                f"{entry.id} is {entry.status}: {entry.title}",
            )
        elif isinstance(entry, Lock):
            signs, news, role = (entry.at,), "", entry.role
        else:
            signs, news = (entry.at,) if entry.kind == "failure" else (), f"new {entry.kind}: {entry.title}"
        if entry.agent_id and signs:
            observed.observe(self._tx, entry.agent_id, role)
            self._touched.add(entry.agent_id)
            if latest := max((at for at in signs if at), default=None):
                observed.see_life(self._tx, entry.agent_id, latest + self._skew)
        if news and is_new and not self._is_first:
            record(self._tx, EventKind(entry.kind), entry.agent_id, WORKSPACE, news)

    def _take_log(self, path: str, old: Entry | None, log: os.stat_result) -> None:
        """Growth is life. A time alone is weak evidence, since copying a workspace changes it."""
        agent_id = path.removeprefix(_LOGS).removesuffix(".log")
        is_known = not self._is_first and agent_id in self._tx.fleet.agents
        agent = self._tx.fleet.agents.get(agent_id)
        if agent is None and not self._is_agent_like(agent_id):
            return
        agent = observed.observe(self._tx, agent_id)
        written = self._workspace.clock.from_timestamp(log.st_mtime)
        grew = log.st_size != old.offset if isinstance(old, Cursor) else is_known
        plausible = old is None and not agent.restraints.suspension and written <= self._tx.now
        if log.st_size and (grew or plausible) and not self._died_again(agent, path, old):
            observed.see_life(self._tx, agent_id, written)
            self._touched.add(agent_id)

    def _died_again(self, agent: Agent, path: str, old: Entry | None) -> bool:
        """An agent that was down is not back if all that it has written ends in a fatal error."""
        if not (agent.recovery.resume or agent.restraints.suspension or agent.crashes.down_since):
            return False
        log = self._workspace.root / path
        added = tail(log, start=old.offset if isinstance(old, Cursor) else 0) or tail(log)
        return self._workspace.diagnose(added).category is not Category.UNKNOWN

    @staticmethod
    def _is_agent_like(name: str) -> bool:
        """Orchestrators number their agents. Any other log there may be their own."""
        return name.rpartition("-")[2].isdecimal()
