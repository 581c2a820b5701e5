"""What is remembered of a workload. The monitor stores it with the agent, so it needs no disk of ours."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import NamedTuple


class CountedTo(NamedTuple):
    """The last death of one container that has been dealt with."""

    lives: int
    container_id: str
    finished: float


class Rival(NamedTuple):
    """What scaled it up again. Kubernetes records no name for a change from 0 through `/scale`."""

    name: str | None
    at: float


@dataclass(frozen=True, slots=True)
class WorkloadMemo:
    context: str = ""
    place: str = ""
    """Its namespace, kind and name."""
    uid: str = ""
    run_id: str = ""
    """The run that has begun. From then on, a count of 0 is somebody's stop and no reason to scale up."""
    replicas: int = 0
    """Its last count other than 0."""
    stopped_at: float | None = None
    """When we scaled it down."""
    rival: Rival | None = None
    counted: Mapping[str, CountedTo] = field(default_factory=dict)
    """By pod uid and container name."""
    fallen: tuple[str, ...] = ()
    """The uids of the pods that have crashed since the last crash that counted."""
    is_at_zero: bool = False
    """Whether its run ended with it scaled to 0, or suspended if it is a Job."""
    has_mailbox: bool = False

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @staticmethod
    def from_json(text: str | None) -> "WorkloadMemo":
        """Another runner's memo reads as none."""
        try:
            found = json.loads(text or "{}")
            counted = {key: CountedTo(*each) for key, each in found.get("counted", {}).items()}
            rival = Rival(*found["rival"]) if found.get("rival") else None
            fallen = tuple(found.get("fallen", ()))
            return WorkloadMemo(**found | {"counted": counted, "fallen": fallen, "rival": rival})
        except (ValueError, TypeError, AttributeError):
            return WorkloadMemo()
