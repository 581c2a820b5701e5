"""Keeps an eye on this user's other workspaces, seldom enough that an idle console stays idle."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from console.overview.glance import GONE, Glance
from console.overview.places import OPENED_ON, KnownPlace, known_places
from console.overview.survey import Survey, flags_for
from console.ui.kit.pane_app import PaneApp, in_thread
from console.workspace.options import Options

FIRST_SECONDS = 2.0
"""So that starting the console has the machine to itself."""
CHEAP_SECONDS, SSH_SECONDS, COSTLY_SECONDS = 15.0, 60.0, 300.0
_ON_SCREEN_CHEAP_SECONDS, _ON_SCREEN_SECONDS = 3.0, 15.0


def seconds_until_next(glance: Glance, is_on_screen: bool) -> float:
    """Costly is a whole process here, or an ssh that failed: servers ban those who keep failing."""
    if glance.was_cheap:
        return _ON_SCREEN_CHEAP_SECONDS if is_on_screen else CHEAP_SECONDS
    if is_on_screen:
        return _ON_SCREEN_SECONDS if glance.is_reachable else SSH_SECONDS
    return SSH_SECONDS if glance.place.ssh and glance.is_reachable else COSTLY_SECONDS


class Elsewhere:
    def __init__(self, app: PaneApp, options: Options) -> None:
        self.places: dict[str, KnownPlace] = {}
        self.glances: dict[str, Glance] = {}
        self.flags = flags_for(options.read_only, options.now, options.at)
        self.host = os.environ.pop(OPENED_ON, None)  # or a monitor started here would inherit it
        """This server, as the console that opened us over ssh calls it."""
        self.has_opener = self.host is not None
        self.on_change: Callable[[], None] | None = None
        """Set while the list is on the screen."""
        self._app, self._options = app, options
        self._survey = Survey(self.flags)
        self._answered_at: dict[str, float] = {}
        self._asked: set[str] = set()
        self._nudged = asyncio.Event()

    def is_here(self, place: KnownPlace) -> bool:
        return place.ssh is None and place.path == str(self._options.root)

    @property
    def others(self) -> list[Glance]:
        """For the header. A folder that the user has deleted here is no news."""
        glances = (glance for glance in self.glances.values() if not self.is_here(glance.place))
        return [glance for glance in glances if glance.place.ssh or glance.state != GONE]

    def ask_again(self, name: str | None = None) -> None:
        """Now: that one, or all."""
        for each in [name] if name else list(self._answered_at):
            self._answered_at.pop(each, None)
        self._nudged.set()

    async def run(self) -> None:
        if self.host:
            return  # this host's list is not the one that the operator came from
        seconds = FIRST_SECONDS
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._nudged.wait(), seconds)
                self._nudged.clear()
                if self.on_change or not (self._options.now or self._options.at):
                    await self.read_list()
                    self._ask_those_due()
                seconds = _ON_SCREEN_CHEAP_SECONDS if self.on_change else CHEAP_SECONDS
        finally:
            self._survey.close()

    async def read_list(self) -> None:
        try:
            places = {place.name: place for place in await in_thread(known_places)}
        except OSError:
            return
        old, self.places = self.places, places
        changed = {
            name for name in old.keys() | places.keys() if not _is_same(old.get(name), places.get(name))
        }
        for name in changed:
            self.glances.pop(name, None)
            self._answered_at.pop(name, None)
        if changed:
            self._tell()
            self._app.redraw()

    def _ask_those_due(self) -> None:
        is_on_screen = self.on_change is not None
        for name, place in self.places.items():
            if name in self._asked or (self.is_here(place) and not is_on_screen):
                continue
            if name in self._answered_at:
                # Rounded up, or an answer that took a moment would wait out a whole further round.
                age = time.monotonic() - self._answered_at[name] + 1
                if age < seconds_until_next(self.glances[name], is_on_screen):
                    continue
            self._asked.add(name)
            self._survey.ask(place, partial(self._app.soon, self._take))

    def _take(self, glance: Glance) -> None:
        name = glance.place.name
        self._asked.discard(name)
        if _is_same(glance.place, self.places.get(name)):
            self.glances[name], self._answered_at[name] = glance, time.monotonic()
            self._tell()

    def _tell(self) -> None:
        if self.on_change:
            self.on_change()


def _is_same(one: KnownPlace | None, other: KnownPlace | None) -> bool:
    return one is not None and other is not None and vars(one) == vars(other)
