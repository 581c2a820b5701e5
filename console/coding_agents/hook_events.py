"""A hook event of Claude Code or Codex, as mailbox lines. The two use the same names. Light to import."""

from console.coding_agents.signals import Line, finished_call, started_call, text_at
from store.mailbox.tool_calls import summarize
from store.text import head, one_line

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Notification",
    "PreCompact",
    "Stop",
    "StopFailure",
    "SessionEnd",
)
ANSWERED = "PermissionAnswered"
"""An event of our own: no hook fires when a prompt is answered."""
_NOTIFICATIONS: dict[str, Line] = {
    "permission_prompt": {"state": "waiting", "permission": True},
    "elicitation_dialog": {"state": "waiting"},
    "idle_prompt": {"state": "idle", "doing": ""},
}


def session_agent(name: str, session: str) -> str:
    """The id of an agent that was given none. Codex's session ids begin with the time, so the end is used."""
    return f"{name}-{''.join(filter(str.isalnum, session[-40:]))[-6:]}"


def session_name(program: str, project: str) -> str:
    """How the ids of a project's sessions begin, whether they are found or hooked."""
    words = "".join(char if char.isalnum() else " " for char in project.lower()).split()
    return "-".join([program, *words])[:28].rstrip("-")


def hook_lines(event: dict[str, object], *, outlives_session: bool) -> list[Line]:
    """The event's lines. An agent with an id of its own `outlives_session`: `/clear` does not end it."""
    name = event["hook_event_name"]
    tool, tool_input = text_at(event, "tool_name"), event.get("tool_input")
    lines: list[Line] = []
    progress: Line | None = {"state": "working", "doing": ""}
    match name:
        case "PreCompact":
            progress = {}
        case "SessionStart":
            progress = {} if event.get("source") == "compact" else {"state": "idle", "doing": ""}
        case "PreToolUse" | "PermissionAnswered":
            progress = {"state": "working", "doing": summarize(tool, tool_input)}
        case "PermissionRequest":
            progress = {"state": "waiting", "permission": True, "doing": summarize(tool, tool_input)}
        case "PostToolUseFailure" if event.get("is_interrupt"):
            progress = {"state": "idle", "doing": ""}
        case "PostToolUse" | "PostToolUseFailure":
            failed = name == "PostToolUseFailure"
            call = started_call(tool, tool_input, text_at(event, "agent_id"))
            lines.append(finished_call(call, event.get("error" if failed else "tool_response"), failed))
        case "Notification":
            progress = _NOTIFICATIONS.get(text_at(event, "notification_type"))
        case "Stop":
            progress = {"state": "idle", "doing": ""}
        case "StopFailure":
            said = text_at(event, "last_assistant_message") or text_at(event, "error_details")
            error = one_line(head(said, 4000) or f"API Error: {text_at(event, 'error')[:100]}", 500)
            progress = {"state": "idle", "doing": "", "error": error}
        case "SessionEnd":
            goes_on = outlives_session and event.get("reason") in ("clear", "resume")
            progress = {"state": "idle", "doing": "", "finished": not goes_on}
    if progress is not None:
        lines.append({"type": "progress", **progress, "session": text_at(event, "session_id")[:100]})
    return lines
