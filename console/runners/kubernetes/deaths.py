"""Which containers have died, and which of those deaths count against the agent. Pure."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from signal import SIGKILL

from console.runners.ending import exit_of
from console.runners.kubernetes.memo import CountedTo
from console.runners.kubernetes.objects import ClusterEvent, Pod, PodContainer, Termination
from store.records.diagnosis import Exit

_MOST_MISSED = 100
_SHORTEST_BACK_OFF = timedelta(seconds=10)
_SECOND = timedelta(seconds=1)
_LOST_WITH_ITS_NODE = ("Unknown", "ContainerStatusUnknown")


@dataclass(frozen=True, slots=True)
class ContainerDeath:
    pod: Pod
    container: PodContainer
    life: int
    """1 for the container's first."""
    end: Termination
    is_inferred: bool = False
    """Only the restart count tells of it. Its end is a copy of the next one that is known."""
    siblings: tuple[str, ...] = ()
    """The uids of the other pods that could have been working when it died."""

    @property
    def slot(self) -> str:
        return slot_of(self.pod, self.container)

    @property
    def key(self) -> str:
        return f"{self.slot}/{self.life}/{self.end.container_id}"

    @property
    def mark(self) -> CountedTo:
        return CountedTo(self.life, self.end.container_id, self.end.finished.timestamp())

    @property
    def exit(self) -> Exit:
        """The reason reads OOMKilled also if only a child was, and the agent exited later by itself."""
        how = exit_of(self.end.code)
        return replace(how, out_of_memory=self.end.reason == "OOMKilled" and how.signal == SIGKILL)

    @property
    def is_excused(self) -> bool:
        """Its node was restarted, or it is a sidecar that was ended because the pod's work was done."""
        workers = (each for each in self.pod.containers if not each.is_init)
        is_done = not self.pod.restarts_always and all(each.ended for each in workers)
        return self.end.reason in _LOST_WITH_ITS_NODE or (self.container.is_sidecar and is_done)


def slot_of(pod: Pod, container: PodContainer) -> str:
    return f"{pod.uid}/{container.name}"


def deaths_since(
    pods: Collection[Pod], counted: Mapping[str, CountedTo], out_of_action: Collection[str] = ()
) -> list[ContainerDeath]:
    """Those after the marks, oldest first. `out_of_action` has the uids of pods that cannot work anyway."""
    found = [
        replace(death, siblings=_siblings(death, pods, out_of_action))
        for pod in pods
        if not pod.is_leaving
        for container in pod.containers
        for death in _deaths_of(pod, container, counted.get(slot_of(pod, container)))
    ]
    return sorted(found, key=lambda death: (death.end.finished, death.life))


def still_down(deaths: Sequence[ContainerDeath], pods: Collection[Pod]) -> list[ContainerDeath]:
    """Of the deaths from before a run began, those that are not yet history."""
    latest = {death.slot: death for death in deaths}.values()
    if any(pod.is_live for pod in pods):
        return [death for death in latest if death.pod.is_live and not death.container.running_since]
    return list(deaths[-1:])


def after_fall(fallen: Collection[str], death: ContainerDeath) -> tuple[bool, tuple[str, ...]]:
    """Whether this crash counts, and the pods that have fallen since the last one that did.

    One counts each time that every replica has crashed. So a bad node suspends no healthy replica, and a
    fault that hits ten at once is one crash.
    """
    if all(uid in fallen for uid in death.siblings):
        return True, ()
    return False, tuple(sorted({*fallen, death.pod.uid}))


def fatal_probe(death: ContainerDeath, events: Collection[ClusterEvent]) -> tuple[str, str] | None:
    """The kind of probe for which the kubelet ended it, and what that probe said."""
    during = [
        event
        for event in sorted(events, key=lambda event: event.last, reverse=True)
        if event.first <= death.end.finished + _SECOND and event.last > death.end.started - _SECOND
    ]
    for probe in ("liveness", "startup"):
        verdict = f"Container {death.container.name} failed {probe} probe"
        if any(event.reason == "Killing" and event.message.startswith(verdict) for event in during):
            said = (event.message for event in during if event.message.lower().startswith(f"{probe} probe"))
            return probe, next(said, verdict)
    return None


def _deaths_of(pod: Pod, container: PodContainer, mark: CountedTo | None) -> Iterator[ContainerDeath]:
    lives, earliest = 0, pod.created
    if mark:
        lives, earliest = mark.lives, datetime.fromtimestamp(mark.finished, UTC)
    for life, end in _known_ends(container):
        if mark and not _is_after(mark, life, end):
            continue
        # Only the last of the deaths that nobody saw is described. The others are taken to be like it.
        cycle = end.finished - end.started + _SHORTEST_BACK_OFF
        for missed in range(max(lives + 1, life - _MOST_MISSED), life):
            at = max(end.finished - cycle * (life - missed), earliest)
            guess = replace(end, container_id="", started=at - (end.finished - end.started), finished=at)
            yield ContainerDeath(pod, container, missed, guess, is_inferred=True)
        yield ContainerDeath(pod, container, life, end)
        lives, earliest = life, end.finished


def _known_ends(container: PodContainer) -> list[tuple[int, Termination]]:
    """With the number of each life. The count rises when the next life begins, not when one ends."""
    latest = container.restarts + 1
    has_next = bool(container.ended or container.running_since)
    ends = [(latest - 1 if has_next else latest, container.ended_before), (latest, container.ended)]
    by_id = {end.container_id: (max(life, 1), end) for life, end in ends if end}
    return list(by_id.values())


def _is_after(mark: CountedTo, life: int, end: Termination) -> bool:
    """A restarted kubelet tells an old death again, and a restarted node may count from 0."""
    if end.container_id and end.container_id == mark.container_id:
        return False
    return (end.finished.timestamp(), life) > (mark.finished, mark.lives)


def _siblings(
    death: ContainerDeath, pods: Collection[Pod], out_of_action: Collection[str]
) -> tuple[str, ...]:
    """Not its replacement, which a Job makes after the death."""
    return tuple(
        pod.uid
        for pod in pods
        if pod.uid != death.pod.uid
        and pod.is_live
        and pod.uid not in out_of_action
        and pod.created <= death.end.finished
    )
