"""The rows of a list, kept sorted and filtered. Selection and marks follow identity, never position."""

from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Order = tuple[Any, ...]

_RESORT_FROM = 500


class Rows(Generic[T]):
    def __init__(self, identity: Callable[[T], str], order: Callable[[T], Order]) -> None:
        self.identity = identity
        self.items: dict[str, T] = {}
        self.marks: set[str] = set()
        self.top = 0
        """The position of the first row on the screen."""
        self._order = order
        self._keep: Callable[[T], bool] | None = None
        self._shown: list[tuple[Order, str]] = []
        self._places: dict[str, tuple[Order, str]] = {}
        self._selected: str | None = None

    def __len__(self) -> int:
        return len(self._shown)

    def __iter__(self) -> Iterator[T]:
        return (self.items[key] for _, key in self._shown)

    @property
    def selected(self) -> T | None:
        return None if self._selected is None else self.items[self._selected]

    @property
    def position(self) -> int:
        return 0 if self._selected is None else bisect_left(self._shown, self._places[self._selected])

    def window(self, height: int) -> list[T]:
        """The rows to draw, scrolled no further than it takes to show the selection."""
        position = self.position
        self.top = max(0, min(self.top, position, len(self) - height), position - height + 1)
        return [self.items[key] for _, key in self._shown[self.top : self.top + height]]

    def update(self, changed: Collection[T], removed: Iterable[str] = ()) -> None:
        """Add, change and remove items, in time that grows with the change and not with the list."""
        before = self.position
        for key in removed:
            self.items.pop(key, None)
            self.marks.discard(key)
            self._hide(key)
        self.items.update((self.identity(item), item) for item in changed)
        if len(changed) >= _RESORT_FROM:
            self._sort()
        else:
            for item in changed:
                self._place(item)
        if self._selected not in self._places:
            self.move_to(before)
        if self.top:
            self.top += self.position - before  # rows that come and go above the screen do not shift it

    def keep(self, wanted: Callable[[T], bool] | None) -> None:
        self._keep = wanted
        self._sort()
        self.marks &= self._places.keys()  # an action never reaches a row that the filter put away
        if self._selected not in self._places:
            self.move_to(0)

    def select(self, key: str) -> bool:
        if key in self._places:
            self._selected = key
        return key in self._places

    def move_to(self, position: int) -> None:
        self._selected = self._shown[max(0, min(position, len(self) - 1))][1] if self._shown else None

    def _sort(self) -> None:
        self._places = {
            key: (self._order(item), key)
            for key, item in self.items.items()
            if self._keep is None or self._keep(item)
        }
        self._shown = sorted(self._places.values())

    def _place(self, item: T) -> None:
        key = self.identity(item)
        self._hide(key)
        if self._keep is None or self._keep(item):
            self._places[key] = (self._order(item), key)
            insort(self._shown, self._places[key])

    def _hide(self, key: str) -> None:
        if place := self._places.pop(key, None):
            del self._shown[bisect_left(self._shown, place)]
