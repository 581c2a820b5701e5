"""Asks workspaces side by side. Light to import, until one of them has no monitor that answers."""

from __future__ import annotations

import os
from _thread import allocate_lock, start_new_thread  # threading is slow to import
from collections.abc import Callable, Sequence

from console.overview.glance import FAILING, Glance, glance_of, gone
from console.overview.places import DATABASE, HOST, KnownPlace
from console.workspace.asking import Inquiry
from store.files import layout

TYPE_CHECKING = False  # and so is typing
if TYPE_CHECKING:
    from console.overview.running import StatusRuns


class Survey:
    def __init__(
        self, global_flags: Sequence[str] = (), ended: bool = False, with_signs: bool = False
    ) -> None:
        """`global_flags` go before each `status`, as --read-only does. No monitor answers under those.

        Measuring CPU and memory is most of a monitor's work for an answer, so it is done only `with_signs`.
        """
        self._with_signs = with_signs
        self._global_flags = global_flags
        self._flags = ["--json", *(["--ended"] if ended else [])]
        self._guard = allocate_lock()
        self._runs: StatusRuns | None = None

    def ask(self, place: KnownPlace, take: Callable[[Glance], None]) -> None:
        """Returns at once. `take` is called once, on another thread."""

        def work() -> None:
            try:
                glance = self.glance(place)
            except Exception as error:  # whoever waits for it must not wait for ever
                glance = Glance(place, FAILING, f"asking it failed with {type(error).__name__}")
            take(glance)

        start_new_thread(work, ())

    def glance(self, place: KnownPlace) -> Glance:
        if glance := None if place.ssh else self._without_a_process(place):
            glance.was_cheap = True
            return glance
        with self._guard:
            from console.overview.running import StatusRuns

            runs = self._runs = self._runs or StatusRuns()
        return runs.glance(place, [*self._global_flags, "status", *self._flags])

    def close(self) -> None:
        """Stop the commands that are still under way."""
        with self._guard:
            if self._runs:
                self._runs.end()

    def _without_a_process(self, place: KnownPlace) -> Glance | None:
        database = place.variables.get(DATABASE)
        if place.fault:
            return Glance(place, FAILING, place.fault)
        if not (os.path.isdir(place.path) if database else layout.is_workspace(place.path)):
            return gone(place)
        if self._global_flags or place.variables.get(HOST) != (os.environ.get(HOST) or None):
            return None
        inquiry = Inquiry(place.path, database)
        try:
            match inquiry.ask("status", flags=self._flags, with_signs=self._with_signs):
                case {"code": int(code), "output": str(output)}:
                    return glance_of(place, code, output)
            return None
        finally:
            inquiry.close()


def flags_for(read_only: bool, now: object = None, at: object = None) -> list[str]:
    """The global flags that hold for every workspace."""
    times = (f"{flag}={time}" for flag, time in (("--now", now), ("--at", at)) if time)
    return [*(["--read-only"] if read_only else []), *times]
