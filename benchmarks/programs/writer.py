"""Takes in one check-in after another as a monitor does, each in a commit of its own, until it is ended."""

import json
import sys
from itertools import count
from pathlib import Path

from console.ingest.ingest import Ingest
from console.ingest.mailboxes import inbox_path
from console.workspace.options import Options
from console.workspace.workspace import Workspace

if __name__ == "__main__":
    root = Path(sys.argv[1])
    inbox = inbox_path(root.name)
    (root / inbox).parent.mkdir(parents=True)
    ingest = Ingest(Workspace(Options(root, sys.argv[2])), is_monitor=True)
    for number in count():
        with (root / inbox).open("a") as file:
            file.write(json.dumps({"type": "checkin", "coherence": 0.8, "risk": number % 10 / 100}) + "\n")
        ingest.changes([inbox])
        if number == 0:
            print("READY", flush=True)
