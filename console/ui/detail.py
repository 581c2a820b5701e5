"""The detail pane. It shows the selected row at once, and the rest when that has been fetched."""

from functools import partial

from console.ui.kit.document import DocumentPane
from console.ui.kit.lines import Ink, plain
from console.ui.kit.pane_app import PaneApp, in_thread
from console.ui.live import LiveView
from console.ui.messages import explain
from console.ui.tabs.tab import AnyTab

_CHEAP_LINES = 400
_COPY_WIDTH = 200


class Detail:
    def __init__(self, app: PaneApp, live: LiveView) -> None:
        self.pane = DocumentPane()
        self._app, self._live = app, live
        self._subject: tuple[str, str] | None = None
        self._item: object = None
        self._fetched: object = None
        self._fetched_for: object = None
        self._is_fetching = False
        self._is_outdated = False

    def outdate(self) -> None:
        """Have the ages redrawn, unless the reader is deep in a long report, which is slow to lay out."""
        self._is_outdated = self._is_outdated or self.pane.lines_laid_out < _CHEAP_LINES

    def fetch_again(self) -> None:
        self._fetched_for = None

    def forget(self) -> None:
        """What was fetched is of another moment."""
        self._fetched = self._fetched_for = None
        self._is_outdated = True

    def follow(self, tab: AnyTab, item: object) -> None:
        subject = (tab.name, tab.identity(item))
        if subject != self._subject:
            self._subject, self.pane.note = subject, ()
            self._fetched = self._fetched_for = None
        if item is not self._item or self._is_outdated:
            self._item, self._is_outdated = item, False
            fetched = self._fetched
            self.pane.title = tab.heading(item)
            self.pane.show(subject, lambda width: tab.describe(item, fetched, width))
        if item is not self._fetched_for and not self._is_fetching:
            self._is_fetching, self._fetched_for = True, item
            # The key's own frame goes first.
            self._app.call_after_refresh(self._app.run_worker, partial(self._fetch, tab, item))

    def as_text(self, tab: AnyTab, item: object) -> str:
        lines = (tab.heading(item), *tab.describe(item, self._fetched, _COPY_WIDTH))
        return "\n".join(plain(line).rstrip("─ ") for line in lines)

    async def _fetch(self, tab: AnyTab, item: object) -> None:
        try:
            fetched, note = await in_thread(tab.fetch, self._live, item), []
        except Exception as error:
            fetched, note = self._fetched, [(f"its history cannot be read: {explain(error)}", Ink.WARN)]
        self._is_fetching = False
        if (tab.name, tab.identity(item)) == self._subject:
            self._is_outdated = self._is_outdated or fetched != self._fetched
            self._fetched, self.pane.note = fetched, note
        self._app.redraw()
