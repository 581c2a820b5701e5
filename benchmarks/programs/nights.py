"""Stores some days of 50 agents through the program's own store.

Each agent spends on two models and has an event in every hour, and crashes once a day. There are five
outages a day.
"""

import sys
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.records.cases import Incident
from store.records.diagnosis import Diagnosis
from store.records.events import EventKind
from store.records.history import Crash, Event
from store.records.spend import Spend, Spent, Tokens
from store.records.vocabulary import Category, IncidentStatus, Reason
from store.times import local_hour

_SPENT = Spent(Tokens(9000, 40_000, 3_000_000, 120_000), 3.3)
_DIAGNOSIS = Diagnosis(Category.CONFIG, "API_KEY is not set", "KeyError: 'API_KEY'")
_LOG = "handled a request\n" * 100


def _crash(tx: Transaction, agent_id: str, at: datetime, is_outage: bool) -> None:
    tx.add(Crash(f"{agent_id} {at}", agent_id, at, "exit 1", _DIAGNOSIS, _LOG))
    if is_outage:
        tx.add(Event(at, EventKind.RESUME, agent_id, "root", "resumed, having been suspended"))
        tx.put(
            Incident(
                f"INC-{tx.fleet.incidents.total + 1}",
                agent_id,
                tx.host,
                Reason.CRASH_LOOP,
                at,
                _DIAGNOSIS,
                status=IncidentStatus.CLOSED,
                closed_at=at,
                outcome="resumed by root, and stayed up",
                wound_up=True,
                archived=True,
            )
        )


if __name__ == "__main__":
    workspace, days = Workspace(Options(Path(sys.argv[1]))), int(sys.argv[2])
    with workspace.store.write() as tx:
        for hours, number in product(reversed(range(days * 24)), range(50)):
            at, agent_id = local_hour(tx.now - timedelta(hours=hours)), f"agent-{number}"
            tx.ledger.spend += [Spend(at, agent_id, model, _SPENT) for model in ("large", "small")]
            tx.add(Event(at, EventKind.STARTED, agent_id, "monitor", f"started as pid {hours}"))
            if hours % 24 == number % 24:
                _crash(tx, agent_id, at, is_outage=number % 10 == 0)
    workspace.close()
