"""Codex's counts of tokens, as mailbox lines. Light to import."""

from console.coding_agents.signals import Line, count_at


def codex_usage(usage: object) -> dict[str, int]:
    """Codex counts what the cache read and wrote as input too."""
    read, written = count_at(usage, "cached_input_tokens"), count_at(usage, "cache_write_input_tokens")
    return {
        "input_tokens": max(0, count_at(usage, "input_tokens") - read - written),
        "output_tokens": count_at(usage, "output_tokens"),
        "cache_read_tokens": read,
        "cache_write_tokens": written,
    }


def codex_tokens(usage: object, thread: str) -> Line | None:
    """A thread's tokens. Codex gives a running total, so the thread stands in for the message."""
    tokens = count_at(usage, "input_tokens") - count_at(usage, "cached_input_tokens")
    tokens = max(tokens, 0) + count_at(usage, "output_tokens")
    return {"type": "progress", "tokens": tokens, "message_id": thread[:100] or None} if tokens else None
