"""Appends check-ins to these mailboxes at a steady rate, and prints the count each second."""

import json
import random
import sys
import time
from itertools import count
from pathlib import Path

if __name__ == "__main__":
    rate, spared = int(sys.argv[2]), int(sys.argv[3])
    inboxes = [folder / "inbox.jsonl" for folder in sorted(Path(sys.argv[1]).iterdir())[spared:]]
    chance, start = random.Random(0), time.monotonic()
    for sent in count(1):
        time.sleep(max(0, start + sent / rate - time.monotonic()))
        with chance.choice(inboxes).open("a") as inbox:
            inbox.write(json.dumps({"type": "checkin", "risk": chance.randrange(1, 10) / 100}) + "\n")
        if sent % rate == 0:
            print(sent, flush=True)
