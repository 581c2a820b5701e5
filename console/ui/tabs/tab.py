"""What the tabs have in common. Each says how its items sort, read as a row and read in full."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from textual.geometry import Region

from console.fleet.views import Update
from console.ui.kit.lines import KEY, Ink, Line, inked
from console.ui.kit.markdown import inline
from console.ui.kit.pane import Canvas
from console.ui.kit.rows import Order, Rows, T
from console.ui.kit.table import Column, TablePane
from console.ui.live import LiveView
from console.ui.view_state import ViewState

X = TypeVar("X")


class Tab(ABC, Generic[T, X]):
    """`T` is an item, and `X` what is fetched for it when it is selected."""

    name: ClassVar[str]
    columns: ClassVar[Sequence[Column]]
    empty: ClassVar[tuple[str, str]]
    """What it says with no rows: a heading, and a sentence that may hold `code`."""
    hints: ClassVar[Sequence[str]] = ()
    """The bindings worth a place in the footer, when they apply."""
    share_beside: ClassVar[float] = 0.52
    share_below: ClassVar[float] = 0.6
    """How much of the screen the detail takes, beside the list or below it."""
    counts_problems: ClassVar[bool] = True
    """Whether the number of its problems stands beside its name."""
    passes_on_its_agent: ClassVar[bool] = False
    """Whether going from it to the Agents tab selects the same agent there."""

    def __init__(self, view_state: ViewState) -> None:
        self.view_state = view_state
        self.rows = Rows(self.identity, self.order)
        self.table = TablePane(self.rows, self.columns, self.cells)
        self.query = ""
        self.problems_only = False
        self.problems: set[str] = set()

    @abstractmethod
    def changes(self, update: Update) -> Mapping[str, T | None]: ...

    @abstractmethod
    def order(self, item: T) -> Order: ...

    @abstractmethod
    def is_problem(self, item: T) -> bool: ...

    @abstractmethod
    def searched(self, item: T) -> str:
        """The text that a filter looks in."""

    @abstractmethod
    def cells(self, item: T) -> Sequence[Line]: ...

    @abstractmethod
    def heading(self, item: T) -> Line: ...

    def fetch(self, fleet: LiveView, item: T) -> X | None:
        """Read what the detail needs beyond the item. Runs on a thread."""
        return None

    @abstractmethod
    def describe(self, item: T, fetched: X | None, width: int) -> Iterable[Line]: ...

    def identity(self, item: Any) -> str:
        """The item's key in `changes`."""
        return str(item.id)

    def when_empty(self) -> Sequence[Line]:
        heading, sentence = self.empty
        return [[(heading, Ink.BOLD)], (), inked(inline(sentence), Ink.MUTED)]

    def agent_of(self, item: T) -> str | None:
        return None

    def cause_of(self, item: T) -> str | None:
        return None

    def members(self, item: T) -> Sequence[T]:
        """What an action on this row acts on."""
        return (item,)

    def toggle_selected(self) -> bool:
        """Expand or fold the selected row. False if it holds no others."""
        return False

    def open_label(self) -> str | None:
        """The footer's word for Enter, where that does not open the detail."""
        return None

    def arrange(self, area: Region, detail: Canvas) -> dict[Canvas, Region] | None:
        """Its own layout, if it is not a list with a detail beside or below it."""
        return None

    def reveal(self, key: str) -> None:
        """Select this row, whatever hides it."""
        if not self.rows.select(key):
            self.widen()
            self.rows.select(key)

    def take(self, update: Update) -> None:
        self.apply(self.changes(update))

    def apply(self, changes: Mapping[str, T | None]) -> None:
        items = [item for item in changes.values() if item is not None]
        self.problems.difference_update(changes)
        self.problems.update(self.identity(item) for item in items if self.is_problem(item))
        self.rows.update(items, [key for key, item in changes.items() if item is None])

    @property
    def is_narrowed(self) -> bool:
        return bool(self.query or self.problems_only)

    def narrow(self) -> None:
        words = self.query.casefold().replace("_", " ").split()

        def wanted(item: T) -> bool:
            if self.problems_only and not self.is_problem(item):
                return False
            text = self.searched(item).casefold() if words else ""
            return all(word in text for word in words)

        self.rows.keep(wanted if self.is_narrowed else None)

    def widen(self) -> None:
        self.query, self.problems_only = "", False
        self.narrow()

    def when_nothing_shows(self) -> Sequence[Line]:
        if not self.rows.items:
            return self.when_empty()
        what = f"Nothing matches {self.query}" if self.query else "Nothing here needs attention"
        back = self.view_state.keymap.key("back")
        return [[(what, Ink.BOLD)], (), [(back, KEY), (f" shows all {len(self.rows.items):,}", Ink.MUTED)]]


AnyTab = Tab[Any, Any]
