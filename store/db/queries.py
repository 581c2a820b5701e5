"""Reads of history and of stored text, with whatever an unsaving store holds in memory."""

from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import func, select

from store.db import rows
from store.db.released import stored_name
from store.db.store import Store
from store.records.agents import Agent
from store.records.history import Correction, Crash, Event, Message, Note, Sample

H = TypeVar("H", Event, Crash, Sample, Message, Note, Correction)


def history(
    store: Store,
    kind: type[H],
    /,
    limit: int | None,
    until: datetime | None = None,
    since: datetime | None = None,
    **equal: Any,
) -> list[H]:
    """The latest rows with these field values, oldest first."""
    record: type = kind
    table = rows.TABLE_OF[record]
    columns = {stored_name(name): value for name, value in equal.items()}
    statement = rows.select_records(record).filter_by(**columns).order_by(table.c.number.desc()).limit(limit)
    if until is not None:
        statement = statement.where(table.c.at <= until)
    if since is not None:
        statement = statement.where(table.c.at >= since)
    with store.lock, store.database.reading() as connection:
        found: list[H] = [record(*row) for row in connection.execute(statement)][::-1] if connection else []
        found += [
            unsaved
            for unsaved in store.unsaved.happenings
            if isinstance(unsaved, kind)
            and all(getattr(unsaved, name) == value for name, value in equal.items())
            and (until is None or unsaved.at <= until)
            and (since is None or unsaved.at >= since)
        ]
    found = found[-limit:] if limit else found
    return found if kind in (Message, Correction) else sorted(found, key=lambda happening: happening.at)


def events_after(store: Store, number: int, limit: int) -> list[tuple[int, Event]]:
    """The latest saved events after this one, with their numbers."""
    table = rows.TABLE_OF[Event]
    statement = rows.select_records(Event).add_columns(table.c.number).where(table.c.number > number)
    with store.lock, store.database.reading() as connection:
        if connection is None:
            return []
        found = connection.execute(statement.order_by(table.c.number.desc()).limit(limit)).all()
    return [(row[-1], Event(*row[:-1])) for row in reversed(found)]


def events_since(store: Store, at: datetime, number: int) -> tuple[int, list[Event]]:
    """The saved events after both this time and this number, and the number to go on from."""
    table = rows.TABLE_OF[Event]
    statement = rows.select_records(Event).where(table.c.number > number, table.c.at > at)
    with store.lock, store.database.reading() as connection:
        if connection is None:
            return number, []
        last = connection.execute(select(func.max(table.c.number))).scalar() or number
        found = connection.execute(statement.order_by(table.c.number)).all()
    record: type = Event
    return last, [record(*row) for row in found]


def search_notes(store: Store, text: str, limit: int | None) -> list[Note]:
    """Notes that hold every word. Matched here, since the two databases fold case differently."""
    words = text.casefold().split()

    def matches(note: Note) -> bool:
        parts = (note.summary, note.agent_id, note.topic, note.review_id, note.incident_id, *note.tags)
        haystack = " ".join(part for part in parts if part).casefold()
        return all(word in haystack for word in words)

    found = [note for note in history(store, Note, None if words else limit) if matches(note)]
    return found[-limit:] if limit else found


def correction_for(store: Store, fingerprint: str) -> Correction | None:
    latest = history(store, Correction, 1, fingerprint=fingerprint)
    return latest[0] if latest and latest[0].cause else None


def standing_corrections(store: Store) -> list[Correction]:
    latest = {each.fingerprint: each for each in history(store, Correction, None)}
    return sorted((each for each in latest.values() if each.cause), key=lambda each: each.at)


def stored_text(store: Store, key: str) -> str | None:
    with store.lock, store.database.reading() as connection:
        if key in store.unsaved.texts or connection is None:
            return store.unsaved.texts.get(key)
        text: str | None = connection.execute(select(rows.TEXTS.c.text).filter_by(key=key)).scalar()
        return store.replaced_text(key) if text is None else text


def departed_agents(store: Store, agent_id: str | None = None) -> list[Agent]:
    """Those that have left the table, as they last were: all of them, or the one with this id."""
    table = rows.TABLE_OF[Agent]
    statement = rows.select_records(Agent).where(table.c.gone)
    if agent_id is not None:
        statement = statement.where(table.c.key == agent_id)
    with store.lock, store.database.reading() as connection:
        found = [rows.agent_of(*row) for row in connection.execute(statement)] if connection else []
        found += [
            agent
            for agent in store.replaced_rows(Agent)
            if isinstance(agent, Agent) and agent.gone and agent_id in (None, agent.id)
        ]
        return [agent for agent in found if agent.id not in store.fleet.agents]
