"""What is kept of a tool call: digests, a summary, and whether it waits on purpose. Light to import."""

import json
import re

from store.text import head, one_line

# Models reword these on each try, and programs stamp them on each result.
_INCIDENTAL = frozenset(
    {"description", "justification", "timeout", "timeout_ms", "duration_ms", "durationMs"}
)
_SUBJECTS = ("command", "cmd", "file_path", "notebook_path", "pattern", "path", "url", "query", "description")
_WAITING_TOOLS = frozenset(
    {"bashoutput", "taskoutput", "monitor", "sleep", "wait", "wait_agent", "schedulewakeup"}
)
_WAITING_COMMAND = (
    r"(?:^|[;&|(\n]|\bdo |sh -l?c ['\"]?)[ \t]{0,8}(?:sleep [0-9$]|wait\b|watch |pgrep |ps\b|jobs\b|tail "
    r"|squeue\b|qstat\b|gh (?:run (?:view|watch|list)|pr checks)|glab ci (?:status|view)"
    r"|docker (?:compose )?(?:ps|logs|wait)"
    r"|kubectl (?:get|wait|logs|rollout status)|systemctl (?:status|is-active)|agent-console checkin)"
)
_SCANNED = 2000
# Each of these answers a success in the same words, whatever it was given.
_ACKNOWLEDGING_TOOLS = frozenset(
    {"Edit", "MultiEdit", "Write", "NotebookEdit", "TodoWrite", "apply_patch", "update_plan"}
)
_NO_OUTPUT = r"(?:Exit code -?\d+|\(\w+ completed with no output\)|No (?:matches|files) found)?"


def digest(value: object) -> str:
    from hashlib import sha256

    if isinstance(value, dict):
        value = {key: item for key, item in value.items() if key not in _INCIDENTAL} or value
    text = value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def _subject_of(tool_input: object) -> str:
    """The command, path or query that a call is about. Not masked."""
    if isinstance(tool_input, dict):
        tool_input = next((tool_input[key] for key in _SUBJECTS if tool_input.get(key)), "")
    if isinstance(tool_input, list):
        return " ".join(word for word in tool_input if isinstance(word, str))
    return tool_input if isinstance(tool_input, str) else ""


def summarize(tool: str, tool_input: object) -> str:
    return one_line(f"{tool[:80]} {head(_subject_of(tool_input), _SCANNED)}", 120)


def is_blank(tool: str, output: str, failed: bool) -> bool:
    """Whether a result says nothing: it is empty, a program's words for that, or an edit's receipt."""
    if tool in _ACKNOWLEDGING_TOOLS and not failed:
        return True
    return re.fullmatch(_NO_OUTPUT, output[:_SCANNED].strip()) is not None


def outcome_of(output: str) -> str:
    return one_line(head(output, _SCANNED), 120)


def is_polling(tool: str, tool_input: object) -> bool:
    name = tool.lower()
    if name in _WAITING_TOOLS:
        return True
    if isinstance(tool_input, dict):
        if name == "write_stdin":
            return not tool_input.get("chars")
        tool_input = tool_input.get("command") or tool_input.get("cmd")
    command = _subject_of(tool_input)[:_SCANNED].strip()
    # `make | tail` only trims output; `tail build.log` looks at something that is still running.
    return re.search(_WAITING_COMMAND, re.sub(r"\|[ \t]{0,8}tail ", "", command)) is not None
