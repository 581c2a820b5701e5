"""Tokens and cost from the transcript that a hook event names. Hook events carry neither.

The programs call the format internal, so whatever is not recognised is skipped. Light to import.
"""

import json
import os

from console.coding_agents.hook_dialect import HookDialect
from console.coding_agents.signals import Line

_MOST_BYTES = 2 * 1024 * 1024
_MARKS = (b'"output_tokens"', b'"totalCostUSD"')


def read_usage(dialect: HookDialect, path: str, offset: int, session: str) -> tuple[list[Line], int]:
    """What was added to the transcript after `offset`, and the next offset."""
    if not os.path.isfile(path):
        return [], offset
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        offset = offset if offset <= os.fstat(descriptor).st_size else 0
        data = os.pread(descriptor, _MOST_BYTES, offset)
    finally:
        os.close(descriptor)
    whole = data.rfind(b"\n") + 1
    if not whole and len(data) == _MOST_BYTES:
        return [], offset + len(data)
    latest: dict[object, Line] = {}
    for text in data[:whole].splitlines():
        if any(mark in text for mark in _MARKS) and (line := dialect.spend_in(_row_in(text), session)):
            latest[line.get("message_id")] = line
    return list(latest.values()), offset + whole


def _row_in(text: bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
