"""The rows of a Codex rollout. The format is internal, so no field is taken for granted."""

import json
import re
import shlex
from dataclasses import replace
from typing import Any

from console.coding_agents.program import Said, SaidKind
from console.coding_agents.signals import labels_of, object_at, text_at, text_in
from console.coding_agents.transcript_file import time_at
from store.mailbox.tool_calls import is_polling, summarize
from store.records.sessions import RequestKind

_BOOKKEEPING = ("session_meta", "world_state")
_QUIET_ITEMS = ("reasoning", "ghost_snapshot", "compaction", "tool_search_call", "tool_search_output")
_QUIET_EVENTS = (
    *("task_started", "token_count", "thread_", "item_", "agent_", "context_compacted"),
    *("exec_command_", "patch_apply_", "mcp_tool_call_", "web_search_", "collab_"),
)
_SHELLS = ("exec_command", "shell", "shell_command")
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original token|Total output).*\n)+Output:\n?"
)
_EXIT_CODE = re.compile(r"(?:exited with code|Exit code:) (-?\d{1,10})")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.*)")


def read_row(row: dict[str, Any]) -> list[Said] | None:
    kind, payload = text_at(row, "type"), object_at(row, "payload")
    if kind == "response_item":
        steps = _from_item(payload)
    elif kind == "event_msg":
        steps = _from_event(payload)
    elif kind in ("turn_context", "token_usage_record"):
        steps = [Said(SaidKind.NOTE, None, model=text_at(payload, "model") or None)]
    elif kind == "compacted":
        steps = [Said(SaidKind.NOTE, None, "the conversation was compacted")]
    else:
        return [] if kind in _BOOKKEEPING else None
    return steps and [replace(step, at=time_at(row, "timestamp")) for step in steps]


def describe_call(tool: str, given: dict[str, Any], call_id: str | None = None) -> Said:
    call = Said(
        SaidKind.CALL, None, call_id=call_id, summary=summarize(tool, given), polling=is_polling(tool, given)
    )
    if tool in _SHELLS:
        words = given.get("cmd") or given.get("command")
        command = shlex.join(map(str, words)) if isinstance(words, list) else str(words or "")
        notes = [f"# in {folder}"] if (folder := text_at(given, "workdir")) else []
        if given.get("sandbox_permissions") == "require_escalated":
            notes.append("# outside the sandbox")
            call = replace(call, must_ask=True)
        return replace(call, text="\n".join((*notes, command)), summary=summarize("Bash", command))
    if tool == "apply_patch":
        patch = text_at(given, "input")
        return replace(call, text=patch, summary=summarize(tool, _PATCHED_FILE.findall(patch)))
    questions = given.get("questions")
    if tool == "request_user_input" and isinstance(questions, list) and questions:
        text = "\n".join(text_at(question, "question") for question in questions)
        call = replace(
            call, text=text, asks=RequestKind.QUESTION, must_ask=True, summary=summarize(tool, text)
        )
        return replace(call, options=labels_of(questions[0])) if len(questions) == 1 else call
    return replace(call, text=f"{tool} {json.dumps(given, ensure_ascii=False)}")


def _from_item(item: dict[str, Any]) -> list[Said] | None:
    tool, call_id = text_at(item, "name"), text_at(item, "call_id")
    match text_at(item, "type"):
        case "message":
            # The user's role also carries what Codex adds by itself, so prompts are taken from events.
            text = text_in(item.get("content")).strip()
            if item.get("role") == "user" and text.startswith("<subagent_notification>"):
                return [Said(SaidKind.NOTE, None, f"a subagent reports: {' '.join(text.splitlines()[1:-1])}")]
            return [Said(SaidKind.REPLY, None, text)] if text and item.get("role") == "assistant" else []
        case "function_call":
            if (namespace := text_at(item, "namespace")).startswith("mcp__"):
                tool = f"{namespace}__{tool}"
            return [describe_call(tool, _arguments(text_at(item, "arguments")), call_id)]
        case "custom_tool_call":
            return [describe_call(tool, {"input": text_at(item, "input")}, call_id)]
        case "function_call_output" | "custom_tool_call_output":
            return [_result(text_in(item.get("output")), call_id)]
        case "web_search_call":
            return [Said(SaidKind.NOTE, None, f"searched the web: {text_at(item.get('action'), 'query')}")]
        case kind:
            return [] if kind in _QUIET_ITEMS else None


def _from_event(event: dict[str, Any]) -> list[Said] | None:
    item = object_at(event, "item")
    match text_at(event, "type"):
        case "item_completed" if item.get("type") == "UserMessage":
            return [Said(SaidKind.PROMPT, None, text_in(item.get("content")))]
        case "user_message":
            return [Said(SaidKind.PROMPT, None, text_at(event, "message"))]
        case "task_complete" if event.get("error"):
            return [Said(SaidKind.ERROR, None, text_at(event["error"], "message") or "the turn failed")]
        case "task_complete":
            return [Said(SaidKind.TURN_OVER, None)]
        case "turn_aborted":
            return [Said(SaidKind.INTERRUPTED, None)]
        case kind:
            return [] if kind.startswith(_QUIET_EVENTS) else None


def _result(output: str, call_id: str) -> Said:
    """A command's output follows a header, of which only the exit code matters to a reader."""
    header = _HEADER.match(output)
    if header is None:
        return Said(SaidKind.RESULT, None, output, call_id)
    text, code = output[header.end() :], _EXIT_CODE.search(header[0])
    if code and int(code[1]):
        return Said(SaidKind.RESULT, None, f"Exit code {code[1]}\n{text}", call_id, failed=True)
    return Said(SaidKind.RESULT, None, text, call_id)


def _arguments(text: str) -> dict[str, Any]:
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    return given if isinstance(given, dict) else {"command": text}
