"""Keeps the replica and the database in step. Threads share a store by holding its lock."""

import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select

from store.clock import Clock
from store.db import rows
from store.db.cases import SETTLED_BY
from store.db.database import Database
from store.db.fleet import KINDS, Fleet, Record
from store.db.ledger import Ledger
from store.db.significance import Significance, significance_of
from store.db.transaction import Transaction
from store.db.versions import keep_versions
from store.records.hosts import Host
from store.records.outbox import Job, Notice

_READ_FLEET = select(rows.FLEET.c.revision, rows.FLEET.c.home)
_FLEET = rows.FLEET.c
_TAKE_REVISION = (
    rows.FLEET.update()
    .values(
        revision=_FLEET.revision + 1,
        versioned=_FLEET.revision + 1,
        # After a write that kept no versions, nothing earlier can be shown as it was.
        history_from=case(
            (_FLEET.versioned == _FLEET.revision, _FLEET.history_from),
            else_=bindparam("now", type_=_FLEET.history_from.type),
        ),
    )
    .returning(_FLEET.revision)
)
_FIND_SOURCE = select(rows.SOURCES.c.key).where(rows.SOURCES.c.key == bindparam("source"))


class Store:
    as_of: datetime | None = None
    """The past moment that it shows, if it is a `PastStore`."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self.fleet = Fleet(self._load_settled)
        self.lock = threading.RLock()
        self.host = os.environ.get("AGENT_CONSOLE_HOST") or socket.gethostname()
        self.revision = 0
        self.rewinds = 0
        """How often what was ingested has been dropped, and must be ingested again."""
        self.unsaved = self._begin()
        """What a store that does not save has taken in, on top of the database's rows."""
        self._generation = database.generation
        self._is_changing = False

    @property
    def saves(self) -> bool:
        return self.database.writable

    def refresh(self) -> None:
        """Catch up with other processes' commits."""
        with self.lock, self.database.reading() as connection:
            if self._is_changing:  # no other process can have committed
                return
            if connection is None:
                self._catch_up(None, 0)
                return
            revision, home = connection.execute(_READ_FLEET).one()
            if home and not self.revision and not os.environ.get("AGENT_CONSOLE_HOST"):
                self.host = home
            self._catch_up(connection, revision)

    def ledger(self, tx: Transaction | None = None) -> Ledger:
        """With what that open transaction has entered."""
        return Ledger(self.database.reading, self.unsaved.ledger, *([tx.ledger] if tx else []))

    def replaced_rows(self, kind: type[Record]) -> Sequence[Record]:
        """Rows of its moment that the tables no longer hold. A query of their table must add these."""
        return ()

    def replaced_text(self, key: str) -> str | None:
        return None

    def set_saving(self, saves: bool) -> None:
        with self.lock:
            self.database.reopen(writable=saves)
            self._rewind()
            self.refresh()

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.lock:
            if not self.saves:
                with self._changing() as change:
                    yield change
                self.unsaved.absorb(change)
                return
            with self.database.writing() as connection:
                revision = connection.execute(_TAKE_REVISION, {"now": self.clock.now()}).scalar_one()
                self._catch_up(connection, revision - 1)
                with self._changing() as change:
                    yield change
                    if change.is_empty:
                        return
                    self._save(connection, change, revision)
                    self.database.commit(connection, is_news=not _is_heartbeat(change))
            self.revision = revision

    @contextmanager
    def _changing(self) -> Iterator[Transaction]:
        change = self._begin()
        with self.fleet.changing:
            self._is_changing = True
            try:
                yield change
            except BaseException:
                change.undo()
                raise
            finally:
                self._is_changing = False

    def _begin(self) -> Transaction:
        return Transaction(self.fleet, self.host, self.clock.now(), self._is_stored)

    def _is_stored(self, source: str) -> bool:
        with self.database.reading() as connection:
            found = connection and connection.execute(_FIND_SOURCE, {"source": source}).first()
        return bool(found) or source in self.unsaved.sources

    def _save(self, connection: Connection, change: Transaction, revision: int) -> None:
        keep_versions(connection, change)
        for kind, records in change.records.items():
            rows.save(connection, kind, records, revision)
        rows.append(connection, change.happenings)
        change.ledger.save(connection, change.now)
        if change.texts:
            texts = [{"key": key, "text": text} for key, text in change.texts.items()]
            rows.replace_rows(connection, rows.TEXTS, texts)
        if change.sources:
            connection.execute(rows.SOURCES.insert(), [{"key": source} for source in change.sources])
        if revision == 1 and not self.database.is_shared:
            connection.execute(rows.FLEET.update().values(home=self.host))

    def _catch_up(self, connection: Connection | None, revision: int) -> None:
        replaced = revision < self.revision or self._generation != self.database.generation
        if revision == self.revision and not replaced:
            return
        self._rewind()
        if replaced:
            self.fleet.clear()
            self.revision, self._generation = 0, self.database.generation
            self.rewinds += 1
        if connection is not None:
            # Fetched whole before any is applied, so a lost connection leaves a consistent view.
            newer = {kind: self._newer(connection, kind) for kind in KINDS}
            totals = {
                kind: connection.execute(select(func.count()).select_from(rows.TABLE_OF[kind])).scalar_one()
                for kind in self.fleet.cases
                if newer[kind] or not self.revision
            }
            for kind, key in self._purged(connection):
                self.fleet.set(kind, key, None)
            for kind, records in newer.items():
                for record in records:
                    self.fleet.set(kind, record.key, record)
            for kind, total in totals.items():
                self.fleet.cases[kind].total = total
        self.revision = revision

    def _newer(self, connection: Connection, kind: type) -> list[Record]:
        if self.revision or kind not in SETTLED_BY:
            return list(rows.newer_than(connection, kind, self.revision))
        return [kind(*row) for row in connection.execute(rows.select_records(kind).where(~_is_settled(kind)))]

    def _load_settled(self, kind: type, wanted: str | datetime) -> None:
        table, cases = rows.TABLE_OF[kind], self.fleet.cases[kind]
        match = table.c.key == wanted if isinstance(wanted, str) else table.c.closed_at >= wanted
        with self.lock, self.database.reading() as connection:
            statement = rows.select_records(kind).where(_is_settled(kind), match)
            for row in connection.execute(statement) if connection else ():
                case = kind(*row)
                if not cases.holds(case.key):
                    self.fleet.set(kind, case.key, case)

    def _rewind(self) -> None:
        if not self.unsaved.is_empty:
            self.unsaved.undo()
            self.unsaved = self._begin()
            self.rewinds += 1

    def _purged(self, connection: Connection) -> list[tuple[type[Record], str]]:
        """The rows that we hold but that are gone. Retention may have deleted the row that said so."""
        purged: list[tuple[type[Record], str]] = []
        for kind in (Job, Notice):
            if held := self.fleet.tables[kind].keys():
                table = rows.TABLE_OF[kind]
                live = set(connection.execute(select(table.c.key).where(~table.c.gone)).scalars())
                purged += [(kind, key) for key in held - live]
        return purged


def _is_heartbeat(change: Transaction) -> bool:
    """Whether all that it says is that a monitor still runs."""
    if change.records.keys() != {Host} or change.happenings or change.texts or change.ledger:
        return False
    hosts = change.records[Host].items()
    return all(significance_of(change.before(Host, key), new) is Significance.HEARTBEAT for key, new in hosts)


def _is_settled(kind: type) -> ColumnElement[bool]:
    columns = rows.TABLE_OF[kind].c
    return columns[SETTLED_BY[kind]] & columns.closed_at.is_not(None)
