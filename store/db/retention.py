"""Thins what only matters while it is fresh. Incidents, reviews, notes, crashes and events are kept."""

from datetime import datetime, timedelta

from sqlalchemy import delete, select

from store.db import rows
from store.db.ledger import forget_calls
from store.db.store import Store
from store.db.versions import BASE_SERVES_FOR, GRAIN, STAMPS, VERSIONS
from store.records.history import Sample
from store.records.outbox import Job, Notice

_BATCH = 20_000
_VERSIONS_A_BATCH = 5000
_CALLS_KEPT_FOR = timedelta(days=60)
"""Twice as long as Claude Code keeps a transcript, from which a fork could copy them."""


def thin(store: Store, before: datetime, after_number: int = 0) -> int | None:
    """Keep one sample an hour for each agent, of those older than `before`.

    It does one batch, so that no writer waits long, and returns where to go on, or None when it is done.
    """
    samples = rows.TABLE_OF[Sample]
    batch = select(samples.c.number, samples.c.agent_id, samples.c.at).where(samples.c.number > after_number)
    with store.lock, store.database.writing() as connection:
        found = connection.execute(batch.order_by(samples.c.number).limit(_BATCH)).all()
        old = [(number, (agent_id, at.date(), at.hour)) for number, agent_id, at in found if at < before]
        kept = {hour: number for number, hour in old}
        if surplus := [number for number, hour in old if kept[hour] != number]:
            connection.execute(delete(samples).where(samples.c.number.in_(surplus)))
        for table in (rows.TABLE_OF[Job], rows.TABLE_OF[Notice]):
            connection.execute(delete(table).where(table.c.gone, table.c.created_at < before))
        if not after_number:
            forget_calls(connection, store.clock.now() - _CALLS_KEPT_FOR)
        store.database.commit(connection)
    return found[-1][0] if old and len(found) == _BATCH else None


def forget_versions(store: Store, before: datetime) -> bool:
    """Let history begin no earlier than this. It does one batch, and returns whether another is due."""
    fleet, until = rows.FLEET.c, VERSIONS.c.until
    unneeded = before - GRAIN - BASE_SERVES_FOR  # a later version may be compressed against an earlier one
    last_of_batch = select(until).where(until < unneeded).order_by(until).offset(_VERSIONS_A_BATCH).limit(1)
    with store.lock, store.database.writing() as connection:
        connection.execute(rows.FLEET.update().where(fleet.history_from < before).values(history_from=before))
        limit = connection.execute(last_of_batch).scalar()
        connection.execute(delete(VERSIONS).where(until <= (limit or unneeded)))
        if limit is None:
            connection.execute(delete(STAMPS).where(STAMPS.c.since <= unneeded))
        store.database.commit(connection)
    return limit is not None
