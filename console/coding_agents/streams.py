"""A supervised agent's log, when that is Claude Code's `stream-json` or the output of `codex exec --json`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, Protocol

from console.coding_agents.registry import stream_dialects
from console.coding_agents.signals import Line
from store.mailbox.lines import parse_fields
from store.records.reports import Progress, Report
from store.text import clean, one_line

_MOST_PENDING = 64
_MOST_SHOWN = 40
_LONGEST_EVIDENCE = 1000


class StreamDialect(Protocol):
    """A program's `stream` module."""

    def owns(self, event: dict[str, Any]) -> bool: ...

    def signals(self, event: dict[str, Any], pending: dict[str, Any]) -> Iterator[Line]:
        """The event as mailbox lines."""

    def spending(self, event: dict[str, Any], pending: dict[str, Any], at: datetime) -> Progress | None: ...

    def render(self, event: dict[str, Any]) -> Iterator[str]:
        """The event for people, not yet cleaned."""


def read_stream_line(line: str, at: datetime, pending: dict[str, Any]) -> tuple[Report, ...]:
    """The reports in a log's line. `pending` is that log's scratch space: small, and only what JSON holds."""
    if (found := _event(line)) is None:
        return ()
    dialect, event = found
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
    if (found := _event(line)) is None:
        return [line]
    dialect, event = found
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


def _event(line: str) -> tuple[StreamDialect, dict[str, Any]] | None:
    if not line.startswith("{") or '"type"' not in line:
        return None
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(event.get("type"), str):
        return None
    return next(((dialect, event) for dialect in stream_dialects() if dialect.owns(event)), None)
