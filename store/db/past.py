"""A store that shows the fleet as it was at one moment, to the same views and queries as the present's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from sqlalchemy import CTE, Connection, Table, bindparam, select, text

from store.clock import Clock
from store.db import rows
from store.db.database import Database
from store.db.fleet import KINDS, Record
from store.db.ledger import Ledger, LedgerChanges
from store.db.packing import unpack
from store.db.significance import as_it_was
from store.db.store import Store
from store.db.transaction import Transaction
from store.db.version_queries import history_begins, replaced_since
from store.db.versions import STAMPS
from store.errors import UserError
from store.records.agents import Agent
from store.records.hosts import Host
from store.records.spend import Spend, Spent
from store.times import local_hour, local_midnight

_HOUR = timedelta(hours=1)


class BeforeHistoryError(UserError):
    def __init__(self, begins: datetime | None) -> None:
        if begins is None:
            super().__init__(
                "history begins later: none has been kept here yet. It begins with the first change that "
                "this release records, once no monitor of an older one is running."
            )
        else:
            first = (begins + timedelta(microseconds=999_999)).astimezone().isoformat(timespec="seconds")
            super().__init__(f"history begins later, at {first}. Give that time or a later one.")


def refuse_before_history(store: Store, at: datetime) -> None:
    begins = history_begins(store)
    if begins is None or at < begins:
        raise BeforeHistoryError(begins)


class PastStore(Store):
    """Every query of its database is blind to what came later, and nothing can be written to it."""

    as_of: datetime

    def __init__(self, database: Database, clock: Clock) -> None:
        """The moment is that of the clock, which must be fixed."""
        super().__init__(database, clock)
        self.as_of = clock.now()
        self._replaced: dict[type[Record], list[Record]] = {}
        self._stand_ins: list[CTE] = []
        database.narrow = self._narrowed

    def refresh(self) -> None:
        """Reads its rows once. Raises BeforeHistoryError."""
        if self.revision:
            return
        with self.lock, self.database.reading() as connection:
            refuse_before_history(self, self.as_of)
            assert connection is not None
            super().refresh()
            for host in list(self.fleet.hosts.values()):
                self.fleet.set(Host, host.key, as_it_was(host, None, self.as_of))
            for kind in KINDS:
                self._replaced[kind] = [
                    as_it_was(unpack(kind, version.plain), version.until, self.as_of)
                    for version in replaced_since(connection, rows.TABLE_OF[kind], self.as_of)
                ]
                for record in self._replaced[kind]:
                    self.fleet.set(kind, record.key, record)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """What is learnt now is no part of the past, so the change is dropped."""
        with self.lock, self._changing() as change:
            yield change
            change.undo()

    def replaced_rows(self, kind: type[Record]) -> Sequence[Record]:
        return self._replaced[kind]

    def replaced_text(self, key: str) -> str | None:
        with self.lock, self.database.reading() as connection:
            found = replaced_since(connection, rows.TEXTS, self.as_of, key) if connection else ()
        return next((version.plain.decode() for version in found), None)

    def ledger(self, tx: Transaction | None = None) -> Ledger:
        return Ledger(self.database.reading, self._unfinished_hour)

    @cached_property
    def _unfinished_hour(self) -> LedgerChanges:
        """The ledger's row for the last hour may hold later spend. Each agent's own sums tell how much."""
        earlier: dict[tuple[str, str], Spent] = {}
        for agent_id, model, spent in Ledger(self.database.reading).sums(
            "agent_id", local_midnight(self.as_of)
        ):
            earlier[agent_id, model] = spent
        changes, hour = LedgerChanges(), local_hour(self.as_of)
        for agent in self._replaced[Agent]:
            spending = agent.usage.spending if isinstance(agent, Agent) and agent.usage else None
            for model, today in (
                spending.models_today if spending and self.as_of < spending.day_ends_at else ()
            ):
                rest = today + -earlier.get((agent.key, model), Spent())
                if min(rest.tokens.counts) >= 0 and (rest.tokens.total or abs(rest.cost) > 1e-9):
                    changes.spend.append(Spend(hour, agent.key, model, rest))
        return changes

    def _narrowed(self, connection: Connection, query: Any) -> Any:
        """A `WITH` clause puts a stand-in in the place of each table, under the table's own name."""
        if not self._stand_ins:
            schema = connection.dialect.identifier_preparer.quote(
                connection.dialect.default_schema_name or ""
            )
            stand_ins = (_stand_in(table, schema, self.as_of) for table in rows.FLEET.metadata.sorted_tables)
            self._stand_ins = [stand_in for stand_in in stand_ins if stand_in is not None]
        return query.add_cte(*self._stand_ins)


def _stand_in(table: Table, schema: str, at: datetime) -> CTE | None:
    """History up to that time, and the rows that have not changed since. None for a table of neither."""
    times = {"stamp": (at, STAMPS.c.since.type)}
    changed = "SELECT key FROM stamps WHERE since > :stamp AND kind = '{}'"
    if table.name == "spend":
        times |= {"at": (at, table.c.at.type), "hour_before": (at - _HOUR, table.c.at.type)}
        condition = f"at <= :at AND (at <= :hour_before OR agent_id NOT IN ({changed.format('agents')}))"
    elif "at" in table.c:
        times, condition = {"at": (at, table.c.at.type)}, "at <= :at"
    elif "key" in table.c and ("revision" in table.c or table is rows.TEXTS):
        condition = f"key NOT IN ({changed.format(table.name)})"
    else:
        return None
    values = (bindparam(name, value, type_=kind, unique=True) for name, (value, kind) in times.items())
    where = text(condition).bindparams(*values)
    return select(text("*")).select_from(text(f"{schema}.{table.name}")).where(where).cte(table.name)
