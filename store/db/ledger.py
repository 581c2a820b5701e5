"""The spend by hour, agent and model, and what keeps each call from being counted twice."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Table, Update, bindparam, func, select

from store.db import rows
from store.records.spend import Account, CountedCall, Spend, Spent, Tokens

Reading = Callable[[], AbstractContextManager[Connection | None]]
_SPEND, _CALLS, _ACCOUNTS = (rows.FLEET.metadata.tables[name] for name in ("spend", "calls", "accounts"))
_TOKENS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_AMOUNTS = (*_TOKENS, "cost", "estimated_tokens", "unpriced_tokens", "assumed_cost")
_KEYS_A_QUERY = 500


@dataclass
class LedgerChanges:
    spend: list[Spend] = field(default_factory=list)
    """To be added to their hours."""
    calls: dict[int, CountedCall] = field(default_factory=dict)
    accounts: dict[int, Account] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.spend or self.calls or self.accounts)

    def absorb(self, later: "LedgerChanges") -> None:
        self.spend += later.spend
        self.calls |= later.calls
        self.accounts |= later.accounts

    def save(self, connection: Connection, now: datetime) -> None:
        for spend in self.spend:
            _add(connection, spend)
        calls = [
            {"key": key, "account": call.account, "day": now.toordinal(), **_token_values(call.tokens)}
            for key, call in self.calls.items()
        ]
        accounts = [{"key": key, "account": account} for key, account in self.accounts.items()]
        for table, values in ((_CALLS, calls), (_ACCOUNTS, accounts)):
            if values:
                rows.replace_rows(connection, table, values)


class Ledger:
    """What is stored, with the changes that are not. Use it while holding the store's lock."""

    def __init__(self, reading: Reading, *unsaved: LedgerChanges) -> None:
        self._reading = reading
        self._unsaved = unsaved

    def calls(self, keys: Collection[int]) -> dict[int, CountedCall]:
        found = {
            row["key"]: CountedCall(Tokens(*(row[name] for name in _TOKENS)), row["account"])
            for row in self._rows(_CALLS, list(keys))
        }
        for changes in self._unsaved:
            found |= {key: changes.calls[key] for key in keys if key in changes.calls}
        return found

    def account(self, key: int) -> Account | None:
        for changes in reversed(self._unsaved):
            if key in changes.accounts:
                return changes.accounts[key]
        return next((row["account"] for row in self._rows(_ACCOUNTS, [key])), None)

    def sums(
        self,
        by: str,
        since: datetime | None = None,
        agent_id: str | None = None,
        before: datetime | None = None,
    ) -> list[tuple[Any, str, Spent]]:
        """For each model and each value of `at`, `agent_id` or `model`. One pair may come several times."""
        group = _SPEND.c[by].label("by"), _SPEND.c.model
        statement = select(*group, *(func.sum(_SPEND.c[name]) for name in _AMOUNTS)).group_by(*group)
        if since is not None:
            statement = statement.where(_SPEND.c.at >= since)
        if before is not None:
            statement = statement.where(_SPEND.c.at < before)
        if agent_id is not None:
            statement = statement.where(_SPEND.c.agent_id == agent_id)
        with self._reading() as connection:
            found = connection.execute(statement).all() if connection else ()
        return [(key, model, _spent_of(amounts)) for key, model, *amounts in found] + [
            (getattr(spend, by), spend.model, spend.spent)
            for changes in self._unsaved
            for spend in changes.spend
            if (since is None or spend.at >= since)
            and (before is None or spend.at < before)
            and agent_id in (None, spend.agent_id)
        ]

    def _rows(self, table: Table, keys: list[int]) -> Iterable[Any]:
        statement = select(table).where(table.c.key.in_(bindparam("keys", expanding=True)))
        found: list[Any] = []
        with self._reading() as connection:
            for start in range(0, len(keys) if connection else 0, _KEYS_A_QUERY):
                assert connection is not None
                found += connection.execute(
                    statement, {"keys": keys[start : start + _KEYS_A_QUERY]}
                ).mappings()
        return found


def forget_calls(connection: Connection, before: datetime) -> None:
    connection.execute(_CALLS.delete().where(_CALLS.c.day < before.toordinal()))


def _add(connection: Connection, spend: Spend) -> None:
    spent, key = spend.spent, {"at": spend.at, "agent_id": spend.agent_id, "model": spend.model}
    values = key | _token_values(spent.tokens) | {name: getattr(spent, name) for name in _AMOUNTS[5:]}
    if not connection.execute(_adding(), {f"new_{name}": value for name, value in values.items()}).rowcount:
        connection.execute(_SPEND.insert(), values)


@cache
def _adding() -> Update:
    same = (column == bindparam(f"new_{column.name}") for column in _SPEND.primary_key)
    return (
        _SPEND.update()
        .where(*same)
        .values({name: _SPEND.c[name] + bindparam(f"new_{name}") for name in _AMOUNTS})
    )


def _token_values(tokens: Tokens) -> dict[str, Any]:
    return dict(zip(_TOKENS, tokens.counts, strict=True))


def _spent_of(amounts: list[Any]) -> Spent:
    """PostgreSQL sums whole numbers to decimals."""
    *counts, cost, estimated, unpriced, assumed = amounts
    return Spent(Tokens(*map(int, counts)), cost, int(estimated), int(unpriced), assumed)
