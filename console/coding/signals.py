"""What hooks and output streams have in common, as mailbox lines. Light to import."""

import re

from store.mailbox.tool_calls import digest, is_polling, summarize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Line = dict[str, object]


def object_at(fields: object, key: str) -> "dict[str, Any]":
    value = fields.get(key) if isinstance(fields, dict) else None
    return value if isinstance(value, dict) else {}


def text_at(fields: object, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""


def started_call(tool: str, tool_input: object) -> Line:
    return {
        "type": "tool_call",
        "tool": tool[:80] or "tool",
        "input": digest(tool_input),
        "summary": summarize(tool, tool_input),
        "polling": is_polling(tool, tool_input),
    }


def finished_call(started: Line, result: object, failed: bool) -> Line:
    if isinstance(result, str) and result.startswith(("Chunk ID:", "Wall time:", "Exit code:")):
        # Codex heads a command's output with a random id and its timing.
        result = re.sub(r"(?m)^(?:Chunk ID|Wall time): .{0,40}\n", "", result[:200]) + result[200:]
    return {**started, "result": digest(result), "failed": failed}


def claude_tokens(message: object) -> Line | None:
    """Cache reads are left out: they count the whole context again on every request."""
    usage = object_at(message, "usage")
    tokens = sum(
        _count(usage, key) for key in ("input_tokens", "cache_creation_input_tokens", "output_tokens")
    )
    message_id = text_at(message, "id")[:100]
    return {"type": "progress", "tokens": tokens, "message_id": message_id} if tokens and message_id else None


def codex_tokens(usage: object, thread: str) -> Line | None:
    """Codex gives a running total for its thread, so the thread stands in for the message."""
    tokens = _count(usage, "input_tokens") - _count(usage, "cached_input_tokens")
    tokens = max(tokens, 0) + _count(usage, "output_tokens")
    return {"type": "progress", "tokens": tokens, "message_id": thread[:100] or None} if tokens else None


def _count(usage: object, key: str) -> int:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if type(value) is int and 0 <= value < 10**11 else 0
