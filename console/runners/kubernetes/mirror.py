"""One list-and-watch: a copy of a namespace's objects of one kind, kept current."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from console.runners.kubernetes.errors import ClusterError, SilenceError
from console.runners.kubernetes.objects import Json

if TYPE_CHECKING:
    from console.runners.kubernetes.api import ClusterApi

T = TypeVar("T")
_PAGE = 500
_UNAUTHORIZED, _FORBIDDEN = 401, 403
_logger = logging.getLogger("agent-console.kubernetes")


@dataclass(frozen=True, slots=True)
class Pace:
    """In seconds."""

    watch: int = 30
    """The server is asked to end each watch after this, so one that lasts longer has gone silent."""
    grace: float = 10.0
    retry: float = 0.5
    longest_retry: float = 5.0
    refused_retry: float = 30.0


class Mirror(Generic[T]):
    def __init__(
        self,
        api: ClusterApi,
        path: str,
        parse: Callable[[Json], T],
        on_change: Callable[[T | None, T | None], None],
        on_trouble: Callable[[], None],
        pace: Pace,
        query: Mapping[str, str] | None = None,
    ) -> None:
        """`on_change` gets an object as it was and is. `on_trouble` is also called when trouble ends."""
        self.items: dict[str, T] = {}
        self.is_current = False
        self.trouble: str | None = None
        self._api, self._path, self._query, self._pace = api, path, dict(query or {}), pace
        self._parse, self._on_change, self._on_trouble = parse, on_change, on_trouble
        self._watched_since: float | None = None
        self._task = asyncio.create_task(self._keep())

    def close(self) -> None:
        self._task.cancel()

    async def _keep(self) -> None:
        wait = self._pace.retry
        while True:
            self._watched_since = None
            try:
                version = await self._list()
                while True:
                    version = await self._watch(version)
            except ClusterError as error:
                failure = error
            except Exception as error:
                _logger.exception("Watching %s failed", self._path)
                failure = ClusterError(f"watching {self._path} failed: {error!r}")
            self.is_current = False
            self._api.log_in_again(was_refused=failure.status == _UNAUTHORIZED)
            had_worked = self._watched_since and time.monotonic() - self._watched_since > self._pace.retry
            if had_worked and not isinstance(failure, SilenceError):
                wait = self._pace.retry
                continue  # a 410, a dropped connection or a renewed token: a new list may be all it takes
            self._set_trouble(str(failure))
            await asyncio.sleep(self._pace.refused_retry if failure.status == _FORBIDDEN else wait)
            wait = min(wait * 2, self._pace.longest_retry)

    async def _list(self) -> str:
        listed: dict[str, T] = {}
        query = self._query
        while True:
            page = await self._api.get(self._path, limit=_PAGE, **query)
            listed |= {raw["metadata"]["name"]: self._parse(raw) for raw in page["items"] or ()}
            if not (token := page["metadata"].get("continue")):
                break
            query = self._query | {"continue": token}
        for name in self.items.keys() | listed.keys():
            self._put(name, listed.get(name))
        return str(page["metadata"]["resourceVersion"])

    async def _watch(self, version: str) -> str:
        """Gives the version to go on from."""
        pace, began = self._pace, time.monotonic()
        query: dict[str, str | int] = {"watch": "true", "allowWatchBookmarks": "true", **self._query}
        query |= {"resourceVersion": version, "timeoutSeconds": pace.watch}
        async with self._api.lines(self._path, query, pace.watch + pace.grace) as batches:
            self._watched_since = self._watched_since or began
            if not self.is_current:
                self.is_current, self.trouble = True, None
                self._on_trouble()
            async for batch in batches:
                for line in batch:
                    version = self._take(json.loads(line))
        await asyncio.sleep(began + pace.retry - time.monotonic())  # a proxy may end each watch at once
        return version

    def _take(self, event: Json) -> str:
        raw = event["object"]
        if event["type"] == "ERROR":
            raise ClusterError(raw.get("message", "the watch failed"), raw.get("code"))
        if event["type"] != "BOOKMARK":
            self._put(raw["metadata"]["name"], None if event["type"] == "DELETED" else self._parse(raw))
        return str(raw["metadata"]["resourceVersion"])

    def _put(self, name: str, new: T | None) -> None:
        old = self.items.get(name)
        if new == old:
            return
        if new is None:
            del self.items[name]
        else:
            self.items[name] = new
        self._on_change(old, new)

    def _set_trouble(self, trouble: str) -> None:
        if trouble != self.trouble:
            _logger.warning("cannot watch %s: %s", self._path, trouble)
            self.trouble = trouble
            self._on_trouble()
