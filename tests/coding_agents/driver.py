import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from store.mailbox.directive import write_directive
from store.mailbox.inbox import Batch, read_inbox

RECORDED = Path(__file__).with_name("recorded")
CONSOLE = [sys.executable, "-I", "-m", "console"]
REVIEW = {"session_id": "REV-1", "agent_id": "a", "role": "agent", "phase": "thesis", "brief": "You looped."}


def console(root, *arguments, stdin="", **environment):
    return subprocess.run(
        [*CONSOLE, "-C", root, *arguments],
        input=stdin,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=60,
    )


def recorded(name):
    return (RECORDED / f"{name}.jsonl").read_text().splitlines()


def recorded_events(name):
    return [json.loads(line) for line in recorded(name)]


def mailboxes(root):
    return sorted((root / ".agent-console" / "mailboxes").glob("*"))


def reports(folder, kind=object):
    items, batch = [], Batch((), None, more=True)
    while batch.more:
        batch = read_inbox(folder, batch.cursor, datetime.now(UTC))
        items += [item for item in batch.items if isinstance(item, kind)]
    return items


def tokens_of(progress):
    return sum({report.message_id: report.tokens for report in progress if report.tokens}.values())


def direct(folder, action="proceed", **content):
    write_directive(folder, 1, {"action": action, "run": 1, **content})


def recipe(heading, page="agents.md"):
    """The first code block under a heading of the docs."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return text.partition(f"# {heading}\n")[2].split("```")[1].partition("\n")[2]
