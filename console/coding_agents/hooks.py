"""One hook event: record it, and answer if the directive calls for that. Light to import."""

import os
import sys

from console.coding_agents.hook_events import hook_lines
from console.coding_agents.hook_memory import HookMemory, recall
from console.coding_agents.registry import hook_dialect_of
from console.coding_agents.signals import Line, is_our_tool, text_at
from console.coding_agents.transcripts import read_usage
from store.files import layout
from store.mailbox.identity import assigned_agent
from store.mailbox.outgoing import append_line, read_directive

_TAKE_CONTEXT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure")


def launcher(root: str) -> list[str]:
    """Our own command. `-I` keeps a project's `console` or `store` package from shadowing ours."""
    return [sys.executable, "-I", "-m", "console", "-C", root]


def handle(
    event: dict[str, object], agent_id: str, folder: str, workspace: str | None, at: str | float
) -> dict[str, object] | None:
    """The hook's output, if any. A mailbox that cannot be written still holds its agent."""
    name = event["hook_event_name"]
    directive = read_directive(folder)
    held = directive["action"] == "hold" and not _is_released(event, directive, folder)
    lines = hook_lines(event, outlives_session=assigned_agent() is not None)
    answer: dict[str, object] = {}
    if held and name == "PreToolUse" and (reason := _denial(event, agent_id, directive, workspace)):
        answer = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        lines = [{"type": "progress", "doing": "", "session": text_at(event, "session_id")[:100]}]
    try:
        with HookMemory(folder) as notes:
            if is_our_tool(text_at(event, "tool_name")):
                notes["call"] = text_at(event, "tool_use_id")[:100]
            # A subagent's context ends with it, so conditions wait for the main conversation.
            can_hear = name in _TAKE_CONTEXT and not held and not event.get("agent_id")
            if can_hear and (context := _new_conditions(event, directive, notes)):
                answer = {"additionalContext": context}
            lines = _usage(event, notes) + lines
    except (OSError, ValueError):
        pass
    try:
        for line in lines:
            append_line(folder, {**line, "at": at})
    except OSError:
        pass
    return {"hookSpecificOutput": {"hookEventName": name, **answer}} if answer else None


def _is_released(event: dict[str, object], directive: dict[str, object], folder: str) -> bool:
    """Whether a person's prompt has ended this hold, before the monitor has read that prompt."""
    from store.records.vocabulary import HOLDS_ENDED_BY_A_PROMPT

    if directive["reason"] not in HOLDS_ENDED_BY_A_PROMPT:
        return False
    session, hold = text_at(event, "session_id")[:100], directive.get("held_since")
    if event["hook_event_name"] == "UserPromptSubmit" and hook_dialect_of(event).is_typed(event):
        try:
            with HookMemory(folder) as notes:
                notes["released"] = [session, hold]
        except (OSError, ValueError):
            pass
    return hold is not None and recall(folder).get("released") == [session, hold]


def _denial(
    event: dict[str, object], agent_id: str, directive: dict[str, object], workspace: str | None
) -> str | None:
    import shlex

    from console.coding_agents.briefing import denial
    from console.coding_agents.held import is_allowed_while_held

    command = launcher(layout.find_workspace(workspace))
    if is_allowed_while_held(text_at(event, "tool_name"), event.get("tool_input"), agent_id, command):
        return None
    return denial(agent_id, directive, shlex.join(command))


def _new_conditions(
    event: dict[str, object], directive: dict[str, object], notes: dict[str, object]
) -> str | None:
    """The conditions in words, unless this conversation has had them. A restarted agent has forgotten."""
    if not directive["conditions"]:
        return None
    from console.coding_agents.briefing import handover
    from store.mailbox.tool_calls import digest

    mark = digest([directive["run"], directive["conditions"], text_at(event, "session_id")])
    if notes.get("handed") == mark:
        return None
    notes["handed"] = mark
    return handover(directive)


def _usage(event: dict[str, object], notes: dict[str, object]) -> list[Line]:
    path, session = text_at(event, "transcript_path"), text_at(event, "session_id")[:100]
    if not path or len(path) > 2000 or event.get("agent_id"):
        return []
    offset = notes.get("offset")
    if notes.get("transcript") != path or not isinstance(offset, int):
        # What a resumed or forked conversation brings along was spent before.
        inherited = event["hook_event_name"] == "SessionStart" and os.path.isfile(path)
        offset = os.path.getsize(path) if inherited else 0
    lines, offset = read_usage(hook_dialect_of(event), path, offset, session)
    notes.update(transcript=path, offset=offset)
    return lines
