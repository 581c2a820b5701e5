"""Copies a whole fleet between databases."""

from pathlib import Path

from sqlalchemy import URL, Connection, MetaData, NullPool, Table, create_engine, func, select

from store.db import rows
from store.db.migrations.upgrade import upgrade
from store.errors import UserError

_BATCH = 5000


def copy_to_file(source: Connection, target: Path) -> None:
    """Into a new SQLite file, at the source's own schema version."""
    version = source.exec_driver_sql("SELECT version_num FROM agent_console_schema").scalar_one()
    with create_engine(URL.create("sqlite", database=str(target)), poolclass=NullPool).begin() as copy:
        upgrade(copy, version)
        theirs, ours = MetaData(), MetaData()
        ours.reflect(copy, only=lambda name, _: name != "agent_console_schema")
        source.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")  # SQLite drops the zone
        for table in ours.sorted_tables:
            _copy_table(source, Table(table.name, theirs, autoload_with=source), copy, table)


def copy_into(source: Connection, target: Connection) -> dict[str, int]:
    """Between databases of the current schema. Returns the rows copied, by table."""
    revision = target.execute(select(rows.FLEET.c.revision).with_for_update()).scalar_one()
    tables = rows.FLEET.metadata.sorted_tables
    kept = (table for table in tables if table.name not in ("fleet", "hosts", "stamps", "versions"))
    if any(target.execute(select(table).limit(1)).first() for table in kept):
        raise UserError(
            "the target database already holds a fleet, and was left untouched. Use an empty one."
        )
    counts = {table.name: _copy_table(source, table, target, table) for table in tables}
    if target.dialect.name == "postgresql":
        for table in tables:
            if "number" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "number")
                target.execute(select(func.setval(sequence, func.coalesce(func.max(table.c.number), 1))))
        target.execute(rows.FLEET.update().values(home=None))
    if revision:  # a console that is already open there must see every row as new
        newest = target.execute(select(rows.FLEET.c.revision)).scalar_one() + revision
        for table in tables:
            if "revision" in table.c:
                target.execute(table.update().values(revision=newest))
        target.execute(rows.FLEET.update().values(versioned=rows.FLEET.c.versioned + revision))
    return counts


def _copy_table(source: Connection, read: Table, target: Connection, written: Table) -> int:
    target.execute(written.delete())
    count = 0
    for batch in source.execute(select(read).execution_options(yield_per=_BATCH)).mappings().partitions():
        target.execute(written.insert(), [dict(row) for row in batch])
        count += len(batch)
    return count
