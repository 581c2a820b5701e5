"""The events of `codex exec --json`."""

import re
from collections.abc import Iterator
from datetime import datetime
from textwrap import indent
from typing import Any

from console.coding_agents.codex.tokens import codex_tokens
from console.coding_agents.codex.usage import stream_entries
from console.coding_agents.signals import Line, finished_call, object_at, started_call, text_at
from store.mailbox.tool_calls import summarize
from store.records.reports import Progress
from store.text import one_line

THREAD = "codex thread"
_TYPES = frozenset(
    {"thread.started", "turn.started", "turn.completed", "turn.failed"}
    | {"item.started", "item.updated", "item.completed"}
)


def owns(event: dict[str, Any]) -> bool:
    return event["type"] in _TYPES or (event["type"] == "error" and event.keys() == {"type", "message"})


def signals(event: dict[str, Any], pending: dict[str, Any]) -> Iterator[Line]:
    item = object_at(event, "item")
    match event["type"], _tool(item):
        case "thread.started", _:
            pending[THREAD] = text_at(event, "thread_id")[:100]
        case "turn.started", _:
            yield {"type": "progress", "state": "working", "doing": ""}
        case "turn.completed", _:
            if tokens := codex_tokens(event.get("usage"), pending.get(THREAD, "")):
                yield tokens
            yield {"type": "progress", "state": "idle", "doing": ""}
        case "turn.failed", _:
            yield {"type": "progress", "state": "idle", "doing": "", "error": _error(event)}
        case "error", _:
            yield {"type": "progress", "error": _error(event)}
        case "item.started", (tool, given):
            yield {"type": "progress", "state": "working", "doing": summarize(tool, given)}
        case "item.completed", (tool, given):
            result = [item.get(key) for key in ("aggregated_output", "exit_code", "result", "error")]
            if tool == "apply_patch":
                # The event names the files but not the edit, so no two can be called the same.
                result.append(item.get("id"))
            yield finished_call(started_call(tool, given), result, _failed(item))
            yield {"type": "progress", "state": "working", "doing": ""}


def spending(event: dict[str, Any], pending: dict[str, Any], at: datetime) -> Progress | None:
    """Its first event names the thread, whose rollout has each call as it is made."""
    entries = tuple(stream_entries(event, at))
    if not entries and event["type"] != "thread.started":
        return None
    return Progress(at, program="codex", session=one_line(pending.get(THREAD, "")) or None, entries=entries)


def render(event: dict[str, Any]) -> Iterator[str]:
    item = object_at(event, "item")
    match event["type"], _tool(item):
        case "thread.started", _:
            yield "Codex started"
        case "turn.completed", _:
            yield "Finished"
        case "turn.failed" | "error", _:
            yield f"ERROR: {_error(event)}"
        case "item.started", (tool, given):
            yield f"→ {summarize(tool, given)}"
        case "item.completed", (tool, given):
            output = text_at(item, "aggregated_output") or text_at(item.get("error"), "message")
            outcome = output.strip() or f"{summarize(tool, given)}: {text_at(item, 'status') or 'done'}"
            yield indent(outcome, "  ✗ " if _failed(item) else "  │ ")
        case "item.completed", _ if item.get("type") == "agent_message":
            yield indent(text_at(item, "text"), "> ")
        case "item.completed", _ if item.get("type") == "error":
            yield f"warning: {text_at(item, 'message')}"


def _tool(item: dict[str, Any]) -> tuple[str, object] | None:
    match item:
        case {"type": "command_execution"}:
            return "Bash", _unwrapped(text_at(item, "command"))
        case {"type": "mcp_tool_call"}:
            return f"mcp__{text_at(item, 'server')}__{text_at(item, 'tool')}", item.get("arguments")
        case {"type": "file_change", "changes": list(changes)}:
            return "apply_patch", {"path": [text_at(change, "path") for change in changes]}
        case {"type": "web_search"}:
            return "web_search", {"query": item.get("query")}
    return None


def _unwrapped(command: str) -> str:
    """The model's own command, without the shell that Codex puts around it."""
    wrapped = re.fullmatch(r"\S{0,80}sh -l?c (?:(['\"])(.*)\1|(\S+))", command, re.DOTALL)
    if not wrapped:
        return command
    return wrapped[2] or wrapped[3] or ""


def _failed(item: dict[str, Any]) -> bool:
    return item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))


def _error(event: dict[str, Any]) -> str:
    return text_at(event, "message") or text_at(event.get("error"), "message") or "the turn failed"
