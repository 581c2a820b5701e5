"""Claude Code's counts of tokens, as mailbox lines. Light to import."""

from console.coding_agents.signals import Line, count_at, model_call, object_at, text_at


def claude_usage(message: object) -> dict[str, int]:
    usage = object_at(message, "usage")
    return {
        "input_tokens": count_at(usage, "input_tokens"),
        "output_tokens": count_at(usage, "output_tokens"),
        "cache_read_tokens": count_at(usage, "cache_read_input_tokens"),
        "cache_write_tokens": count_at(usage, "cache_creation_input_tokens"),
        "cache_write_1h_tokens": count_at(usage.get("cache_creation"), "ephemeral_1h_input_tokens"),
    }


def claude_tokens(message: object, session: str) -> Line | None:
    usage, message_id = claude_usage(message), text_at(message, "id")[:100]
    if not (message_id and any(usage.values())):
        return None
    return model_call("claude", session, message_id, text_at(message, "model"), usage)
