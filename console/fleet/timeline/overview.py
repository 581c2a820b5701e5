"""What a timeline shows of a stretch of time. Light to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from store.records.history import Event
from store.records.spend import Spent
from store.records.vocabulary import Reason, State


class MarkKind(IntEnum):
    """Where several share a cell, the highest shows."""

    ACTION = 1
    REVIEW = 2
    CRASH = 3


@dataclass(frozen=True, slots=True)
class LaneMark:
    kind: MarkKind
    event: Event


@dataclass(frozen=True, slots=True)
class Spell:
    since: datetime
    until: datetime
    state: State
    reason: Reason | None


@dataclass(frozen=True, slots=True)
class Overview:
    """Of the whole fleet. States and each agent's hours take longer, and are read only for the screen."""

    history_begins: datetime | None = None
    agents: Mapping[str, bool] = field(default_factory=dict)
    """Those that were there, each with whether it crashed, had a review or was restrained."""
    marks: Mapping[str | None, Sequence[LaneMark]] = field(default_factory=dict)
    """By agent, oldest first. None has them all."""
    hours: Mapping[datetime, Spent] = field(default_factory=dict)
    spenders: Mapping[str, Spent] = field(default_factory=dict)
    """The dearest first."""


@dataclass(frozen=True, slots=True)
class LaneData:
    spells: Sequence[Spell] = ()
    hours: Mapping[datetime, Spent] = field(default_factory=dict)
