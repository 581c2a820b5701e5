"""Keeps the timeline fresh while it is on the screen, and reads only the lanes that are."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NoReturn

from console.fleet.timeline.scale import TimeScale
from console.ui.kit.pane_app import in_thread
from console.ui.live import LiveView
from console.ui.tabs.timeline.tab import TimelineTab
from store.errors import UserError

if TYPE_CHECKING:
    from console.fleet.timeline.reading import TimelineReader

_REFRESH_SECONDS = 2.0
_SHARE_OF_TIME = 1 / 10
"""At most, goes to refreshing."""
_LANES_A_FRAME = 12


class TimelineWatch:
    def __init__(self, live: LiveView, tab: TimelineTab, on_change: Callable[[], None]) -> None:
        self.is_reading = False
        self._live, self._tab, self._on_change = live, tab, on_change
        self._wanted: tuple[TimeScale, tuple[str, ...]] | None = None
        self._moved = asyncio.Event()
        self._scale_read: TimeScale | None = None
        self._fresh: set[str] = set()
        self._due_at = 0.0
        self._cost = 0.0

    def follow(self) -> None:
        is_shown = self._tab.is_shown
        wanted = (self._tab.frame.scale, self._tab.agents_drawn) if is_shown else None
        if wanted != self._wanted:
            self._wanted, self.is_reading = wanted, is_shown
            self._moved.set()

    async def run(self) -> NoReturn:
        await self._moved.wait()
        reader = await in_thread(self._live.timeline_reader)
        while True:
            self._moved.clear()
            try:
                while self._wanted and await self._read_some(reader, *self._wanted):
                    self._tab.frame.problem = None
                    self._on_change()
            except UserError as error:
                self._tab.frame.problem = f"history cannot be read: {error}"
                self._due_at = time.monotonic() + _REFRESH_SECONDS
                self._on_change()
            self.is_reading = False
            with suppress(TimeoutError):
                pause = max(0.1, self._due_at - time.monotonic())
                await asyncio.wait_for(self._moved.wait(), pause if self._wanted else None)

    async def _read_some(
        self, reader: "TimelineReader", scale: TimeScale, agent_ids: tuple[str, ...]
    ) -> bool:
        """False if all is fresh."""
        began = time.monotonic()
        unread = list(islice((key for key in agent_ids if key not in self._fresh), _LANES_A_FRAME))
        if scale != self._scale_read or began >= self._due_at:
            self._tab.take_overview(await in_thread(reader.overview, scale))
            self._scale_read, self._fresh, self._cost = scale, set(), 0.0
            lanes = self._tab.frame.lanes
            self._tab.frame.lanes = {key: lanes[key] for key in agent_ids if key in lanes}
        elif unread:
            self._tab.frame.lanes |= await in_thread(lambda: dict(reader.lanes(scale, unread)))
            self._fresh.update(unread)
        else:
            return False
        self._cost += time.monotonic() - began
        self._due_at = time.monotonic() + max(_REFRESH_SECONDS, self._cost / _SHARE_OF_TIME)
        return True
