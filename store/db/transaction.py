"""One atomic change to the fleet. While it is open, its replica is exact: no other process can write."""

from collections.abc import Callable
from datetime import datetime

from store.db.fleet import Fleet, Record
from store.db.ledger import LedgerChanges
from store.records.history import HistoryEntry


class Transaction:
    def __init__(self, fleet: Fleet, host: str, now: datetime, is_stored: Callable[[str], bool]) -> None:
        self.fleet = fleet
        self.host = host
        self.now = now
        self.records: dict[type[Record], dict[str, Record]] = {}
        self.happenings: list[HistoryEntry] = []
        self.texts: dict[str, str] = {}
        self.sources: set[str] = set()
        self.ledger = LedgerChanges()
        self._is_stored = is_stored
        self._undo: dict[tuple[type[Record], str], Record | None] = {}

    def put(self, record: Record) -> None:
        """Later reads in this transaction see it."""
        kind, key = type(record), record.key
        old = self.fleet.tables[kind].get(key)
        if old == record:
            return
        if old is None and kind in self.fleet.cases:
            self.fleet.cases[kind].total += 1
        self._undo.setdefault((kind, key), self.fleet.set(kind, key, record))
        self.records.setdefault(kind, {})[key] = record

    def before(self, kind: type[Record], key: str) -> Record | None:
        """What a row that was put held when this began."""
        return self._undo[kind, key]

    def add(self, happening: HistoryEntry) -> None:
        self.happenings.append(happening)

    def is_first_sight(self, source: str) -> bool:
        """True once for each source key, ever."""
        if source in self.sources or self._is_stored(source):
            return False
        self.sources.add(source)
        return True

    def absorb(self, later: "Transaction") -> None:
        """Take over a later change, so that both can be undone together."""
        self.happenings += later.happenings
        self.texts |= later.texts
        self.sources |= later.sources
        self.ledger.absorb(later.ledger)
        self._undo = later._undo | self._undo

    def undo(self) -> None:
        for (kind, key), old in self._undo.items():
            self.fleet.set(kind, key, old)
            if old is None and kind in self.fleet.cases:
                self.fleet.cases[kind].total -= 1

    @property
    def is_empty(self) -> bool:
        return not (self._undo or self.happenings or self.texts or self.sources or self.ledger)
