"""What the log viewer shows of a coding session: its conversation, or its screen."""

import asyncio
from collections.abc import Callable

from console.coding_agents.conversation import ConversationFollower
from console.ui.kit.scrollback import MOST_LINES, Scrollback
from store.errors import UserError

_POLL_SECONDS = 0.1
_SCREEN_SECONDS = 0.3


class ConversationScrollback(Scrollback):
    def __init__(self, follower: ConversationFollower) -> None:
        super().__init__()
        self.is_loading = self.is_live = True
        self._follower = follower
        self._wants_earlier = False

    def ask_for_earlier(self) -> None:
        self._wants_earlier = self.has_earlier and len(self.lines) < MOST_LINES

    async def keep_up(self, changed: Callable[[], None]) -> None:
        while True:
            if self._wants_earlier:
                earlier = await asyncio.to_thread(self._follower.earlier)
                self.lines[:0] = earlier
                self.first -= len(earlier)
                self.has_earlier, self._wants_earlier = self._follower.has_earlier, False
                changed()
                continue
            newer = await asyncio.to_thread(self._follower.read)
            if newer or self.is_loading:
                self.lines += newer
                self.has_earlier, self.is_loading = self._follower.has_earlier, False
                changed()
            await asyncio.sleep(_POLL_SECONDS)


class ScreenScrollback(Scrollback):
    def __init__(self, read_screen: Callable[[], list[str]]) -> None:
        super().__init__()
        self.is_loading = self.is_live = True
        self._read_screen = read_screen

    async def keep_up(self, changed: Callable[[], None]) -> None:
        while True:
            try:
                lines, problem = await asyncio.to_thread(self._read_screen), None
            except UserError as error:
                lines, problem = self.lines, str(error)
            if self.is_loading or (lines, problem) != (self.lines, self.problem):
                self.lines, self.problem, self.is_loading = lines, problem, False
                changed()
            await asyncio.sleep(_SCREEN_SECONDS)
