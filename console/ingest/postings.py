"""Enters what agents spent in the ledger. It is priced first, while no lock is held."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import groupby
from typing import Any

from console.coding_agents.registry import PROGRAMS, program_named
from console.ingest.list_prices import list_price, remember_stated
from console.rules import spending, tallies
from console.workspace.workspace import Workspace
from store.db.queries import departed_agents
from store.db.store import Store
from store.db.transaction import Transaction
from store.records.agents import Agent
from store.records.hosts import Host
from store.records.reports import Progress
from store.records.spend import (
    UNKNOWN_MODEL,
    Account,
    Charge,
    CountedCall,
    Headroom,
    ListPrice,
    Prices,
    Spend,
    SpendEntry,
    Spending,
    Spent,
    Statement,
    Tally,
    Tokens,
    by_model,
)
from store.times import local_hour, local_midnight


@dataclass(frozen=True, slots=True)
class Posting:
    """News of one conversation."""

    agent_id: str
    program: str | None
    """With one, the ids of its calls and its conversation are the same for everybody."""
    session: str | None
    entries: Sequence[SpendEntry]
    list_prices: dict[str, ListPrice]

    @property
    def scope(self) -> str:
        return self.program or f"agent {self.agent_id}"


def key_of(scope: str, name: str | None) -> int:
    """Eight bytes stand for an id, since one is kept for every call."""
    return int.from_bytes(blake2b(ascii((scope, name)).encode(), digest_size=8).digest(), signed=True)


def priced_posting(
    workspace: Workspace,
    agent_id: str,
    program: str | None,
    session: str | None,
    entries: Sequence[SpendEntry],
) -> Posting:
    models = {entry.model for entry in entries if isinstance(entry, Charge)}
    return Posting(
        agent_id, program, session, entries, {model: list_price(workspace, model) for model in models}
    )


def postings_of(workspace: Workspace, agent_id: str, reports: Iterable[object]) -> list[Posting]:
    """What a mailbox's or a stream's reports say of spend."""
    postings = []
    told = (r for r in reports if isinstance(r, Progress) and (r.program or r.usage or r.cost is not None))
    for (program, session), run in groupby(told, key=lambda report: (report.program, report.session)):
        entries = [entry for report in run for entry in _entries_of(report)]
        program = program if program in PROGRAMS else None
        has_statement = any(isinstance(entry, Statement) for entry in entries)
        if program and session and has_statement and _is_transcribed(workspace, program, session):
            entries = [entry for entry in entries if not isinstance(entry, Statement)]  # it has the same
        postings.append(priced_posting(workspace, agent_id, program, session, entries))
    return postings


def _entries_of(report: Progress) -> Iterable[SpendEntry]:
    if report.usage:
        yield Charge(report.at, report.message_id, report.model or UNKNOWN_MODEL, report.usage)
    if report.cost is not None:
        yield Statement(report.at, ((UNKNOWN_MODEL, Spent(cost=report.cost)),))
    yield from report.entries


def _is_transcribed(workspace: Workspace, program: str, session: str) -> bool:
    home = program_named(program).home(os.environ)
    return (
        workspace.host.discovers is not False
        and program_named(program).usage.transcript_of(home, session) is not None
    )


def post_reported(store: Store, tx: Transaction, postings: Iterable[Posting]) -> None:
    """What an agent reports also tells whose conversation it is."""
    for posting in postings:
        if posting.program and posting.session and (agent := tx.fleet.agents.get(posting.agent_id)):
            tx.put(spending.with_conversation(agent, posting.program, posting.session))
        post(store, tx, posting)


def post(store: Store, tx: Transaction, posting: Posting) -> None:
    book = _Book(store, tx, posting)
    for entry in posting.entries:
        if isinstance(entry, Charge):
            book.charge(entry)
        elif isinstance(entry, Statement):
            book.settle(entry)
            remember_stated(tx, entry)
    # A fork's statement may correct what its parent's agent was charged.
    for agent_id in {posting.agent_id, *(spend.agent_id for spend in book.spends)}:
        if agent := agent_ever(store, tx, agent_id):
            tx.put(
                _with_posting(store, tx, agent, posting, [s for s in book.spends if s.agent_id == agent_id])
            )
    if book.spends:
        host = tx.fleet.hosts.get(tx.host) or Host(tx.host)
        tx.put(replace(host, spending=spending.with_spends(host.spending, book.spends, _prices(tx), tx.now)))
    book.close()


def _with_posting(
    store: Store, tx: Transaction, agent: Agent, posting: Posting, spends: list[Spend]
) -> Agent:
    for entry in posting.entries if agent.id == posting.agent_id else ():
        if isinstance(entry, Statement):
            agent = spending.with_session_restated(agent, posting.session)
        elif isinstance(entry, Headroom):
            agent = spending.with_headroom(agent, entry)
    sums = spending.spending_of(agent) or _spent_before(store, tx, agent.id)
    if not (spends or sums.models):
        return agent
    return spending.with_spending(agent, spending.with_spends(sums, spends, _prices(tx), tx.now))


def _prices(tx: Transaction) -> Prices:
    host = tx.fleet.hosts.get(tx.host)
    return (host.prices if host else None) or ()


def agent_ever(store: Store, tx: Transaction, agent_id: str) -> Agent | None:
    """It may have left the table, even in this transaction."""
    agent = tx.fleet.agents.get(agent_id) or tx.records.get(Agent, {}).get(agent_id)
    return agent if isinstance(agent, Agent) else next(iter(departed_agents(store, agent_id)), None)


def reprice(tx: Transaction) -> None:
    """Apply this host's `[prices]` to its sums and those of its agents."""
    host = tx.fleet.hosts[tx.host]
    if host.spending:
        tx.put(replace(host, spending=spending.with_spends(host.spending, (), _prices(tx), tx.now)))
    for agent in list(tx.fleet.agents.values()):
        if agent.host == tx.host and (sums := spending.spending_of(agent)):
            tx.put(spending.with_spending(agent, spending.with_spends(sums, (), _prices(tx), tx.now)))


