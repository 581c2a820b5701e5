"""The detail pane. It shows the selected row at once, and the rest when that has been fetched."""

from typing import TYPE_CHECKING, Any

from console.ui.kit.document import DocumentPane
from console.ui.kit.lines import Ink, plain
from console.ui.live import LiveView
from console.ui.tabs.tab import Tab
from store.errors import UserError

if TYPE_CHECKING:
    from console.ui.app import ConsoleApp

_CHEAP_LINES = 400
_COPY_WIDTH = 200


class Detail:
    def __init__(self, app: "ConsoleApp", fleet: LiveView) -> None:
        self.pane = DocumentPane()
        self._app, self._fleet = app, fleet
        self._subject: tuple[str, str] | None = None
        self._item: object = None
        self._fetched: object = None
        self._fetched_for: object = None
        self._is_fetching = False
        self._is_outdated = False

    def outdate(self) -> None:
        """Ages have moved. Deep in a long report none shows, and laying it out again would be slow."""
        self._is_outdated = self._is_outdated or self.pane.lines_laid_out < _CHEAP_LINES

    def fetch_again(self) -> None:
        self._fetched_for = None

    def follow(self, tab: Tab[Any, Any], item: object) -> None:
        subject = (tab.name, tab.identity(item))
        if subject != self._subject:
            self._subject, self._fetched, self._fetched_for, self.pane.note = subject, None, None, ()
        if item is not self._item or self._is_outdated:
            self._item, self._is_outdated, fetched = item, False, self._fetched
            self.pane.title = tab.heading(item)
            self.pane.show(subject, lambda width: tab.describe(item, fetched, width), from_end=tab.follows)
        if item is not self._fetched_for and not self._is_fetching:
            self._is_fetching, self._fetched_for = True, item
            self._app.call_after_refresh(self._fetch, tab, item, subject)  # the key's own frame goes first

    def as_text(self, tab: Tab[Any, Any], item: object) -> str:
        lines = (tab.heading(item), *tab.describe(item, self._fetched, _COPY_WIDTH))
        return "\n".join(plain(line).rstrip("─ ") for line in lines)

    def _fetch(self, tab: Tab[Any, Any], item: object, subject: tuple[str, str]) -> None:
        def arrived(fetched: object) -> None:
            self._is_fetching = False
            if subject == self._subject:
                self._is_outdated = self._is_outdated or fetched != self._fetched
                self._fetched, self.pane.note = fetched, ()

        def refused(error: UserError) -> None:
            self._is_fetching = False
            self.pane.note = [("its history cannot be read", Ink.WARN)]

        self._app.in_background(lambda: tab.fetch(self._fleet, item), arrived, refused)
