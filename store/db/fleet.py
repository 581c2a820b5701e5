"""The current rows of the database, in memory, with word of each change for whoever subscribes."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar, cast

from store.db.cases import SETTLED_BY, Cases
from store.records.agents import Agent
from store.records.cases import Incident, Review
from store.records.entries import Lock, Task
from store.records.files import File
from store.records.hosts import Host
from store.records.outbox import Job, Notice
from store.records.policy import Policy

Record = Agent | Incident | Review | Host | File | Job | Notice
KINDS: tuple[type[Record], ...] = (Host, Agent, Incident, Review, File, Job, Notice)
T = TypeVar("T")
_DEFAULT_POLICY = Policy()


@dataclass
class Changes:
    """The keys that changed since the subscriber last took them."""

    _keys: dict[type[Record], set[str]] = field(default_factory=dict)

    def take(self, kind: type[Record]) -> set[str]:
        keys, self._keys[kind] = self._keys[kind], set()
        return keys

    def add(self, kind: type[Record], key: str) -> None:
        if kind in self._keys:
            self._keys[kind].add(key)

    def __bool__(self) -> bool:
        return any(self._keys.values())


class _RowsByKey(Generic[T]):
    """A table of the fleet. Asking for it waits until another thread's transaction has ended."""

    def __init__(self, kind: type[Record]) -> None:
        self._kind = kind

    def __get__(self, fleet: "Fleet", owner: type) -> T:
        with fleet.changing:
            return cast(T, fleet.tables[self._kind])


class Fleet:
    agents = _RowsByKey[dict[str, Agent]](Agent)
    incidents = _RowsByKey[Cases[Incident]](Incident)
    reviews = _RowsByKey[Cases[Review]](Review)
    hosts = _RowsByKey[dict[str, Host]](Host)
    files = _RowsByKey[dict[str, File]](File)
    jobs = _RowsByKey[dict[str, Job]](Job)
    notices = _RowsByKey[dict[str, Notice]](Notice)

    def __init__(self, load_settled: Callable[[type[Record], str | datetime], None]) -> None:
        self.changing = threading.RLock()
        """Held while the rows show changes that may yet be rolled back."""
        self.tables: dict[type[Record], dict[str, Any]] = {kind: {} for kind in KINDS}
        self.cases: dict[type, Cases[Any]] = {kind: Cases(partial(load_settled, kind)) for kind in SETTLED_BY}
        self.tables |= self.cases
        self._open_reviews: dict[str, Review] = {}
        self._claims: defaultdict[str, set[str]] = defaultdict(set)
        self._subscribers: list[Changes] = []

    @property
    def open_reviews(self) -> dict[str, Review]:
        with self.changing:
            return self._open_reviews

    def subscribe(self, *kinds: type[Record]) -> Changes:
        """At first, every row counts as changed."""
        changes = Changes({kind: set(self._keys(kind)) for kind in kinds})
        self._subscribers.append(changes)
        return changes

    def set(self, kind: type[Record], key: str, record: Record | None) -> Record | None:
        """Replace or remove a row, and return what was there."""
        table = self.tables[kind]
        old: Record | None
        if isinstance(table, Cases):
            old = table.place(key, record)
        elif record is None or getattr(record, "gone", False):
            old, record = table.pop(key, None), None
        else:
            old, table[key] = table.get(key), record
        if kind is File:
            if holder := _holder(old):
                self._claims[holder].discard(key)
            if holder := _holder(record):
                self._claims[holder].add(key)
        elif isinstance(record, Review) and record.is_open:
            self._open_reviews[key] = record
        elif kind is Review:
            self._open_reviews.pop(key, None)
        for changes in self._subscribers:
            changes.add(kind, key)
        return old

    def clear(self) -> None:
        for kind in KINDS:
            for key in self._keys(kind):
                self.set(kind, key, None)
        for cases in self.cases.values():
            cases.total, cases.loaded_since = 0, None

    def _keys(self, kind: type[Record]) -> list[str]:
        return [*self.tables[kind], *(self.cases[kind].settled if kind in self.cases else ())]

    def claims_of(self, agent_id: str) -> list[Task | Lock]:
        """The tasks and locks that name this agent."""
        entries = (self.files[key].entry for key in sorted(self._claims.get(agent_id, ())))
        return [entry for entry in entries if isinstance(entry, Task | Lock)]

    def policy_of(self, agent: Agent | None) -> Policy:
        if agent is None:
            return _DEFAULT_POLICY
        if agent.setup and agent.setup.policy:
            return agent.setup.policy
        host = self.hosts.get(agent.host)
        return host.policy if host else _DEFAULT_POLICY


def _holder(record: Record | None) -> str | None:
    entry = record.entry if isinstance(record, File) else None
    return entry.agent_id if isinstance(entry, (Task, Lock)) else None
