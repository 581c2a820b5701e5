"""The agent's side of its mailbox. Light to import: hooks use it on every tool call."""

import json
import os
import time

from store.errors import UsageError
from store.mailbox.folder import DIRECTIVE, INBOX, LONGEST_LINE, Folder
from store.mailbox.printed import OUTPUT, print_line
from store.text import mask_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def append_line(folder: str | os.PathLike[str], fields: "Mapping[str, object]") -> None:
    """Append in one write, so that processes' lines never mix. Raises OSError, or ValueError if too long."""
    spelled = json.dumps(_masked(fields), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    line = spelled.encode(errors="replace") + b"\n"
    if len(line) > LONGEST_LINE:
        raise ValueError(f"the line is longer than {LONGEST_LINE // 1024} KiB; shorten its texts")
    if output := os.environ.get(OUTPUT):
        print_line(output, line)
    else:
        append_bytes(folder, line)


def append_bytes(folder: str | os.PathLike[str], line: bytes) -> None:
    """One or more whole lines. Raises OSError."""
    with Folder(folder) as mailbox:
        descriptor = mailbox.open(INBOX, os.O_RDWR | os.O_APPEND | os.O_CREAT)
    try:
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":
            line = b"\n" + line  # another writer died in mid-line
        if os.write(descriptor, line) < len(line):
            raise OSError(f"only part of the line fitted in {INBOX}; free some disk space")
    finally:
        os.close(descriptor)


def _masked(value: object) -> object:
    """Only the agent's own process may know the secrets of its environment."""
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    return mask_known(value) if isinstance(value, str) else value


def read_directive(folder: str | os.PathLike[str]) -> "dict[str, Any]":
    """The directive, with every documented key in its type. An unreadable one says to proceed."""
    try:
        with Folder(folder) as mailbox:
            found = json.loads(mailbox.read(DIRECTIVE))
    except (OSError, ValueError, RecursionError):
        found = None
    directive: dict[str, Any] = dict(found) if isinstance(found, dict) else {}
    directive["action"] = "hold" if directive.get("action") == "hold" else "proceed"
    for key, kind, default in (
        ("seq", int, 0),
        ("run", int, 0),
        ("reason", str, None),
        ("conditions", dict, dict[str, object]()),
        ("review", dict, None),
        ("last_move", dict, None),
    ):
        if not isinstance(directive.get(key), kind):
            directive[key] = default
    return directive


def stated_time(now: str | None) -> str | float:
    """A line's `at`: the clock's time, unless `--now` replaces it."""
    if now is None:
        return round(time.time(), 6)
    from datetime import datetime

    try:
        return datetime.fromisoformat(now.strip()).isoformat()
    except ValueError:
        raise UsageError(f"--now is {now[:40]!r}; give an ISO 8601 time, like 2026-03-01T12:00:00Z") from None
