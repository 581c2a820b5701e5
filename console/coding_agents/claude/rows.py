"""The rows of a Claude Code transcript. The format is internal, so no field is taken for granted."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import unified_diff
from typing import Any

from console.coding_agents.program import Said, SaidKind
from console.coding_agents.signals import labels_of, object_at, text_at, text_in
from console.coding_agents.transcript_file import time_at
from store.mailbox.tool_calls import is_polling, summarize
from store.records.sessions import RequestKind

_BOOKKEEPING = (
    *("api-request", "attachment", "file-history", "last-prompt", "mode", "permission-mode", "tools-used"),
    *("call-started", "declined-call", "queue-operation", "summary", "progress"),
)
_INTERRUPTION = "[Request interrupted by user"
_PASTE_MARKS = re.compile(r'<pasted_content id="\w{1,20}">\n|\n</pasted_content id="\w{1,20}">')
_NOT_TYPED = ("<task-notification>", "<local-command-", "<command-name>", "<system-reminder>", "<bash-std")


def read_row(row: dict[str, Any]) -> list[Said] | None:
    kind, message = text_at(row, "type"), object_at(row, "message")
    content = message.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if kind == "user" and isinstance(blocks, list):
        steps = list(_from_user(row, blocks))
    elif kind == "assistant" and isinstance(blocks, list):
        steps = list(_from_model(row, blocks, text_at(message, "model") or None))
    elif kind == "system":
        steps = _from_system(row)
    elif kind == "queue-operation" and row.get("operation") == "enqueue":
        steps = [Said(SaidKind.QUEUED, None, text_at(row, "content"))]
    elif text_at(attachment := object_at(row, "attachment"), "type") == "queued_command":
        steps = list(_from_user(attachment, [{"text": text_in(attachment.get("prompt"))}]))
    elif kind == "cost-state":
        steps = [Said(SaidKind.SESSION_OVER, None)]
    else:
        return [] if kind.startswith(_BOOKKEEPING) else None
    at, branch = time_at(row, "timestamp"), text_at(row, "gitBranch") or None
    if branch == "HEAD":  # its word for no branch, outside a repository too
        branch = None
    return [replace(step, at=at, branch=branch) for step in steps]


def describe_call(tool: str, given: dict[str, Any], call_id: str | None = None) -> Said:
    """A call, as a transcript or a hook gives it."""
    call = Said(
        SaidKind.CALL, None, call_id=call_id, summary=summarize(tool, given), polling=is_polling(tool, given)
    )
    questions = given.get("questions")
    if tool == "AskUserQuestion" and isinstance(questions, list) and questions:
        return _describe_questions(call, tool, questions)
    if tool == "Bash":
        unconfined = "# outside the sandbox\n" if given.get("dangerouslyDisableSandbox") else ""
        return replace(call, text=unconfined + text_at(given, "command"))
    if tool in ("Write", "Edit"):
        old, new = text_at(given, "old_string"), text_at(given, "new_string") or text_at(given, "content")
        changes = list(unified_diff(_lines(old), _lines(new), lineterm=""))[3:]
        everywhere = " (every occurrence)" if given.get("replace_all") else ""
        return replace(call, text="\n".join((f"{tool} {text_at(given, 'file_path')}{everywhere}", *changes)))
    if tool == "ExitPlanMode" and (plan := text_at(given, "plan")):
        return replace(call, text=f"Carry out this plan:\n{plan}")
    return replace(call, text=f"{tool} {json.dumps(given, ensure_ascii=False)}")


def _describe_questions(call: Said, tool: str, questions: list[Any]) -> Said:
    """One question has its options apart, to be picked by a key. Several have them in their text."""
    texts, options = [text_at(each, "question") for each in questions], [labels_of(q) for q in questions]
    call = replace(call, asks=RequestKind.QUESTION, summary=summarize(tool, "\n".join(texts)))
    if len(questions) == 1:
        return replace(call, text=texts[0], options=options[0])
    lines = []
    for text, labels in zip(texts, options, strict=True):
        lines += [text, *(f"  {number}. {label}" for number, label in enumerate(labels, 1))]
    return replace(call, text="\n".join(lines))


def _lines(text: str) -> list[str]:
    """Only a newline ends one. Any other separator stays in it, to be shown."""
    return text.removesuffix("\n").split("\n") if text else []


def _from_user(row: dict[str, Any], blocks: list[Any]) -> Iterator[Said]:
    for block in blocks:
        text = text_at(block, "text")
        if text_at(block, "type") == "tool_result":
            result = text_in(block.get("content"))
            call_id, failed = text_at(block, "tool_use_id"), bool(block.get("is_error"))
            yield Said(SaidKind.RESULT, None, result, call_id, failed=failed)
        elif text.startswith(_INTERRUPTION):
            yield Said(SaidKind.INTERRUPTED, None)
        elif row.get("isCompactSummary"):
            yield Said(SaidKind.NOTE, None, "the conversation was compacted")
        elif "<summary>" in text and text.startswith("<task-notification>"):
            yield Said(SaidKind.NOTE, None, text.partition("<summary>")[2].partition("</summary>")[0])
        elif text and not row.get("isMeta") and not text.startswith(_NOT_TYPED):
            is_typed = text_at(object_at(row, "origin"), "kind") in ("", "human")
            yield Said(SaidKind.PROMPT if is_typed else SaidKind.NOTE, None, _PASTE_MARKS.sub("", text))


def _from_model(row: dict[str, Any], blocks: list[Any], model: str | None) -> Iterator[Said]:
    if row.get("isApiErrorMessage"):
        yield Said(SaidKind.ERROR, None, text_in(blocks))
        return
    model = None if model == "<synthetic>" else model
    for block in blocks:
        if text_at(block, "type") == "tool_use":
            call = describe_call(text_at(block, "name"), object_at(block, "input"), text_at(block, "id"))
            yield replace(call, model=model)
        elif text := text_at(block, "text").strip():
            yield Said(SaidKind.REPLY, None, text, model=model)


def _from_system(row: dict[str, Any]) -> list[Said]:
    match text_at(row, "subtype"):
        case "turn_duration":
            return [Said(SaidKind.TURN_OVER, None)]
        case "api_error":
            status = object_at(row, "error").get("status") or "no answer"
            tries = f"{row.get('retryAttempt')} of {row.get('maxRetries')}"
            return [Said(SaidKind.NOTE, None, f"the model's service failed ({status}); retry {tries}")]
    return []