def _spent_before(store: Store, tx: Transaction, agent_id: str) -> Spending:
    """A session that comes back to the table has spent what it spent before it left."""
    ledger = store.ledger(tx)
    ever, today = (
        by_model((model, spent) for _, model, spent in ledger.sums("model", since, agent_id))
        for since in (None, local_midnight(tx.now))
    )
    return replace(spending.as_of(None, tx.now), models=ever, models_today=today)


class _Book:
    """One posting's changes to its conversation's tally."""

    def __init__(self, store: Store, tx: Transaction, posting: Posting) -> None:
        self.spends: list[Spend] = []
        self._tx, self._posting, self._ledger = tx, posting, store.ledger(tx)
        self._own_key = key_of(posting.scope, posting.session)
        self._save(self._own_key, agent_id=posting.agent_id)
        self._key, self._tally = self._tally_of(self._own_key)
        ids = (entry.id for entry in posting.entries if isinstance(entry, Charge) and entry.id)
        self._calls = self._ledger.calls({key_of(posting.scope, call_id) for call_id in ids})
        self._related = {self._own_key}

    def charge(self, charge: Charge) -> None:
        posting, key = self._posting, key_of(self._posting.scope, charge.id)
        call = self._calls.get(key) or CountedCall(Tokens(), self._own_key)
        if posting.program and call.account not in self._related:
            self._related.add(call.account)
            self._join(call.account)
        if not (new := charge.tokens.beyond(call.tokens)).total:
            return
        if charge.id:
            self._calls[key] = self._tx.ledger.calls[key] = replace(call, tokens=call.tokens + new)
        charge = replace(charge, at=min(charge.at, self._tx.now))
        listed = posting.list_prices[charge.model]
        self._tally, spends = tallies.with_charge(self._tally, posting.agent_id, charge, call.tokens, listed)
        self.spends += spends

    def settle(self, statement: Statement) -> None:
        posting = self._posting
        if posting.session and not posting.program:  # its lines need not all name their session
            key, unnamed = self._tally_of(key_of(posting.scope, None))
            if unnamed.open:
                self._tally, _ = tallies.merged(self._tally, Tally(unnamed.open))
                self._save(key, tally=replace(unnamed, open=()))
        statement = replace(statement, at=min(statement.at, self._tx.now))
        self._tally, spends = tallies.with_statement(self._tally, posting.agent_id, statement)
        self.spends += spends

    def close(self) -> None:
        self._save(self._key, tally=self._tally)
        hours: dict[tuple[object, ...], Spend] = {}
        for spend in self.spends:
            hour = replace(spend, at=local_hour(spend.at))
            place = hour.at, hour.agent_id, hour.model
            hours[place] = replace(hour, spent=hours[place].spent + hour.spent) if place in hours else hour
        self._tx.ledger.spend += hours.values()

    def _join(self, other: int) -> None:
        key, tally = self._tally_of(other)
        if key != self._key:
            self._save(self._key, tally=Tally(), shares=key)
            self._key, (self._tally, undone) = key, tallies.merged(tally, self._tally)
            self.spends += undone

    def _tally_of(self, key: int) -> tuple[int, Tally]:
        while (account := self._ledger.account(key)) and account.shares is not None:
            key = account.shares
        return key, account.tally if account else Tally()

    def _save(self, key: int, **changes: Any) -> None:
        old = self._ledger.account(key)
        if (new := replace(old or Account(self._posting.agent_id), **changes)) != old:
            self._tx.ledger.accounts[key] = new
