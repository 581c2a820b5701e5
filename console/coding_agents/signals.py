"""What hooks and output streams have in common, as mailbox lines. Light to import."""

from store.mailbox.tool_calls import digest, is_polling, summarize
from store.text import head, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Line = dict[str, object]
_OUTPUT_KEYS = ("stdout", "stderr", "text", "message")


def object_at(fields: object, key: str) -> "dict[str, Any]":
    value = fields.get(key) if isinstance(fields, dict) else None
    return value if isinstance(value, dict) else {}


def text_at(fields: object, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""


def is_our_tool(tool: str) -> bool:
    """Whether it is one of our MCP tools. Codex spells the server's name with an underscore."""
    return tool.startswith(("mcp__agent-console__", "mcp__agent_console__"))


def started_call(tool: str, tool_input: object, subagent: str = "") -> Line:
    """A call's line, without its result. Subagents' digests differ: reading the same file is no loop."""
    return {
        "type": "tool_call",
        "tool": one_line(tool[:200], 80) or "tool",
        "input": digest(tool_input) + subagent[:100],
        "summary": summarize(tool, tool_input),
        "polling": is_our_tool(tool) or is_polling(tool, tool_input),
    }


def finished_call(started: Line, result: object, failed: bool) -> Line:
    outcome = one_line(head(_output_of(result), 2000), 120)
    return {**started, "result": digest(result), "failed": failed, "outcome": outcome}


def _output_of(result: object) -> str:
    """The first text in a result: a text itself, a command's streams, or a list of these."""
    parts = result if isinstance(result, list) else [result]
    for part in parts[:4]:
        texts = [part] if isinstance(part, str) else [text_at(part, key) for key in _OUTPUT_KEYS]
        if text := next(filter(None, texts), ""):
            return text
    return ""


def claude_tokens(message: object) -> Line | None:
    """A message's tokens, without cache reads, which count the whole context again on every request."""
    usage = object_at(message, "usage")
    tokens = sum(
        count_at(usage, key) for key in ("input_tokens", "cache_creation_input_tokens", "output_tokens")
    )
    message_id = text_at(message, "id")[:100]
    return {"type": "progress", "tokens": tokens, "message_id": message_id} if tokens and message_id else None


def codex_tokens(usage: object, thread: str) -> Line | None:
    """A thread's tokens. Codex gives a running total, so the thread stands in for the message."""
    tokens = count_at(usage, "input_tokens") - count_at(usage, "cached_input_tokens")
    tokens = max(tokens, 0) + count_at(usage, "output_tokens")
    return {"type": "progress", "tokens": tokens, "message_id": thread[:100] or None} if tokens else None


def count_at(usage: object, key: str) -> int:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if type(value) is int and 0 <= value < 10**11 else 0
