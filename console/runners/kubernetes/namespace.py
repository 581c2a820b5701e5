"""What is known of one namespace, from one watch for each kind, and who wants to hear of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from console.runners.kubernetes.mirror import Mirror, Pace
from console.runners.kubernetes.objects import (
    GROUPS,
    ClusterEvent,
    Json,
    Pod,
    Workload,
    WorkloadName,
    event_from,
    path_of,
    pod_from,
    workload_from,
)

if TYPE_CHECKING:
    from console.runners.kubernetes.api import ClusterApi

T = TypeVar("T")
Listener = Callable[[], None]


class NamespaceView:
    def __init__(self, api: ClusterApi, name: str, pace: Pace) -> None:
        self.api, self.name, self._pace = api, name, pace
        self._listeners: dict[WorkloadName | None, list[Listener]] = {}
        self._workloads: dict[str, Mirror[Workload]] = {}
        self._pods_by_owner: dict[WorkloadName, dict[str, Pod]] = {}
        self._warnings_by_uid: dict[str, set[ClusterEvent]] = {}
        self._pods = self._mirror("pods", pod_from, self._take_pod, self._tell_all)
        # Warnings only explain, so nothing waits for them, and a Role may leave them out.
        query = {"fieldSelector": "type=Warning"}
        path = path_of(name, "events")
        self._warnings = Mirror(api, path, event_from, self._take_warning, lambda: None, pace, query)

    @property
    def is_wanted(self) -> bool:
        return bool(self._listeners)

    def listen(self, name: WorkloadName | None, listener: Listener) -> None:
        """Have it called at each change of this workload, or with None of which workloads there are."""
        self._listeners.setdefault(name, []).append(listener)
        for kind in [name.kind] if name else GROUPS:
            if kind not in self._workloads:
                parse = partial(workload_from, kind)
                self._workloads[kind] = self._mirror(f"{kind}s", parse, self._take_workload, self._tell_all)

    def stop_listening(self, name: WorkloadName | None, listener: Listener) -> None:
        self._listeners[name].remove(listener)
        if not self._listeners[name]:
            del self._listeners[name]

    def is_current(self, kind: str) -> bool:
        return self._pods.is_current and self._workloads[kind].is_current

    def trouble(self, kind: str) -> str | None:
        return self._pods.trouble or self._workloads[kind].trouble

    def workload(self, name: WorkloadName) -> Workload | None:
        mirror = self._workloads.get(name.kind)
        found = mirror.items.get(name.name) if mirror else None
        return None if found is None or found.is_deleted else found

    def workloads(self, kind: str) -> list[Workload]:
        return [each for each in self._workloads[kind].items.values() if not each.is_deleted]

    def pods_of(self, workload: Workload) -> list[Pod]:
        named = self._pods_by_owner.get(workload.name, {}).values()
        return [pod for pod in named if pod.owner_uid in (None, workload.uid)]

    def warnings_of(self, uid: str) -> list[ClusterEvent]:
        """The latest first."""
        found = self._warnings_by_uid.get(uid, ())
        return sorted(found, key=lambda event: (event.last, event.message), reverse=True)

    def close(self) -> None:
        self._pods.close()
        self._warnings.close()
        for mirror in self._workloads.values():
            mirror.close()

    def _mirror(
        self,
        resource: str,
        parse: Callable[[Json], T],
        on_change: Callable[[T | None, T | None], None],
        on_trouble: Listener,
    ) -> Mirror[T]:
        return Mirror(self.api, path_of(self.name, resource), parse, on_change, on_trouble, self._pace)

    def _take_workload(self, old: Workload | None, new: Workload | None) -> None:
        either = new or old
        assert either is not None
        self._tell(either.name)
        if not (old and new) or (old.labels, old.is_deleted) != (new.labels, new.is_deleted):
            self._tell(None)

    def _take_pod(self, old: Pod | None, new: Pod | None) -> None:
        if old and old.owner:
            del self._pods_by_owner[old.owner][old.name]
            if not self._pods_by_owner[old.owner]:
                del self._pods_by_owner[old.owner]
        if new and new.owner:
            self._pods_by_owner.setdefault(new.owner, {})[new.name] = new
        for owner in {pod.owner for pod in (old, new) if pod and pod.owner}:
            self._tell(owner)

    def _take_warning(self, old: ClusterEvent | None, new: ClusterEvent | None) -> None:
        if old and (others := self._warnings_by_uid.pop(old.uid, set()) - {old}):
            self._warnings_by_uid[old.uid] = others
        if new:
            self._warnings_by_uid.setdefault(new.uid, set()).add(new)
        event = new or old
        assert event is not None
        pod = self._pods.items.get(event.name) if event.kind == "pod" else None
        self._tell((pod and pod.owner) or WorkloadName(event.kind, event.name))

    def _tell(self, name: WorkloadName | None) -> None:
        for listener in list(self._listeners.get(name, ())):
            listener()

    def _tell_all(self) -> None:
        for name in list(self._listeners):
            self._tell(name)
