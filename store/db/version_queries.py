"""Reads versions: of all rows at one moment, and of one row over a stretch of time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection, Table, bindparam, func, select

from store.db import rows
from store.db.fleet import Record
from store.db.packing import expand, unpack
from store.db.store import Store
from store.db.versions import BEFORE_HISTORY, STAMPS, VERSIONS, row_id

_BASES, _EARLIER = VERSIONS.alias("bases"), VERSIONS.alias("earlier")
_WITH_BASE = VERSIONS.outerjoin(
    _BASES, (_BASES.c.row == VERSIONS.c.row) & (_BASES.c.since == VERSIONS.c.base)
)
_COLUMNS = VERSIONS.c.since, VERSIONS.c.until, VERSIONS.c.is_turn, VERSIONS.c.data, _BASES.c.data
_AT = bindparam("moment", type_=VERSIONS.c.since.type)
_LATEST = select(func.max(_EARLIER.c.since)).where(_EARLIER.c.since <= _AT)
_REPLACED_SINCE = (
    select(*_COLUMNS)
    .select_from(STAMPS.join(_WITH_BASE.left, VERSIONS.c.row == STAMPS.c.row))
    .outerjoin(_BASES, _WITH_BASE.onclause)
    .where(STAMPS.c.kind == bindparam("kind"), STAMPS.c.since > _AT, VERSIONS.c.data.is_not(None))
    .where(VERSIONS.c.since == _LATEST.where(_EARLIER.c.row == STAMPS.c.row).scalar_subquery())
)
_FIRST_NEEDED = _LATEST.where(_EARLIER.c.row == bindparam("row")).scalar_subquery()
_OF_ONE_ROW = (
    select(*_COLUMNS)
    .select_from(_WITH_BASE)
    .where(VERSIONS.c.row == bindparam("row"), VERSIONS.c.since >= func.coalesce(_FIRST_NEEDED, _AT))
    .where(VERSIONS.c.since <= bindparam("end", type_=VERSIONS.c.since.type))
    .order_by(VERSIONS.c.since)
)
_STAMP = select(STAMPS.c.since, STAMPS.c.is_turn).where(STAMPS.c.row == bindparam("row"))
_expand_base = lru_cache(maxsize=8)(expand)


@dataclass(frozen=True, slots=True)
class StoredVersion:
    since: datetime
    until: datetime
    is_turn: bool
    data: bytes | None
    base: bytes | None

    @property
    def plain(self) -> bytes:
        return expand(self.data or b"", _expand_base(self.base) if self.base else b"")


@dataclass(frozen=True, slots=True)
class Version:
    """What a row held from some time on. Between `until` and the next version it only made progress."""

    since: datetime
    until: datetime | None
    """None if it holds that still."""
    is_turn: bool
    read: Callable[[], Record | None]
    """Unpacks it, which is most of the cost. None is no such row."""


def history_begins(store: Store) -> datetime | None:
    """None if no history is kept: the last write was by the first release, or there was none."""
    fleet = rows.FLEET.c
    with store.lock, store.database.reading() as connection:
        statement = select(fleet.history_from, fleet.versioned, fleet.revision)
        begins, versioned, revision = connection.execute(statement).one() if connection else (None, 0, 0)
    return begins if versioned == revision else None


def replaced_since(
    connection: Connection, table: Table, at: datetime, key: str | None = None
) -> list[StoredVersion]:
    """What the rows held at that time that have changed since: all of them, or the one with this key."""
    statement = _REPLACED_SINCE
    if key is not None:
        statement = statement.where(STAMPS.c.row == row_id(table.name, key))
    return [StoredVersion(*row) for row in connection.execute(statement, {"kind": table.name, "moment": at})]


def changed_since(store: Store, kind: type[Record], at: datetime) -> list[str]:
    """The keys of the rows, those that are gone too."""
    statement = select(STAMPS.c.key).where(STAMPS.c.kind == rows.TABLE_OF[kind].name, STAMPS.c.since > at)
    with store.lock, store.database.reading() as connection:
        return list(connection.execute(statement).scalars()) if connection else []


def versions_of(store: Store, kind: type[Record], key: str, start: datetime, end: datetime) -> list[Version]:
    """Oldest first, from the one that held at the start. The last may be the row as it is now."""
    table = rows.TABLE_OF[kind]
    values = {"row": row_id(table.name, key), "moment": start, "end": end}
    with store.lock, store.database.reading() as connection:
        if connection is None:
            return []
        store.refresh()  # or the row in memory could be older than its stamp
        stored = [StoredVersion(*row) for row in connection.execute(_OF_ONE_ROW, values)]
        since, is_turn = connection.execute(_STAMP, values).first() or (BEFORE_HISTORY, True)
        current = store.fleet.tables[kind].get(key)
    versions = list(_readable(kind, stored)) if since > start else []
    return versions if since > end else [*versions, Version(since, None, is_turn, lambda: current)]


def _readable(kind: type, stored: list[StoredVersion]) -> Iterator[Version]:
    def reader(version: StoredVersion) -> Callable[[], Record | None]:
        return lambda: unpack(kind, version.plain) if version.data else None

    return (Version(each.since, each.until, each.is_turn, reader(each)) for each in stored)
