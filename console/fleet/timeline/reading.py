"""Reads a timeline from the store, and on each later look only what is new."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from console.fleet.digest import is_by_a_person
from console.fleet.timeline.overview import LaneData, LaneMark, MarkKind, Overview, Spell
from console.fleet.timeline.scale import TimeScale
from console.fleet.timeline.spells import SpellReader
from console.rules.pricing import at_own_price
from console.workspace.workspace import Workspace
from store.db.queries import events_since
from store.db.version_queries import changed_since, history_begins
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.history import Event
from store.records.spend import Spent
from store.times import local_hour

_MARKED = {
    EventKind.CRASHED: MarkKind.CRASH,
    EventKind.DIALECTIC_TRIGGERED: MarkKind.REVIEW,
    EventKind.BRAKE: MarkKind.ACTION,
    EventKind.AUTO_RESUMED: MarkKind.ACTION,
}
_TROUBLES = {
    *(EventKind.CRASHED, EventKind.DIALECTIC_TRIGGERED, EventKind.SUSPENDED),
    *(EventKind.PAUSED, EventKind.UNWELL, EventKind.AUTO_RESUMED),
}
_MOST_LANES_KEPT = 500


class TimelineReader:
    """For one thread at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._scale: TimeScale | None = None
        self._rewinds = workspace.store.rewinds
        self._events: list[Event] = []
        self._last_event = 0
        self._spells: dict[str, list[Spell]] = {}

    def overview(self, scale: TimeScale) -> Overview:
        self._follow(scale)
        store, end = self._store, self._end_of(scale)
        self._last_event, new = events_since(store, scale.start, self._last_event)
        self._events = [event for event in (*self._events, *new) if event.at > scale.start]
        with store.lock:
            present = dict(store.fleet.agents)
        agents = {key: False for key in changed_since(store, Agent, scale.start) if key not in present}
        agents |= {key: False for key, agent in present.items() if agent.first_seen <= end}
        marks: dict[str | None, list[LaneMark]] = {None: []}
        for event in sorted((each for each in self._events if each.at <= end), key=lambda each: each.at):
            if event.kind in _TROUBLES and event.agent_id in agents:
                agents[event.agent_id] = True
            if kind := _MARKED.get(event.kind) or (is_by_a_person(event, agents) and MarkKind.ACTION):
                for owner in {None, event.agent_id}:
                    marks.setdefault(owner, []).append(LaneMark(kind, event))
        spenders = sorted(self._spend("agent_id", scale).items(), key=lambda pair: (-pair[1].cost, pair[0]))
        return Overview(history_begins(store), agents, marks, self._spend("at", scale), dict(spenders))

    def lanes(self, scale: TimeScale, agent_ids: Collection[str]) -> Iterator[tuple[str, LaneData]]:
        self._follow(scale)
        begins = history_begins(self._store)
        reader = begins and SpellReader(self._store, scale, max(scale.start, begins), self._end_of(scale))
        for agent_id in agent_ids:
            known = self._spells.pop(agent_id, [])
            spells = self._spells[agent_id] = reader.read(agent_id, known) if reader else []
            if len(self._spells) > _MOST_LANES_KEPT:
                del self._spells[next(iter(self._spells))]
            yield agent_id, LaneData(spells, self._spend("at", scale, agent_id))

    def _end_of(self, scale: TimeScale) -> datetime:
        return min(scale.end, self._workspace.now())

    def _follow(self, scale: TimeScale) -> None:
        """What was read serves on only while the same line slides forward."""
        old, self._scale = self._scale, scale
        slides = old and (old.cell, old.count) == (scale.cell, scale.count) and old.end <= scale.end
        if not slides or self._rewinds != self._store.rewinds:
            self._events, self._last_event, self._spells = [], 0, {}
            self._rewinds = self._store.rewinds

    def _spend(self, by: str, scale: TimeScale, agent_id: str | None = None) -> dict[Any, Spent]:
        with self._store.lock:
            found = self._store.ledger().sums(by, local_hour(scale.start), agent_id, scale.end)
        sums: dict[Any, Spent] = {}
        prices = self._workspace.host.prices or ()
        for key, model, spent in found:
            priced = at_own_price(model, spent, prices)
            sums[key] = sums[key] + priced if key in sums else priced
        return sums
