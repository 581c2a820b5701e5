"""Tokens and US dollars: what agents say of them, and what is kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

UNKNOWN_MODEL = "unknown"


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0
    """Without what was read from the cache or written to it."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour, and costs more."""

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        return self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h

    @property
    def context(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.context + self.output

    @property
    def fresh(self) -> int:
        """Without cache reads, which count the whole context again on every call."""
        return self.total - self.cache_read

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(ours + theirs for ours, theirs in zip(self.counts, other.counts, strict=True)))

    def beyond(self, other: "Tokens") -> "Tokens":
        """Of each kind, how many more these are. Never negative."""
        return Tokens(*(max(0, a - b) for a, b in zip(self.counts, other.counts, strict=True)))


@dataclass(frozen=True, slots=True)
class Price:
    """For a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


Prices = tuple[tuple[str, Price], ...]


@dataclass(frozen=True, slots=True)
class ListPrice:
    """What genai-prices knows of a model."""

    tiers: tuple[tuple[int, Price], ...] = ()
    """Each holds for a call whose context is longer than its number. Empty if the model is unknown."""
    is_borrowed: bool = False
    """They are of an earlier version of the model, and only budgets go by them."""


@dataclass(frozen=True, slots=True)
class Spent:
    """Tokens with their cost. Every field adds up, so a correction is one with negative parts."""

    tokens: Tokens = Tokens()
    cost: float = 0.0
    estimated_tokens: int = 0
    unpriced_tokens: int = 0
    assumed_cost: float = 0.0
    """Of unpriced tokens, at a borrowed price."""

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(
            self.tokens + other.tokens,
            self.cost + other.cost,
            self.estimated_tokens + other.estimated_tokens,
            self.unpriced_tokens + other.unpriced_tokens,
            self.assumed_cost + other.assumed_cost,
        )

    def __neg__(self) -> "Spent":
        tokens = Tokens(*(-count for count in self.tokens.counts))
        return Spent(tokens, -self.cost, -self.estimated_tokens, -self.unpriced_tokens, -self.assumed_cost)

    @property
    def known_cost(self) -> float | None:
        return None if self.unpriced_tokens and not self.cost else round(self.cost, 6)

    @property
    def budgeted_cost(self) -> float:
        return round(self.cost + self.assumed_cost, 9)


ByModel = tuple[tuple[str, Spent], ...]


def by_model(parts: Iterable[tuple[str, Spent]]) -> ByModel:
    sums: dict[str, Spent] = {}
    for model, spent in parts:
        sums[model] = sums.get(model, Spent()) + spent
    return tuple(sums.items())


@dataclass(frozen=True, slots=True)
class Charge:
    """One call of a model. A later figure under the same id replaces an earlier one."""

    at: datetime
    id: str | None
    model: str
    tokens: Tokens


@dataclass(frozen=True, slots=True)
class Statement:
    """A program's own account of a conversation, which may come before, after or without its charges."""

    at: datetime
    models: ByModel
    is_running_total: bool = True
    """Otherwise it covers only what was spent since the last one."""
    has_cost: bool = True


@dataclass(frozen=True, slots=True)
class Quota:
    """One window of a subscription plan."""

    window: str
    used_percent: float
    resets_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Headroom:
    """How full a session's context and its plan are. What is None or empty was not told."""

    context_tokens: int | None = None
    context_window: int | None = None
    quotas: tuple[Quota, ...] = ()


SpendEntry = Charge | Statement | Headroom


@dataclass(frozen=True, slots=True)
class Spend:
    """What an agent spent on a model in the local hour of `at`, before `[prices]`."""

    at: datetime
    agent_id: str
    model: str
    spent: Spent


@dataclass(frozen=True, slots=True)
class CountedCall:
    tokens: Tokens
    account: int
    """The key of the account that first told of it."""


@dataclass(frozen=True, slots=True)
class Tally:
    """What a conversation has been charged, so that its next statement can correct that."""

    open: tuple[Spend, ...] = ()
    """Not yet covered by a statement."""
    settled: ByModel = ()
    ahead: Tokens = Tokens()
    """Counted from a statement, while their charges may yet be read."""
    stated_at: datetime | None = None
    stated_cost: float = 0.0


@dataclass(frozen=True, slots=True)
class Bookmark:
    """How far a transcript has been read, and what its earlier rows said that later ones need."""

    offset: int = 0
    notes: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Account:
    """A conversation in the ledger."""

    agent_id: str
    tally: Tally = Tally()
    shares: int | None = None
    """The key of the account whose tally it uses. A fork's statements include its parent's calls."""
    bookmarks: tuple[tuple[str, Bookmark], ...] = ()


@dataclass(frozen=True, slots=True)
class Spending:
    """Running sums of an agent or a host, so that neither the screen nor a budget needs a query."""

    day_ends_at: datetime
    models: ByModel = ()
    models_today: ByModel = ()
    total: Spent = Spent()
    """With `[prices]` applied, as is `today`."""
    today: Spent = Spent()
    unpriced_models: tuple[str, ...] = ()
    uncounted_models: tuple[str, ...] = ()
    """Those that not even a budget has a price for."""
    recent: tuple[tuple[datetime, float], ...] = ()
    """The cost of each of the last minutes."""
    forgiven_today: float = 0.0
    warned: bool = False


@dataclass(frozen=True, slots=True)
class Brake:
    since: datetime
    by: str
    why: str | None = None
    exempt: tuple[str, ...] = ()
    """Agents that an operator has resumed in spite of it."""
