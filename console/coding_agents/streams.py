"""A supervised agent's log, when that is Claude Code's `stream-json` or the output of `codex exec --json`."""

import json
from contextlib import suppress
from datetime import datetime
from typing import Any

from console.coding_agents.claude import stream as claude_stream
from console.coding_agents.codex import stream as codex_stream
from store.mailbox.lines import parse_fields
from store.records.reports import Report
from store.text import clean, one_line

_MOST_PENDING = 64
_MOST_SHOWN = 40
_LONGEST_EVIDENCE = 1000


def read_stream_line(line: str, at: datetime, pending: dict[str, Any]) -> tuple[Report, ...]:
    """The reports in a log's line. `pending` is that log's scratch space: small, and only what JSON holds."""
    event = _event(line)
    if event is None:
        return ()
    dialect = claude_stream if claude_stream.owns(event) else codex_stream
    reports: list[Report] = []
    with suppress(RecursionError):
        for fields in dialect.signals(event, pending):
            with suppress(ValueError):
                reports.append(parse_fields(fields, at, at))
    if spending := dialect.spending(event, pending, at):
        reports.insert(0, spending)
    for key in [key for key in pending if key.startswith("call ")][:-_MOST_PENDING]:
        del pending[key]
    return tuple(reports)


def readable(line: str, whole: bool = False) -> list[str]:
    """An event as clean lines for people, or none if it is noise. Any other line is returned as it is."""
    event = _event(line)
    if event is None:
        return [line]
    dialect = claude_stream if claude_stream.owns(event) else codex_stream
    text = clean("\n".join(dialect.render(event)))
    lines = text.splitlines()
    if whole or len(lines) <= _MOST_SHOWN:
        return lines
    half = _MOST_SHOWN // 2
    return [*lines[:half], f"  … {len(lines) - _MOST_SHOWN} more lines", *lines[-half:]]


def readable_evidence(evidence: str, log: str) -> str:
    """The words of the log's event that a diagnosis quotes, whole or in part. Other evidence is kept."""
    quoted = evidence.strip("…")
    line = next((line for line in reversed(log.split("\n")) if quoted in line and _event(line)), evidence)
    shown = " ".join(readable(line))
    return one_line(shown, _LONGEST_EVIDENCE) if shown and shown != evidence else evidence


def _event(line: str) -> dict[str, Any] | None:
    if not line.startswith("{") or '"type"' not in line:
        return None
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    known = isinstance(event.get("type"), str) and (claude_stream.owns(event) or codex_stream.owns(event))
    return event if known else None
