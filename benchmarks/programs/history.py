"""Stores a month of events for a workspace's agents, through the program's own store."""

import sys
from datetime import timedelta
from pathlib import Path

from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.records.events import EventKind
from store.records.history import Event

_BATCH = 20_000

if __name__ == "__main__":
    workspace, total = Workspace(Options(Path(sys.argv[1]))), int(sys.argv[2])
    agents, step = sorted(workspace.fleet.agents), timedelta(days=30) / total
    for first in range(0, total, _BATCH):
        with workspace.store.write() as tx:
            for number in range(first, min(total, first + _BATCH)):
                at, agent = tx.now - step * (total - number), agents[number % len(agents)]
                tx.add(Event(at, EventKind.STARTED, agent, "monitor", f"started as pid {number}"))
    workspace.close()
