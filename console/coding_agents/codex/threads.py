"""What Codex's folder says of one thread: its rollout, that file's first row, and its name."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from console.coding_agents.json_rows import object_in
from console.coding_agents.signals import object_at, text_at
from console.coding_agents.transcript_file import time_at
from store.files.safe_files import open_regular

THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LONGEST_HEAD = 1024 * 1024
_RECENT_NAMES = 256 * 1024


@dataclass(frozen=True, slots=True)
class Rollout:
    path: Path
    cwd: str | None
    """None if its first row is not understood."""
    branch: str | None
    is_headless: bool
    is_from_a_terminal: bool
    is_subagent: bool
    parent: str | None


@dataclass(frozen=True, slots=True)
class ThreadName:
    text: str
    given_at: float


def find_rollout(home: Path, thread_id: str) -> Rollout | None:
    """It appears with the first prompt, under the local date of the time that its id begins with."""
    with suppress(OverflowError, ValueError):
        made = datetime.fromtimestamp(int(thread_id[:13].replace("-", ""), 16) / 1000, UTC)
        for days in (0, -1, 1):
            folder = home / "sessions" / f"{made + timedelta(days):%Y/%m/%d}"
            with suppress(OSError):
                for name in os.listdir(folder):
                    if name.endswith(f"-{thread_id}.jsonl"):
                        return _read_head(folder / name)
    return None


def _read_head(path: Path) -> Rollout | None:
    with open_regular(path) as file:
        line = file.readline(_LONGEST_HEAD)
    if not line.endswith(b"\n") and len(line) < _LONGEST_HEAD:
        return None  # half written
    head = object_at(object_in(line), "payload")
    cwd, source = text_at(head, "cwd"), object_at(head, "source")
    return Rollout(
        path,
        cwd if os.path.isabs(cwd) and "\0" not in cwd else None,
        text_at(head.get("git"), "branch") or None,
        is_headless=head.get("source") == "exec",
        is_from_a_terminal=text_at(head, "originator") in ("codex-tui", "codex_exec"),
        is_subagent="subagent" in source,
        parent=parent_of(head) or None,
    )


def parent_of(head: dict[str, Any]) -> str:
    """The thread that spawned a subagent, by the payload of its rollout's first row."""
    subagent = object_at(object_at(head, "source"), "subagent")
    return text_at(subagent.get("thread_spawn"), "parent_thread_id")


def read_names(index: Path) -> dict[str, ThreadName]:
    """The names that were given lately, by thread. The file is read again only when it has changed."""
    try:
        status = index.stat()
    except OSError:
        return {}
    return _names_in(index, (status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=1)
def _names_in(index: Path, version: tuple[int, int]) -> dict[str, ThreadName]:
    names = {}
    with suppress(OSError), open_regular(index) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _RECENT_NAMES))
        for line in file:
            row = object_in(line)
            if (text := text_at(row, "thread_name")) and (at := time_at(row, "updated_at")):
                names[text_at(row, "id")] = ThreadName(" ".join(text.split()), at.timestamp())
    return names
