"""Stores some days of spend, by 50 agents on two models in every hour, through the program's own store."""

import sys
from datetime import timedelta
from itertools import product
from pathlib import Path

from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.records.spend import Spend, Spent, Tokens
from store.times import local_hour

if __name__ == "__main__":
    workspace, days = Workspace(Options(Path(sys.argv[1]))), int(sys.argv[2])
    spent = Spent(Tokens(9000, 40_000, 3_000_000, 120_000), 3.3)
    with workspace.store.write() as tx:
        for hours, agent, model in product(range(days * 24), range(50), ("large", "small")):
            at = local_hour(tx.now - timedelta(hours=hours))
            tx.ledger.spend.append(Spend(at, f"agent-{agent}", model, spent))
    workspace.close()
