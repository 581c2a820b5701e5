"""Workspaces of reporting agents. Each has as many task files as agents, and 100 events an agent."""

import hashlib
import json
import shutil
import time
from pathlib import Path

from benchmarks.processes import Failed, run
from benchmarks.tools import CACHE, CHECKOUT, Tools

SIZES = (100, 1_000, 10_000)
MAILBOXES = ".agent-console/mailboxes"
REPORT = "decisions/facts/FACT-001.md"
REPORT_MARKER, LOG_MARKER = "OPENINGWORDS", "CLOSINGWORDS"
_EVENTS_EACH = 100
_CONFIG = '[policy]\nactivity_timeout = "1000h"\n'  # silent agents must not turn stuck between rows
_KEPT_SECONDS = 24 * 3600
_SHAPED_BY = ("store/db/migrations/versions", "store/records", "benchmarks/programs")


def agent_name(number: int) -> str:
    return f"agent-{number:05}"


def check_in(root: Path, number: int, **fields: object) -> None:
    with (root / MAILBOXES / agent_name(number) / "inbox.jsonl").open("a") as inbox:
        inbox.write(json.dumps({"type": "checkin", **fields}) + "\n")


def task_text(number: int, title: str, priority: int) -> str:
    header = f"id: TASK-{number:05}\ntitle: {title}\nrole: implementer\npriority: {priority}"
    return f"---\n{header}\n---\n\n" + "A line that says what is to be done, and how to tell.\n" * 20


def seeded(tools: Tools, size: int, reuse: bool) -> Path:
    """Rows add check-ins to it, so only a partial run reuses one."""
    root, stamp = CACHE / f"fleet-{size}", CACHE / f"fleet-{size}.stamp"
    sources = [Path(__file__), *(path for name in _SHAPED_BY for path in (CHECKOUT / name).glob("*.py"))]
    shape = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()
    is_fresh = stamp.exists() and root.exists() and time.time() - stamp.stat().st_mtime < _KEPT_SECONDS
    if reuse and is_fresh and stamp.read_text() == shape:
        return root
    stamp.unlink(missing_ok=True)
    _write_fleet(root, size)
    states = [agent["state"] for agent in json.loads(run(tools.ours(root, "status", "--json")))["agents"]]
    if states != ["working"] * size:
        raise Failed(f"{root} has {states.count('working')} working agents, not {size}")
    run(tools.script("history", root, str(size * _EVENTS_EACH)))
    stamp.write_text(shape)
    return root


def reading_room(root: Path) -> Path:
    """A fleet of 100 with a 5,000-line report, whose first agent has a 1 GB log."""
    _write_fleet(root, 100)
    section = (
        "## Finding {0}\n\nThe agent **stopped** after step {0}, with `exit 1` and nothing more.\n\n"
        "- what was seen\n- what was tried\n\n```\nERROR: step {0} failed\n```\n"
    )
    (root / REPORT).parent.mkdir(parents=True)
    opening = f"# A long report\n\n{REPORT_MARKER}\n" + "It goes on.\n" * 6 + "\n"
    (root / REPORT).write_text(opening + "".join(map(section.format, range(499))))
    log = CACHE / "gigabyte.log"
    if not log.exists():
        block = "".join(f"INFO step {number:05} ".ljust(99, ".") + "\n" for number in range(10_000))
        with (partial := log.with_suffix(".partial")).open("w") as file:
            file.writelines([block] * 1000 + [f"{LOG_MARKER}\n"])
        partial.replace(log)
    (root / ".agent-logs").mkdir()
    (root / ".agent-logs" / f"{agent_name(0)}.log").hardlink_to(log)
    return root


def _write_fleet(root: Path, size: int) -> None:
    shutil.rmtree(root, ignore_errors=True)
    for status in ("available", "done"):
        (root / "tasks" / status).mkdir(parents=True)
    (root / "agent-console.toml").write_text(_CONFIG)
    for number in range(size):
        (root / MAILBOXES / agent_name(number)).mkdir(parents=True)
        check_in(root, number, coherence=0.8, risk=0.1, state="working")
        path = root / "tasks" / ("done" if number % 5 else "available") / f"TASK-{number + 1:05}.md"
        path.write_text(task_text(number + 1, f"Write part {number}", 2))
