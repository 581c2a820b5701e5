"""The clusters and namespaces in use, each logged in to and watched once."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from console.runners.kubernetes.advice import INSTALL
from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.mirror import Pace
from console.runners.kubernetes.namespace import Listener, NamespaceView
from console.runners.kubernetes.objects import WorkloadName

if TYPE_CHECKING:
    from console.runners.kubernetes.api import ClusterApi

Settings = Mapping[str, str]
_LINGER_SECONDS = 5.0
"""A namespace stays watched for a while, since the end of one run is soon followed by the next."""


def log_in(context: str | None) -> ClusterApi:
    try:
        from console.runners.kubernetes.api import ClusterApi
    except ModuleNotFoundError:
        raise ClusterError(INSTALL) from None
    return ClusterApi(context)


class Clusters:
    def __init__(self, pace: Pace) -> None:
        self.pace = pace
        self._apis: dict[str | None, ClusterApi] = {}
        self._failures: dict[str | None, tuple[float, str]] = {}
        self._views: dict[tuple[str, str], NamespaceView] = {}

    def place_of(self, settings: Settings) -> tuple[str, str]:
        """The context and the namespace, with the kubeconfig's defaults. Raises ClusterError."""
        api = self._api(settings.get("context"))
        return api.context, settings.get("namespace", api.namespace)

    def known_view(self, settings: Settings) -> NamespaceView | None:
        """Any thread may ask."""
        api = self._apis.get(settings.get("context"))
        return self._views.get((api.context, settings.get("namespace", api.namespace))) if api else None

    @asynccontextmanager
    async def watching(
        self,
        settings: Settings,
        name: WorkloadName | None,
        listener: Listener,
        on_trouble: Callable[[str], None] = lambda _: None,
    ) -> AsyncIterator[NamespaceView]:
        """Waits for as long as there is no login, and tells `on_trouble` why."""
        while True:
            try:
                place = self.place_of(settings)
                break
            except ClusterError as error:
                on_trouble(str(error))
                await asyncio.sleep(self.pace.longest_retry)
        if place not in self._views:
            self._views[place] = NamespaceView(self._apis[place[0]], place[1], self.pace)
        view = self._views[place]
        view.listen(name, listener)
        try:
            yield view
        finally:
            view.stop_listening(name, listener)
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._drop_if_unwanted, place)

    def _api(self, context: str | None) -> ClusterApi:
        if context not in self._apis:
            failed_at, why = self._failures.get(context, (0.0, ""))
            if why and time.monotonic() < failed_at + self.pace.retry:
                raise ClusterError(why)  # a thousand agents do not each read the file
            try:
                api = log_in(context)
            except ClusterError as error:
                self._failures[context] = time.monotonic(), str(error)
                raise
            self._apis[context] = self._apis.setdefault(api.context, api)
        return self._apis[context]

    def _drop_if_unwanted(self, place: tuple[str, str]) -> None:
        if place in self._views and not self._views[place].is_wanted:
            self._views.pop(place).close()
