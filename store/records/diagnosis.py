"""Why an agent died."""

from dataclasses import dataclass

from store.records.vocabulary import Category


@dataclass(frozen=True, slots=True)
class Diagnosis:
    category: Category
    cause: str
    evidence: str | None = None
    fixes: tuple[str, ...] = ()
    provider_limit: bool = False
    """A rate limit, overload or usage window: waiting cures it, so it is not the agent's fault."""


@dataclass(frozen=True, slots=True)
class Exit:
    """How a run ended. With neither code nor signal, its status was lost."""

    code: int | None = None
    signal: int | None = None
    out_of_memory: bool = False
