"""An agent's states over time, derived from its versions by the rules that derive its present one."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby

from console.fleet.standing import standing_in
from console.fleet.timeline.overview import Spell
from console.fleet.timeline.scale import TimeScale
from console.rules.state import next_change
from store.db.fleet import Fleet, Record
from store.db.significance import as_it_was
from store.db.store import Store
from store.db.version_queries import Version, versions_of
from store.records.agents import Agent
from store.records.cases import Review
from store.records.hosts import SILENT_AFTER, Host

_FAR_OFF = datetime(9999, 1, 1, tzinfo=UTC)
_INSTANT = timedelta(microseconds=1)
_MOST_READ_A_CELL = 4


@dataclass
class _RowOverTime:
    """A host or a review, from turn to turn."""

    starts: list[datetime] = field(default_factory=list)
    records: list[Record | None] = field(default_factory=list)

    def at(self, moment: datetime) -> tuple[Record | None, datetime | None]:
        """What it held then, and until when."""
        place = bisect_right(self.starts, moment)
        return self.records[place - 1] if place else None, next(iter(self.starts[place : place + 1]), None)


class SpellReader:
    """For one look at one stretch of time. Its agents share the reading of their hosts."""

    def __init__(self, store: Store, scale: TimeScale, start: datetime, end: datetime) -> None:
        self._store, self._scale, self._start, self._end = store, scale, start, end
        self._others: dict[tuple[type[Record], str], _RowOverTime] = {}
        self._fleet = Fleet(lambda kind, wanted: None)

    def read(self, agent_id: str, known: list[Spell]) -> list[Spell]:
        """`known` is what an earlier look at the same scale found. Only what came since is read."""
        start = self._start
        spells = [spell for spell in known if spell.until > start]
        if spells:  # the last cell may have been read while it was unfinished
            start = max(start, self._scale.end_of(self._scale.index(spells[-1].until) - 2))
            spells = [replace(each, until=min(each.until, start)) for each in spells if each.since < start]
        versions = versions_of(self._store, Agent, agent_id, start, self._end)
        for version, until in self._worth_reading(versions):
            agent = version.read()
            if isinstance(agent, Agent) and not agent.gone:
                for spell in self._spells_of(agent, version, max(version.since, start), until):
                    last = spells[-1] if spells else None
                    if last and (last.until, last.state, last.reason) == (
                        spell.since,
                        spell.state,
                        spell.reason,
                    ):
                        spells[-1] = replace(last, until=spell.until)
                    else:
                        spells.append(spell)
        return spells

    def _worth_reading(self, versions: list[Version]) -> Iterator[tuple[Version, datetime]]:
        """Those at which a state can begin, each with the time of the next. Of many in a cell, the longest.

        Only a turn or a silence changes a state, and a silence shorter than half a cell cannot be drawn.
        """

        def is_long(version: Version) -> bool:
            return version.until is None or version.until - version.since >= self._scale.cell / 2

        firsts = [
            version
            for before, version in zip([None, *versions], versions, strict=False)
            if before is None or version.is_turn or is_long(version) or is_long(before)
        ]
        ends = [*(version.since for version in firsts[1:]), self._end]
        for _, in_cell in groupby(
            zip(firsts, ends, strict=False), lambda pair: self._scale.index(pair[0].since)
        ):
            longest = sorted(in_cell, key=lambda pair: pair[0].since - pair[1])[:_MOST_READ_A_CELL]
            yield from sorted(longest, key=lambda pair: pair[0].since)

    def _spells_of(self, agent: Agent, version: Version, at: datetime, end: datetime) -> Iterator[Spell]:
        while at < end:
            changes = [end, version.until, *self._surround(agent, at)]
            then = as_it_was(agent, version.until, at)
            assert isinstance(then, Agent)
            if version.until is None or at < version.until:
                turning = next_change(then, at, self._fleet.policy_of(then))
                changes.append(turning and turning + _INSTANT)
            until = min(time for time in changes if time and time > at)
            standing = standing_in(self._fleet, then, self._store.host, at)
            yield Spell(at, until, standing.state, standing.reason)
            at = until

    def _surround(self, agent: Agent, at: datetime) -> Iterator[datetime | None]:
        """Put its host and its review of that time in the fleet, and give the times at which those change."""
        others: list[tuple[type[Record], str | None]] = [(Host, agent.host), (Review, agent.cases.review_id)]
        for kind, key in others:
            if key:
                record, until = self._over_time(kind, key).at(at)
                self._fleet.set(kind, key, record)
                yield until
                if isinstance(record, Host) and record.last_pass_at:
                    yield record.last_pass_at + SILENT_AFTER + _INSTANT

    def _over_time(self, kind: type[Record], key: str) -> _RowOverTime:
        """The last version before each turn has the last heartbeat, and stands for all since the last."""
        if (kind, key) not in self._others:
            row = _RowOverTime()
            latest: list[Version] = []
            for version in versions_of(self._store, kind, key, self._start, _FAR_OFF):
                if version.is_turn or not latest:
                    if version.since > self._end:
                        break
                    row.starts.append(version.since)
                    latest.append(version)
                latest[-1] = version
            row.records = [version.read() for version in latest]
            self._others[kind, key] = row
        return self._others[kind, key]
