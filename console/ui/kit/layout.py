"""Where things lie on the screen: a bar above, a bar below, panes between them and dialogs over all."""

from collections.abc import Mapping, Sequence

from textual.app import App
from textual.geometry import Region, Size
from textual.widget import AwaitMount

from console.ui.kit.lines import Line
from console.ui.kit.pane import Bar, Canvas, Dialog

_LEAST_MARGIN = 3
"""Beside a dialog. A thinner strip would show only the borders of what lies behind."""


class Layout:
    def __init__(self, app: App[None]) -> None:
        self.size = app.size
        self.dialogs: list[Dialog] = []
        self._app = app
        self._top, self._bottom = Bar(), Bar()
        self._mounted: list[Canvas] = []
        self._mounting: AwaitMount | None = None

    def between(self, top: Sequence[Line], bottom: Sequence[Line]) -> Region:
        """Fill the bars, and give the area that they leave."""
        self._top.lines, self._bottom.lines = top, bottom
        return Region(0, len(top), self.size.width, max(0, self.size.height - len(top) - len(bottom)))

    def show(self, panes: Mapping[Canvas, Region]) -> None:
        """Show these panes, the bars and the newest dialog, and hide the rest."""
        width, height = self.size
        below = len(self._bottom.lines)
        areas = {self._top: Region(0, 0, width, len(self._top.lines)), **panes}
        areas[self._bottom] = Region(0, height - below, width, below)
        for done in [dialog for dialog in self.dialogs if dialog.done]:
            self.dialogs.remove(done)
            if done in self._mounted:
                self._mounted.remove(done)
                done.remove()
        front = self.dialogs[-1] if self.dialogs else None
        if front:
            front.active = True
            area = self._centre(front.wanted_size(self.size))
            areas = {front: area} if area.size == self.size else {**areas, front: area}
        if new := [canvas for canvas in areas if canvas not in self._mounted]:
            self._mounted += new
            self._mounting = self._app.mount(*new)
        for canvas in self._mounted:
            canvas.place(areas.get(canvas, Region()), dimmed=front is not None and canvas is not front)

    async def settled(self) -> None:
        """Wait for the panes that were shown for the first time. Until then their places are blank."""
        if self._mounting:
            await self._mounting

    def repaint(self) -> None:
        """Send every line again, as after a change of theme."""
        for canvas in self._mounted:
            canvas.refresh()

    def _centre(self, wanted: Size) -> Region:
        width, height = min(wanted.width, self.size.width), min(wanted.height, self.size.height)
        if self.size.width - width < 2 * _LEAST_MARGIN:
            width = self.size.width
        return Region((self.size.width - width) // 2, (self.size.height - height) * 2 // 5, width, height)
