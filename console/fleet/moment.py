"""What a console shows, of the present or of one past moment, and the way from one to another."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from console.fleet.fleet_view import FleetView
from console.fleet.sampling import Sampler
from console.fleet.views import Update
from console.workspace.workspace import Workspace

V = TypeVar("V")


@dataclass(frozen=True, slots=True)
class Replayed:
    at: datetime
    needing_attention_now: int
    """So that looking back hides no alarm."""


class Moment:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.fleet = FleetView(workspace)
        self.sampler = Sampler(workspace)

    @property
    def at(self) -> datetime | None:
        """None for the present."""
        return self.workspace.store.as_of

    def whole(self, update: Update) -> Update:
        """Its latest update, with all that the earlier ones held."""
        view, incidents = self.fleet, self.workspace.fleet.incidents
        with self.workspace.store.lock:
            return replace(
                update,
                agents=dict(view.agents),
                tasks=dict(view.tasks),
                documents=dict(view.documents),
                incidents={**incidents.settled, **incidents},
                reviews=dict(view.reviews),
            )


def in_place_of(old: Update, new: Update, old_events: Collection[int]) -> Update:
    """From one whole update to another."""
    return replace(
        new,
        agents=_difference(old.agents, new.agents),
        tasks=_difference(old.tasks, new.tasks),
        documents=_difference(old.documents, new.documents),
        incidents=_difference(old.incidents, new.incidents),
        reviews=_difference(old.reviews, new.reviews),
        withdrawn_events=tuple(old_events),
    )


def _difference(old: Mapping[str, V | None], new: Mapping[str, V | None]) -> dict[str, V | None]:
    return {key: new.get(key) for key in {*old, *new} if old.get(key) != new.get(key)}
