"""Tokens and cost from the transcript that a hook event names. Hook events carry neither.

Both programs call the format internal, so whatever is not recognised is skipped. Light to import.
"""

import json
import os

from console.coding_agents.signals import (
    Line,
    claude_tokens,
    codex_tokens,
    codex_usage,
    model_call,
    object_at,
    text_at,
)

_MOST_BYTES = 2 * 1024 * 1024
_MARKS = (b'"output_tokens"', b'"totalCostUSD"')


def read_usage(path: str, offset: int, session: str) -> tuple[list[Line], int]:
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
        if any(mark in text for mark in _MARKS) and (line := _usage(text, session)):
            latest[line.get("message_id")] = line
    return list(latest.values()), offset + whole


def _usage(text: bytes, session: str) -> Line | None:
    try:
        entry = json.loads(text)
    except (ValueError, RecursionError):
        return None
    match entry:
        case {"type": "assistant", "message": message}:
            return claude_tokens(message, session)
        case {"type": "cost-state", "totalCostUSD": float(cost)} if 0 <= cost < 1e9:
            return {"type": "progress", "cost": cost, "program": "claude", "session": session}
        case {"type": "token_usage_record", "payload": {"response_id": str(call_id)} as call}:
            usage = codex_usage(call.get("usage"))  # its `tokens` come with the running total
            return {**model_call("codex", session, call_id[:100], text_at(call, "model"), usage), "tokens": 0}
        case {"payload": {"type": "token_count", "info": info}}:
            return codex_tokens(object_at(info, "total_token_usage"), session)
    return None
