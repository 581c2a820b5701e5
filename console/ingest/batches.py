"""How a backlog is taken in: a little at a time, read with no lock held, and then written quickly."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category

T = TypeVar("T")
Diagnose = Callable[[str], Diagnosis]

BATCH_SECONDS = 0.005
"""The CPU that one batch may spend on reading. Writing it takes a few times as much."""


def within_budget(items: Iterable[T], at_least: int = 1, batches: int = 1) -> Iterator[T]:
    """Yield items until the caller has spent so many batches' CPU on them."""
    deadline = time.thread_time() + batches * BATCH_SECONDS
    for count, item in enumerate(items, 1):
        yield item
        if count >= at_least and time.thread_time() > deadline:
            return


class Backlog:
    """The names of what may have changed since it was read, in the order of their turns."""

    def __init__(self) -> None:
        self._unread: dict[str, None] = {}
        self._unfinished: dict[str, None] = {}
        """These have had a turn, and need another."""
        self._turn = 0

    def __bool__(self) -> bool:
        return bool(self._unread or self._unfinished)

    @property
    def has_unread(self) -> bool:
        return bool(self._unread)

    def add(self, names: Iterable[str]) -> None:
        self._unread.update(dict.fromkeys(names))

    def turns(self, at_least: int = 1) -> Iterator[str]:
        """One batch's names. They stay in the backlog until `end_turns`, so a failure loses none."""
        self._turn += 1
        # They alternate, so that neither a flood nor a steady flow of news starves the other.
        queues = (self._unread, self._unfinished) if self._turn % 2 else (self._unfinished, self._unread)
        return within_budget(queues[0] or queues[1], at_least)

    def ends_with(self, names: Collection[str]) -> bool:
        """Whether no other name awaits its first turn."""
        return all(name in names for name in self._unread)

    def end_turns(self, names: Iterable[str], unfinished: Iterable[str]) -> None:
        for name in names:
            self._unread.pop(name, None)
            self._unfinished.pop(name, None)
        self._unfinished.update(dict.fromkeys(unfinished))


class _Undiagnosed(Exception):
    pass


def write_diagnosed(workspace: Workspace, change: Callable[[Transaction, Diagnose], T]) -> T:
    """Commit a change that may diagnose texts, with no rule (users write them) run under the lock.

    A try that asks for new texts is rolled back, and repeated once they have been diagnosed.
    """
    known: dict[str, Diagnosis] = {}
    wanted: set[str] = set()

    def look_up(text: str) -> Diagnosis:
        if text not in known:
            wanted.add(text)
        return known.get(text) or Diagnosis(Category.UNKNOWN, "")

    while True:
        with suppress(_Undiagnosed), workspace.store.write() as tx:
            result = change(tx, look_up)
            if wanted:
                raise _Undiagnosed
        if not wanted:
            return result
        known.update({text: workspace.corrected(workspace.diagnose(text)) for text in wanted})
        wanted.clear()
