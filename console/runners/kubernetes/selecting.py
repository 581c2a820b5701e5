"""Keeps the monitor told of which workloads its selectors match."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial

from console.runners.kubernetes.clusters import Clusters, Settings
from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.namespace import NamespaceView
from console.runners.kubernetes.objects import GROUPS
from console.runners.kubernetes.selectors import matches, parse_selector
from console.runners.protocol import SelectedAgent, SelectedAgents

_GATHER_SECONDS = 0.05
"""A burst of new workloads is told as one."""


class WorkloadSearch:
    def __init__(
        self,
        clusters: Clusters,
        selections: Mapping[str, Settings],
        taken: Collection[Settings],
        tell: Callable[[SelectedAgents], None],
    ) -> None:
        self._clusters, self._selections, self._taken, self._tell = clusters, selections, taken, tell
        self._views: dict[str, NamespaceView] = {}
        self._without_login: dict[str, str] = {}
        self._changed = asyncio.Event()

    async def keep_telling(self) -> None:
        told = None
        async with asyncio.TaskGroup() as tasks:
            for key in self._selections:
                tasks.create_task(self._watch(key))
            while True:
                await self._changed.wait()
                await asyncio.sleep(_GATHER_SECONDS)
                self._changed.clear()
                if (members := self._members()) and members != told:
                    self._tell(told := members)

    async def _watch(self, key: str) -> None:
        settings, on_trouble = self._selections[key], partial(self._note_trouble, key)
        async with self._clusters.watching(settings, None, self._changed.set, on_trouble) as view:
            self._views[key] = view
            self._without_login.pop(key, None)
            self._changed.set()
            await asyncio.Future()

    def _note_trouble(self, key: str, why: str) -> None:
        self._without_login[key] = why
        self._changed.set()

    def _members(self) -> SelectedAgents | None:
        """None while some answer is still on its way."""
        problems, members = dict(self._without_login), []
        claimed = self._claimed()
        for key, settings in self._selections.items():
            if (view := self._views.get(key)) is None:
                if key not in problems:
                    return None
                continue
            selector = parse_selector(settings["selector"])
            shared = {name: value for name, value in settings.items() if name != "selector"}
            for kind in GROUPS:
                if trouble := view.trouble(kind):
                    problems.setdefault(key, trouble)
                elif not view.is_current(kind):
                    return None
                for workload in sorted(view.workloads(kind), key=lambda each: each.name):
                    identity = view.api.context, view.name, str(workload.name)
                    if identity not in claimed and matches(selector, workload.labels):
                        claimed.add(identity)
                        own = shared | {"kubernetes": str(workload.name)}
                        members.append(SelectedAgent(workload.name.name, key, own))
        return SelectedAgents(tuple(members), problems)

    def _claimed(self) -> set[tuple[str, str, str]]:
        claimed = set()
        for settings in self._taken:
            with suppress(ClusterError):
                claimed.add((*self._clusters.place_of(settings), settings["kubernetes"]))
        return claimed
