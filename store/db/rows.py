"""Records to rows and back. Core statements only: loading ORM objects takes ten times as long."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Delete, Insert, Select, Table, bindparam, select

from store.db import released, tables
from store.db.fleet import Record
from store.records.agents import Agent
from store.records.cases import Incident, Review
from store.records.files import File
from store.records.history import Correction, Crash, Event, HistoryEntry, Message, Note, Sample
from store.records.hosts import Host
from store.records.outbox import Job, Notice

_ALL = tables.Row.metadata.tables
FLEET, TEXTS, SOURCES = _ALL["fleet"], _ALL["texts"], _ALL["sources"]
TABLE_OF: dict[type, Table] = {
    Agent: _ALL["agents"],
    Incident: _ALL["incidents"],
    Review: _ALL["reviews"],
    Host: _ALL["hosts"],
    File: _ALL["files"],
    Job: _ALL["jobs"],
    Notice: _ALL["notices"],
    Event: _ALL["events"],
    Crash: _ALL["crashes"],
    Sample: _ALL["samples"],
    Message: _ALL["messages"],
    Note: _ALL["notes"],
    Correction: _ALL["corrections"],
}


_AGENT_GROUPS: dict[str, Any] = {
    field.name: field.type for field in fields(Agent) if is_dataclass(field.default)
}
"""Each field of these values has a column of its own."""
_COLUMN_OF = {
    "runs.current": "run",
    "crashes.down_since": "crashed_at",
    "crashes.times": "crash_times",
    "crashes.count": "crashes",
    "recovery.count": "resumes",
    "life.last_at": "last_life_at",
    "work.since": "activity_since",
}


@cache
def _columns(kind: type) -> dict[str, str]:
    """The path of each column's attribute, by the column's name, in the order of the record's fields."""
    paths = []
    for field in fields(kind):
        if kind is Agent and field.name in _AGENT_GROUPS:
            paths += [f"{field.name}.{inner.name}" for inner in fields(_AGENT_GROUPS[field.name])]
        else:
            paths.append(field.name)
    return {_COLUMN_OF.get(path) or released.stored_name(path.rpartition(".")[2]): path for path in paths}


@cache
def _group_columns() -> list[tuple[slice, Any]]:
    """Where each group lies in an agent's row, the last first."""
    paths, places = list(_columns(Agent).values()), []
    for name, group in _AGENT_GROUPS.items():
        start = paths.index(f"{name}.{fields(group)[0].name}")
        places.append((slice(start, start + len(fields(group))), group))
    return places[::-1]


def agent_of(*row: Any) -> Agent:
    values = list(row)
    for place, group in _group_columns():
        values[place] = [group(*values[place])]
    agent = Agent(*values)
    return agent if agent.kind else replace(agent, kind=released.kind_of(agent))


@cache
def select_records(kind: type) -> Select[Any]:
    """The columns come in the order that the record's constructor takes them."""
    return select(*(TABLE_OF[kind].c[name] for name in _columns(kind)))


@cache
def _select_newer(kind: type, with_gone: bool) -> Select[Any]:
    table = TABLE_OF[kind]
    statement = select_records(kind)
    if with_gone:
        return statement.where(table.c.revision > bindparam("seen"))
    return statement.where(~table.c.gone) if "gone" in table.c else statement


@cache
def _replacing(table: Table) -> tuple[Delete, Insert]:
    return table.delete().where(table.c.key == bindparam("old")), table.insert()


@cache
def _inserting(table: Table) -> Insert:
    return table.insert()


def newer_than(connection: Connection, kind: type, seen: int) -> Iterator[Record]:
    """Rows revised since; a reader that has seen nothing is spared those that are gone."""
    build = agent_of if kind is Agent else kind
    for row in connection.execute(_select_newer(kind, seen > 0), {"seen": seen}):
        yield build(*row)


def replace_rows(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    # All deletions come first, so a case may close and its successor open in one transaction.
    delete, insert = _replacing(table)
    connection.execute(delete, [{"old": row["key"]} for row in rows])
    connection.execute(insert, rows)


def save(connection: Connection, kind: type[Record], records: Mapping[str, Record], revision: int) -> None:
    rows = [{"key": key, "revision": revision, **values_of(record)} for key, record in records.items()]
    replace_rows(connection, TABLE_OF[kind], rows)


def append(connection: Connection, happenings: Iterable[HistoryEntry]) -> None:
    by_kind: dict[type, list[dict[str, Any]]] = {}
    for happening in happenings:
        by_kind.setdefault(type(happening), []).append(values_of(happening))
    for kind, rows in by_kind.items():
        connection.execute(_inserting(TABLE_OF[kind]), rows)


@cache
def _getter(kind: type) -> Callable[[object], Sequence[Any]]:
    return attrgetter(*_columns(kind).values())


def values_of(record: Record | HistoryEntry) -> dict[str, Any]:
    kind: type = type(record)
    return dict(zip(_columns(kind), _getter(kind)(record), strict=True))
