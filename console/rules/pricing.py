"""What tokens cost: by `[prices]`, else the program's own figure, else the list price."""

from collections.abc import Iterable
from dataclasses import astuple

from store.records.spend import ListPrice, Price, Prices, Spent, Tokens

USUAL_RATIOS = Price(1, 5, 0.1, 1.25, 2)
"""For sharing out one figure among the kinds of token."""


def cost_of(tokens: Tokens, price: Price) -> float:
    long_writes = min(tokens.cache_write_1h, tokens.cache_write)
    return (
        tokens.input * price.input
        + tokens.output * price.output
        + tokens.cache_read * price.cache_read
        + (tokens.cache_write - long_writes) * price.cache_write
        + long_writes * price.cache_write_1h
    ) / 1e6


def at_list_price(tokens: Tokens, context: int, listed: ListPrice) -> Spent:
    """`context` is the length of the call that these tokens are a part of."""
    if not listed.tiers:
        return Spent(tokens, unpriced_tokens=tokens.total)
    cost = cost_of(tokens, [price for start, price in listed.tiers if not start or context > start][-1])
    if listed.is_borrowed:
        return Spent(tokens, unpriced_tokens=tokens.total, assumed_cost=cost)
    return Spent(tokens, cost, estimated_tokens=tokens.total)


def scaled_to(borrowed: ListPrice, stated: Spent) -> ListPrice:
    """The price at which those tokens cost what was stated."""
    shape = borrowed.tiers[0][1] if borrowed.tiers else USUAL_RATIOS
    if not (unscaled := cost_of(stated.tokens, shape)):
        return borrowed
    return ListPrice(((0, Price(*(rate * stated.cost / unscaled for rate in astuple(shape)))),))


def at_own_price(model: str, spent: Spent, prices: Prices) -> Spent:
    """`[prices]` is applied on reading, so a price that is added later holds for the past too."""
    price = dict(prices).get(model)
    return Spent(spent.tokens, cost_of(spent.tokens, price)) if price else spent


def priced_sum(models: Iterable[tuple[str, Spent]], prices: Prices) -> Spent:
    return sum((at_own_price(model, spent, prices) for model, spent in models), Spent())
