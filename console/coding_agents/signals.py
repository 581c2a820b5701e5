"""What hooks and output streams have in common, as mailbox lines. Light to import."""

from store.mailbox.tool_calls import digest, is_blank, is_polling, outcome_of, summarize
from store.text import one_line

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


def text_in(content: object) -> str:
    """A message's or a result's content, which is a text or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(filter(None, (text_at(block, "text") for block in content)))
    return content if isinstance(content, str) else ""


def labels_of(question: object) -> tuple[str, ...]:
    options = question.get("options") if isinstance(question, dict) else None
    return tuple(text_at(option, "label") for option in options) if isinstance(options, list) else ()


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
    output = _output_of(result)
    blank = is_blank(text_at(started, "tool"), str(result or "") if output is None else output, failed)
    outcome = outcome_of(output or "")
    return {**started, "result": digest(result), "failed": failed, "outcome": outcome, "blank": blank}


def _output_of(result: object) -> str | None:
    """The first text in a result: a text itself, a command's streams, or a list of these.

    None if the result has some other shape, and so is not known to be empty.
    """
    parts = result if isinstance(result, list) else [result]
    texts = []
    for part in parts[:4]:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict):
            texts += [text_at(part, key) for key in _OUTPUT_KEYS if key in part]
    return next(filter(None, texts), "") if texts else None


def model_call(program: str, session: str, message_id: str, model: str, usage: dict[str, int]) -> Line:
    call: Line = {"message_id": message_id, "model": model[:100].partition("[")[0], "usage": usage}
    return {"type": "progress", "program": program, "session": session[:100], **call}


def count_at(usage: object, key: str) -> int:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if type(value) is int and 0 <= value < 10**11 else 0


def amount_at(fields: object, key: str) -> float | None:
    value = fields.get(key) if isinstance(fields, dict) else None
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e9 else None
