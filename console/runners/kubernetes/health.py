"""How a workload's pods are doing just now. Pure."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from console.runners.kubernetes import advice
from console.runners.kubernetes.objects import ClusterEvent, Pod, PodContainer, Workload
from store.records.diagnosis import Diagnosis

UNREADY_FOR = timedelta(minutes=2)
PENDING_FOR = timedelta(minutes=5)
SETTLED_AFTER = timedelta(minutes=1)
"""For so long after a restart, a replica runs but does not yet count as well."""
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError")
_NOT_CREATED = ("CreateContainerConfigError", "CreateContainerError")
_NOT_SET_UP = {
    "FailedMount": "a volume cannot be mounted",
    "FailedAttachVolume": "a volume cannot be attached",
    "FailedCreatePodSandBox": "its pod's sandbox cannot be made",
}

Warnings = Callable[[str], Sequence[ClusterEvent]]
"""The warnings about the object with this uid, the latest first."""


@dataclass(frozen=True, slots=True)
class WorkloadHealth:
    up_since: datetime | None
    """Set if any pod works."""
    trouble: Diagnosis | None
    """Why none does, if no crash will tell."""
    summary: str | None
    """How many replicas are well, if there are several."""
    ailing: str | None
    """What is wrong with a replica, while others work."""
    changes_at: datetime | None
    """When time alone may next change this."""


def health_of(workload: Workload, pods: Collection[Pod], warnings: Warnings, now: datetime) -> WorkloadHealth:
    live = sorted((pod for pod in pods if pod.is_live), key=lambda pod: pod.name)
    troubles = {pod.uid: found for pod in live if (found := trouble_of(pod, warnings(pod.uid), now))}
    up = [pod for pod in live if pod.uid not in troubles and _is_up(pod)]
    complaints = {
        pod.uid: f"{advice.spell_pod(pod)}: {said}"
        for pod in live
        if (said := troubles[pod.uid].cause if pod.uid in troubles else _recent_crash(pod, now))
    }
    trouble, summary, ailing = next(iter(troubles.values()), None), None, None
    if len(live) < workload.replicas and (refusal := _refusal(workload, live, warnings)):
        trouble = trouble or advice.cannot_create_pods(refusal)
        complaints[""] = f"more pods cannot be created: {refusal}"
    if (total := max(workload.replicas, len(live))) > 1:
        summary = f"{sum(pod.uid not in complaints for pod in up)} of {total} replicas well"
        if up and complaints:
            ailing = f"{summary}; {next(iter(complaints.values()))}"
    return WorkloadHealth(
        max(map(_started, up), default=None),
        None if up else trouble,
        summary,
        ailing,
        min((time for pod in live for time in _turning_points(pod) if time > now), default=None),
    )


def trouble_of(pod: Pod, warnings: Sequence[ClusterEvent], now: datetime) -> Diagnosis | None:
    """What keeps this pod from working, other than a crash."""
    if pod.unschedulable is not None:
        return advice.unschedulable(pod.unschedulable)
    for container in pod.containers:
        if container.waiting in _NO_IMAGE:
            return advice.no_image(container)
        if container.waiting in _NOT_CREATED:
            return advice.cannot_be_set_up(container.waiting_message, "its container cannot be created")
        if pod.restarts_always and _keeps_finishing(container, warnings):
            return advice.exits_cleanly()
    if not _has_begun(pod):
        if event := next((each for each in warnings if each.reason in _NOT_SET_UP), None):
            return advice.cannot_be_set_up(event.message, _NOT_SET_UP[event.reason])
        return advice.never_started(pod) if now >= pod.created + PENDING_FOR else None
    if (late_at := _unready_too_long_at(pod)) and now >= late_at:
        if _is_up(pod):
            return advice.node_silent(pod)
        return advice.not_ready(next((each.message for each in warnings if each.reason == "Unhealthy"), None))
    return None


def _lasting(pod: Pod) -> list[PodContainer]:
    """The containers that should be running. In a Job's pod, one may finish before the others."""
    return [
        each
        for each in pod.containers
        if (each.is_sidecar or not each.is_init)
        and (pod.restarts_always or not each.ended or each.ended.code != 0)
    ]


def _is_running(pod: Pod) -> bool:
    lasting = _lasting(pod)
    return bool(lasting) and all(each.running_since for each in lasting)


def _is_up(pod: Pod) -> bool:
    """By its containers' word, since the pod's own turns false for a while when the API server restarts."""
    return _is_running(pod) and all(each.is_ready for each in _lasting(pod))


def _has_begun(pod: Pod) -> bool:
    return any(each.running_since or each.last_end for each in pod.containers)


def _started(pod: Pod) -> datetime:
    return max(each.running_since or pod.created for each in pod.containers)


def _unready_too_long_at(pod: Pod) -> datetime | None:
    is_partly_done = any(each.ended and not each.is_init for each in pod.containers)
    if pod.unready_since is None or is_partly_done or not _is_running(pod):
        return None
    return max(pod.unready_since, _started(pod)) + UNREADY_FOR


def _keeps_finishing(container: PodContainer, warnings: Sequence[ClusterEvent]) -> bool:
    """A program that a probe ends may exit with 0 too, and that is a crash."""
    is_probed_out = any(each.message.startswith(("Liveness probe", "Startup probe")) for each in warnings)
    end = container.last_end
    if container.is_init or container.running_since or is_probed_out or end is None:
        return False
    return end.code == 0 and container.restarts >= 2 and end.finished - end.started < SETTLED_AFTER


def _recent_crash(pod: Pod, now: datetime) -> str | None:
    for container in pod.containers:
        end, since = container.last_end, container.running_since
        if end and end.code != 0 and (since is None or now < since + SETTLED_AFTER):
            return "out of memory" if end.reason == "OOMKilled" else f"crashed with exit {end.code}"
    return None


def _refusal(workload: Workload, live: Collection[Pod], warnings: Warnings) -> str | None:
    """An event outlives its cause, so one is believed only while there is no pod at all."""
    events = () if live else warnings(workload.uid)
    return workload.cannot_create or next((e.message for e in events if e.reason == "FailedCreate"), None)


def _turning_points(pod: Pod) -> Iterator[datetime]:
    if not _has_begun(pod):
        yield pod.created + PENDING_FOR
    if late_at := _unready_too_long_at(pod):
        yield late_at
    for container in pod.containers:
        if container.running_since and container.ended_before:
            yield container.running_since + SETTLED_AFTER
