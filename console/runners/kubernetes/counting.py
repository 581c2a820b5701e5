"""Takes a workload's deaths from the watch, and gives each crash once, with its log and its cause."""

from collections import deque
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from console.runners.kubernetes import advice
from console.runners.kubernetes.deaths import (
    ContainerDeath,
    after_fall,
    deaths_since,
    fatal_probe,
    still_down,
)
from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.health import trouble_of
from console.runners.kubernetes.memo import CountedTo, WorkloadMemo
from console.runners.kubernetes.namespace import NamespaceView
from console.runners.kubernetes.objects import Workload, event_from, path_of
from console.runners.kubernetes.output import PodOutput
from store.records.diagnosis import Diagnosis


@dataclass(frozen=True, slots=True)
class PodCrash:
    death: ContainerDeath
    log_tail: str
    counts: bool
    diagnosis: Diagnosis | None


class CrashCounter:
    def __init__(self, memo: WorkloadMemo) -> None:
        self.counted, self.fallen = dict(memo.counted), memo.fallen
        """For the memo: they cover exactly the crashes that have been given."""
        self._seen = dict(memo.counted)
        self._waiting: deque[ContainerDeath] = deque()

    def begin(self, view: NamespaceView, workload: Workload, counted: Mapping[str, CountedTo]) -> None:
        """What died before a run began is history, unless it is still down."""
        self._seen, self.fallen = dict(counted), ()
        earlier = self._find(view, workload)
        self._waiting = deque([] if workload.is_complete else still_down(earlier, view.pods_of(workload)))
        self.counted = {**counted, **{each.slot: each.mark for each in earlier if each not in self._waiting}}

    def look(self, view: NamespaceView, workload: Workload) -> None:
        self._waiting += self._find(view, workload)

    async def next_crash(self, view: NamespaceView, output: PodOutput) -> PodCrash | None:
        """The output of a container that ended well is copied on the way."""
        while self._waiting:
            death = self._waiting[0]
            log_tail = await output.last_words(death)
            probe = None if death.is_excused else await _fatal_probe(view, death)
            self._waiting.popleft()
            self.counted[death.slot] = death.mark
            if probe or not (death.is_excused or death.end.code == 0):
                counts, self.fallen = after_fall(self.fallen, death)
                return PodCrash(death, log_tail, counts, advice.cause_in_status(death, probe))
        return None

    def forget_all_but(self, uids: Collection[str]) -> None:
        self._seen = {slot: mark for slot, mark in self._seen.items() if slot.partition("/")[0] in uids}
        self.counted = {slot: mark for slot, mark in self.counted.items() if slot in self._seen}
        self.fallen = tuple(uid for uid in self.fallen if uid in uids)

    def _find(self, view: NamespaceView, workload: Workload) -> list[ContainerDeath]:
        pods, now = view.pods_of(workload), datetime.now(UTC)
        stuck = {pod.uid for pod in pods if trouble_of(pod, view.warnings_of(pod.uid), now)}
        found = deaths_since(pods, self._seen, stuck)
        self._seen |= {death.slot: death.mark for death in found}
        return found


async def _fatal_probe(view: NamespaceView, death: ContainerDeath) -> tuple[str, str] | None:
    """Only an event says that a probe ended it, and that one is no warning, so it is not watched."""
    if death.container.has_fatal_probe:
        with suppress(ClusterError):
            about = f"involvedObject.uid={death.pod.uid}"
            found = await view.api.get(path_of(view.name, "events"), fieldSelector=about)
            return fatal_probe(death, [event_from(raw) for raw in found["items"]])
    return None
