"""Keeps the vital signs of the agents on the screen fresh, and samples no others."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NoReturn

from console.fleet.views import AgentView, VitalSigns
from console.ui.kit.pane_app import in_thread
from console.ui.live import LiveView
from console.ui.view_state import ViewState
from store.errors import UserError

_SAMPLE_SECONDS = 2.0
_SLOWER_WHEN_STILL = 2.5
_SOONEST_SECONDS = 0.3
"""While rows scroll by, and between a run's first sample and its first CPU figure."""


class SignWatch:
    def __init__(self, live: LiveView, view_state: ViewState, on_change: Callable[[], None]) -> None:
        self._live, self._view_state, self._on_change = live, view_state, on_change
        self._views: Collection[AgentView] = ()
        self._subjects: set[object] = set()
        self._moved = asyncio.Event()
        self._is_still = False

    def follow(self, views: Collection[AgentView]) -> None:
        self._views = [view for view in views if view.agent.setup and view.agent.setup.launch]
        subjects: set[object] = {(view.id, view.agent.runs.current) for view in self._views}
        if subjects - self._subjects:
            self._moved.set()
        self._subjects = subjects

    async def run(self) -> NoReturn:
        while True:
            seconds = _SAMPLE_SECONDS * (_SLOWER_WHEN_STILL if self._is_still else 1)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._moved.wait(), seconds if self._views else None)
            has_moved = self._moved.is_set()
            self._moved.clear()
            await self._sample()
            if has_moved:
                await asyncio.sleep(_SOONEST_SECONDS)
                if not self._moved.is_set():
                    await self._sample()

    async def _sample(self) -> None:
        try:
            signs = await in_thread(self._live.vital_signs, self._views)
        except UserError:  # the database is away, which the header says
            return
        self._is_still = _figures(signs) == _figures(self._view_state.signs)
        self._view_state.signs = signs
        if not self._is_still:  # sparklines alone can wait for the clock's tick
            self._on_change()


def _figures(signs: Mapping[str, VitalSigns]) -> dict[str, object]:
    return {
        name: (each.run_id, each.last_output_at, each.cpu_percent, each.memory_bytes, each.symptom)
        for name, each in signs.items()
    }
