"""Models' list prices, from the data that comes with genai-prices. Nothing is fetched.

Importing it takes a third of a second, so each answer is kept in the database for the day.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache, lru_cache
from typing import Any, cast

from pydantic import TypeAdapter

from console.rules.pricing import scaled_to
from console.workspace.workspace import Workspace
from store.db.queries import stored_text
from store.db.transaction import Transaction
from store.records.spend import ListPrice, Price, Spent, Statement

_VERSION = re.compile(r"(?<![\d.])(\d{1,2})(?:([-.])(\d{1,2}))?(?![\d.])")
_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d")
_HOSTED = re.compile(r"^.*(?:/|anthropic\.)|-v\d+:\d+$|@.*$")
"""What Bedrock, Vertex and routers put around a model's name."""


def list_price(workspace: Workspace, model: str) -> ListPrice:
    """A model that the list lacks is priced by what its program last stated for it."""
    listed = _listed(workspace, model)
    if listed.tiers and not listed.is_borrowed:
        return listed
    stated = stored_text(workspace.store, f"stated price\n{model}")
    return scaled_to(listed, _adapter(Spent).validate_json(stated)) if stated else listed


def remember_stated(tx: Transaction, statement: Statement) -> None:
    for model, spent in statement.models:
        if statement.has_cost and spent.cost and spent.tokens.total:
            tx.texts[f"stated price\n{model}"] = json.dumps(asdict(spent))


def _listed(workspace: Workspace, model: str) -> ListPrice:
    key, today = f"list price\n{model}", f"{workspace.now():%F} "
    stored = stored_text(workspace.store, key) or ""
    if stored.startswith(today):
        return cast(ListPrice, _adapter(ListPrice).validate_json(stored.removeprefix(today)))
    listed = look_up(model)
    with workspace.store.write() as tx:
        tx.texts[key] = today + json.dumps(asdict(listed))
    return listed


@lru_cache(maxsize=256)
def look_up(model: str) -> ListPrice:
    plain = _HOSTED.sub("", model)
    if tiers := _tiers(model) or _tiers(plain):
        return ListPrice(tiers)
    borrowed = next(filter(None, map(_tiers, _earlier_versions(_DATE.sub("", plain)))), ())
    return ListPrice(borrowed, is_borrowed=bool(borrowed))


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _earlier_versions(model: str) -> Iterator[str]:
    """A program's default model is often newer than any list."""
    if found := _VERSION.search(model):
        major, mark, minor = int(found[1]), found[2] or "-", int(found[3] or 0)
        versions = [f"{major}{mark}{number}" for number in reversed(range(1, minor))]
        versions += [
            str(major),
            *(f"{major - 1}{mark}{number}" for number in range(9, 0, -1)),
            str(major - 1),
        ]
        yield from (model[: found.start()] + version + model[found.end() :] for version in versions)


def _tiers(model: str) -> tuple[tuple[int, Price], ...]:
    from genai_prices import Usage, calc_price

    with suppress(LookupError):
        listed = calc_price(Usage(input_tokens=1), model).model_price
        if listed.input_mtok is not None:
            starts = [0, *(tier.start for tier in getattr(listed.input_mtok, "tiers", ()))]
            return tuple((start, _price_from(listed, start)) for start in sorted(set(starts)))
    return ()


def _price_from(listed: Any, start: int) -> Price:
    def rate(kind: str, otherwise: float) -> float:
        price = getattr(listed, f"{kind}_mtok")
        if hasattr(price, "tiers"):
            price = [price.base, *(tier.price for tier in price.tiers if tier.start <= start)][-1]
        return otherwise if price is None else float(price)

    plain = rate("input", 0)
    write = rate("cache_write", plain)
    return Price(plain, rate("output", 0), rate("cache_read", plain), write, rate("cache_write_1h", write))
