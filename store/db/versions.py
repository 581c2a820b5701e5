"""Keeps what a write replaces, so that the fleet can be shown as it was.

A row's *stamp* says since when it has been as it is. A *version* is a row that was replaced. Most are
compressed against a *base*: a recent version of the same row that is stored whole.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from store.db import rows
from store.db.fleet import Record
from store.db.packing import compress, expand, pack
from store.db.significance import Significance, significance_of, worth_keeping
from store.db.transaction import Transaction
from store.records.agents import Agent
from store.records.entries import Cursor

STAMPS, VERSIONS = (rows.FLEET.metadata.tables[name] for name in ("stamps", "versions"))
GRAIN = timedelta(minutes=5)
"""A row that makes progress all the time earns one version in so long."""
BASE_SERVES_FOR = timedelta(hours=6)
BEFORE_HISTORY = datetime(1970, 1, 1, tzinfo=UTC)
_SAVED_UP = 20 * GRAIN
"""A row that was quiet may spend up to 20 versions at once, so that sparse changes are all kept."""
_KEYS_A_QUERY = 500

_READ_STAMPS = (
    select(STAMPS, VERSIONS.c.until.label("base_until"), VERSIONS.c.data.label("base_data"))
    .outerjoin(VERSIONS, (VERSIONS.c.row == STAMPS.c.row) & (VERSIONS.c.since == STAMPS.c.base))
    .where(STAMPS.c.row.in_(bindparam("rows", expanding=True)))
)
_READ_TEXTS = select(rows.TEXTS).where(rows.TEXTS.c.key.in_(bindparam("keys", expanding=True)))
_RESTAMP = STAMPS.update().where(STAMPS.c.row == bindparam("stamped"))
_ADD_STAMP, _ADD_VERSION = STAMPS.insert(), VERSIONS.insert()


@dataclass(frozen=True, slots=True)
class _Replacement:
    table: str
    key: str
    old: Record | str | None
    """None if there was no such row, or if what it held is not to be kept."""
    is_turn: bool


@dataclass
class _Writes:
    new_stamps: list[dict[str, Any]] = field(default_factory=list)
    moved_stamps: list[dict[str, Any]] = field(default_factory=list)
    versions: list[dict[str, Any]] = field(default_factory=list)


def row_id(table: str, key: str) -> int:
    digest = blake2b(f"{table}\n{key}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def keep_versions(connection: Connection, change: Transaction) -> None:
    """Call it before the change's rows are saved. A change of heartbeats alone costs no statement."""
    replaced = (*_replaced_records(change), *_replaced_texts(connection, change))
    by_row = {row_id(each.table, each.key): each for each in replaced}
    stamps = {
        stamp.row: stamp
        for part in _in_parts(by_row)
        for stamp in connection.execute(_READ_STAMPS, {"rows": part})
    }
    writes = _Writes()
    for row, replacement in by_row.items():
        if stamp := stamps.get(row):
            _replace_stamped(connection, writes, stamp, replacement, change.now)
        else:
            _replace_unstamped(writes, row, replacement, change.now)
    for statement, values in (
        (_ADD_STAMP, writes.new_stamps),
        (_RESTAMP, writes.moved_stamps),
        (_ADD_VERSION, writes.versions),
    ):
        if values:
            connection.execute(statement, values)


def _replaced_records(change: Transaction) -> Iterator[_Replacement]:
    for kind, records in change.records.items():
        for key, record in records.items():
            old = change.before(kind, key)
            if (significance := significance_of(old, record)) is not Significance.HEARTBEAT:
                yield _Replacement(rows.TABLE_OF[kind].name, key, old, significance is Significance.TURN)


def _replaced_texts(connection: Connection, change: Transaction) -> Iterator[_Replacement]:
    """The shared tails of logs are too many and too long to keep."""
    files = change.fleet.files
    tails = {key for key in change.texts if key in files and isinstance(files[key].entry, Cursor)}
    old = {
        key: text
        for part in _in_parts(change.texts.keys() - tails)
        for key, text in connection.execute(_READ_TEXTS, {"keys": part})
    }
    for key, text in change.texts.items():
        if old.get(key) != text:
            yield _Replacement(rows.TEXTS.name, key, old.get(key), is_turn=key not in tails)


def _replace_unstamped(writes: _Writes, row: int, replacement: _Replacement, now: datetime) -> None:
    """It is new, or has not changed since before history begins."""
    stamp = {"row": row, "kind": replacement.table, "key": replacement.key, "since": now}
    writes.new_stamps.append(stamp | {"is_turn": True, "earned_from": now - _SAVED_UP, "base": None})
    if replacement.old is not None:
        version = {"row": row, "since": BEFORE_HISTORY, "until": now, "is_turn": True, "base": None}
        writes.versions.append(version | {"data": compress(_plain(replacement.old))})


def _replace_stamped(
    connection: Connection, writes: _Writes, stamp: Row[Any], replacement: _Replacement, now: datetime
) -> None:
    now = max(now, stamp.since)  # the clock may have been set back
    earned_from, base = max(stamp.earned_from, now - _SAVED_UP), stamp.base
    was_seen = now > stamp.since
    is_kept = replacement.is_turn or stamp.is_turn or now - earned_from >= GRAIN
    if was_seen and is_kept:
        earned_from = min(now, earned_from + GRAIN)
        version = {"row": stamp.row, "since": stamp.since, "until": now, "is_turn": stamp.is_turn}
        old = _departed(connection, replacement) if replacement.old is None else replacement.old
        if old is None:
            version |= {"base": None, "data": None}
        elif stamp.base_data and now - stamp.base_until < BASE_SERVES_FOR:
            version |= {"base": base, "data": compress(_plain(old), expand(stamp.base_data))}
        else:
            version |= {"base": None, "data": compress(_plain(old))}
            base = stamp.since
        writes.versions.append(version)
    is_turn = replacement.is_turn or (stamp.is_turn and not was_seen)
    writes.moved_stamps.append(
        {"stamped": stamp.row, "since": now, "is_turn": is_turn, "earned_from": earned_from, "base": base}
    )


def _departed(connection: Connection, replacement: _Replacement) -> Agent | None:
    """An agent that has left the table is in no replica, but can still be asked for."""
    table = rows.TABLE_OF[Agent]
    if replacement.table != table.name:
        return None
    found = connection.execute(rows.select_records(Agent).where(table.c.key == replacement.key)).first()
    return rows.agent_of(*found) if found else None


def _plain(old: Record | str) -> bytes:
    return old.encode(errors="replace") if isinstance(old, str) else pack(worth_keeping(old))


def _in_parts(keys: Collection[Any]) -> Iterator[list[Any]]:
    listed = list(keys)
    return (listed[start : start + _KEYS_A_QUERY] for start in range(0, len(listed), _KEYS_A_QUERY))
