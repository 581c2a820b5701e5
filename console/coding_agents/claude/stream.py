"""The events of `claude -p --output-format stream-json --verbose`."""

from collections.abc import Iterator
from datetime import datetime
from textwrap import indent
from typing import Any

from console.coding_agents.claude.tokens import claude_tokens
from console.coding_agents.claude.usage import stream_entries
from console.coding_agents.signals import (
    Line,
    count_at,
    finished_call,
    object_at,
    started_call,
    text_at,
)
from store.mailbox.tool_calls import summarize
from store.records.reports import Progress
from store.text import one_line

OUTPUT = "claude output"
_NO_OUTPUT = ("", 0, 0)
_TYPES = frozenset(
    {"system", "assistant", "user", "result", "rate_limit_event", "stream_event", "tool_progress"}
)


def owns(event: dict[str, Any]) -> bool:
    return event["type"] in _TYPES and "session_id" in event


def signals(event: dict[str, Any], pending: dict[str, Any]) -> Iterator[Line]:
    progress: Line = {"type": "progress", "session": text_at(event, "session_id")}
    if error := _error(event):
        resets_at = object_at(event, "rate_limit_info").get("resetsAt")
        yield {**progress, "error": error, "resets_at": resets_at if type(resets_at) is int else None}
    match event["type"]:
        case "system" if event.get("subtype") == "init":
            pending.pop(OUTPUT, None)
            yield {**progress, "state": "working", "doing": ""}
        case "assistant" if not error:
            if tokens := claude_tokens(event.get("message"), text_at(event, "session_id")):
                _note_output(object_at(event, "message"), pending)
                yield tokens
            for block in _blocks(event):
                if block.get("type") == "tool_use":
                    subagent = text_at(event, "parent_tool_use_id")
                    call = started_call(text_at(block, "name"), block.get("input"), subagent)
                    pending[f"call {text_at(block, 'id')[:100]}"] = call
                    yield {**progress, "state": "working", "doing": call["summary"]}
        case "user":
            for block in _blocks(event):
                if call := pending.pop(f"call {text_at(block, 'tool_use_id')[:100]}", {}):
                    yield finished_call(call, block.get("content"), block.get("is_error") is True)
                    yield {**progress, "state": "working", "doing": ""}
        case "result":
            # A message is printed before its output has been counted. Only the result has the full figure.
            _, counted, _ = pending.pop(OUTPUT, _NO_OUTPUT)
            if (rest := count_at(event.get("usage"), "output_tokens") - counted) > 0:
                yield {**progress, "tokens": rest, "message_id": text_at(event, "uuid")}
            yield {**progress, "state": "idle", "doing": ""}


def spending(event: dict[str, Any], pending: dict[str, Any], at: datetime) -> Progress | None:
    entries = tuple(stream_entries(event, at))
    session = one_line(text_at(event, "session_id")[:100])
    return Progress(at, program="claude", session=session, entries=entries) if entries else None


def render(event: dict[str, Any]) -> Iterator[str]:
    if error := _error(event):
        yield f"ERROR: {error}"
    elif event["type"] == "system" and event.get("subtype") == "init":
        yield f"Claude Code started, model {text_at(event, 'model') or 'unknown'}"
    elif event["type"] == "result":
        cost = event.get("total_cost_usd")
        yield f"Finished, ${cost:.4f}" if isinstance(cost, float) else "Finished"
    elif event["type"] in ("assistant", "user"):
        for block in _blocks(event):
            if block.get("type") == "tool_use":
                yield f"→ {summarize(text_at(block, 'name'), block.get('input'))}"
            elif block.get("type") == "tool_result":
                yield indent(_words(block.get("content")), "  ✗ " if block.get("is_error") else "  │ ")
            elif text := text_at(block, "text"):
                yield indent(text, "> ")


def _note_output(message: dict[str, Any], pending: dict[str, Any]) -> None:
    last_id, counted, last_output = pending.get(OUTPUT, _NO_OUTPUT)
    message_id = text_at(message, "id")[:100]
    output = count_at(message.get("usage"), "output_tokens")
    if message_id == last_id:  # each block of a message repeats its usage
        counted -= last_output
    pending[OUTPUT] = [message_id, counted + output, output]


def _error(event: dict[str, Any]) -> str | None:
    match event:
        case {"type": "system", "subtype": "api_retry"}:
            status = event.get("error_status")
            named = f"{status} " if isinstance(status, int) else ""
            return f"API Error: {named}{text_at(event, 'error')} (retrying)"
        case {"type": "assistant", "error": str(kind)}:
            return _words(_blocks(event)) or kind
        case {"type": "result", "is_error": True}:
            return text_at(event, "result") or _words(event.get("errors")) or text_at(event, "subtype")
        case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as limit}:
            return None if limit.get("isUsingOverage") else "You've hit your usage limit"
    return None


def _blocks(event: dict[str, Any]) -> list[dict[str, Any]]:
    content = object_at(event, "message").get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _words(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    return "\n".join(part if isinstance(part, str) else text_at(part, "text") for part in parts).strip()
