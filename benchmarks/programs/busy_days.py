"""Stores some days of 50 busy agents, and prints the megabytes that a day of their versions takes.

Six hours are lived on a moved clock, through the real mailboxes, logs, ingest and store: each agent makes a
tool call, spends and writes to its log every 30 seconds, and ends a turn every ten minutes. Earlier days are
copies of those hours, moved back in time.
"""

import json
import random
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from console.ingest.ingest import Ingest
from console.monitor.output import OutputReader
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.files import layout
from store.mailbox.folder import INBOX

_AGENTS = [f"agent-{number}" for number in range(50)]
_LIVED, _STEP, _STEPS_A_TURN = timedelta(hours=6), timedelta(seconds=30), 20
_PRICES = '[prices."large"]\ninput = 3\noutput = 15\ncache_read = 0.3\ncache_write = 3.75\n'


def live(root: Path) -> None:
    (root / layout.LOGS).mkdir(parents=True)
    entries = (f'[agents.{name}]\ncommand = "python3 work.py {name}"\n' for name in _AGENTS)
    (root / layout.CONFIG).write_text(_PRICES + "".join(entries))
    dice, start = random.Random(1), datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - _LIVED
    with closing(Workspace(Options(root))) as workspace:
        ingest, output = Ingest(workspace), OutputReader(workspace)
        for step in range(_LIVED // _STEP):
            now = workspace.clock.fixed = start + step * _STEP
            for number, name in enumerate(_AGENTS):
                _work(root, name, now, dice, rests=(step + number) % _STEPS_A_TURN == 0)
            ingest.changes([f"{layout.MAILBOXES}/{name}/{INBOX}" for name in _AGENTS])
            output.look()
            while output.backlog:
                output.read_some()


def _work(root: Path, name: str, now: datetime, dice: random.Random, rests: bool) -> None:
    command = f"pytest tests/{dice.randbytes(4).hex()}/test_{dice.randbytes(6).hex()}.py -k {dice.random()}"
    kinds = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    spent = {"model": "large", "usage": {kind: dice.randrange(9000) for kind in kinds}}
    lines: list[dict[str, object]] = [
        {"type": "tool_call", "tool": "Bash", "input": command, "result": dice.randbytes(40).hex()},
        {"type": "progress", "message_id": dice.randbytes(12).hex(), **spent},
    ]
    if rests:
        lines.append({"type": "checkin", "state": "idle"})
    (folder := root / layout.MAILBOXES / name).mkdir(parents=True, exist_ok=True)
    with open(folder / INBOX, "a") as inbox, open(root / layout.LOGS / f"{name}.log", "a") as log:
        inbox.writelines(json.dumps({**line, "at": now.isoformat()}) + "\n" for line in lines)
        print(command, file=log)


def repeat(path: Path, days: int) -> None:
    times = ("since", "until", "base")
    with closing(sqlite3.connect(path)) as database, database:
        copied = {"versions": times, "spend": ("at",), "events": ("at",), "samples": ("at",)}
        for table, moved in copied.items():
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})") if row[1] != "number"]
            database.execute(f"CREATE TEMP TABLE lived_{table} AS SELECT {', '.join(names)} FROM {table}")
            database.execute(f"DELETE FROM {table}")
            for back in reversed(range(timedelta(days) // _LIVED)):
                seconds = int((back * _LIVED).total_seconds())
                values = (_moved(name, seconds) if name in moved else name for name in names)
                database.execute(
                    f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} FROM lived_{table}"
                )
        database.execute(f"UPDATE fleet SET history_from = {_moved('history_from', _seconds_back(days))}")


def _seconds_back(days: int) -> int:
    return int((timedelta(days) - _LIVED).total_seconds())


def _moved(column: str, seconds: int) -> str:
    if column == "at":
        return f"datetime(at, '-{seconds} seconds') || '.000000'"
    return f"{column} - {seconds * 10**6}"


def megabytes_of_versions(path: Path) -> float:
    """With their indexes, and the room that their pages leave unused."""
    with closing(sqlite3.connect(path)) as stored, closing(sqlite3.connect(":memory:")) as copy:
        stored.backup(copy)
        free = copy.execute("PRAGMA freelist_count").fetchone()[0]
        copy.executescript("DROP TABLE versions; DROP TABLE stamps")
        pages = copy.execute("PRAGMA freelist_count").fetchone()[0] - free
        return float(pages * copy.execute("PRAGMA page_size").fetchone()[0] / 1e6)


if __name__ == "__main__":
    day, month = map(Path, sys.argv[1:])
    live(day)
    print(megabytes_of_versions(day / layout.DATABASE) * (timedelta(days=1) / _LIVED))
    shutil.copytree(day, month)
    repeat(day / layout.DATABASE, 1)
    repeat(month / layout.DATABASE, 30)
