"""`hook`: what a coding agent runs on each event. It exits 0 whatever happens: 2 would block a tool call."""

import json
import os

from console.coding_agents import hook_routing as routing
from console.coding_agents.hook_events import ANSWERED, EVENTS, session_agent, session_name
from console.coding_agents.hooks import handle
from console.coding_agents.registry import hook_dialect_of
from console.coding_agents.signals import text_at
from store.files.layout import is_scratch
from store.mailbox.identity import assigned_agent, own_mailbox
from store.mailbox.outgoing import stated_time

FLAGS: tuple[tuple[str, str | None, str], ...] = (
    ("--name", "NAME", "how the id of an agent without AGENT_CONSOLE_AGENT begins"),
    ("--user", None, "report to the workspace that governs the session"),
    ("--approvals", None, "let an operator answer Codex's prompts"),
    ("--help", None, "show this help"),
)
_HELP = f"""\
usage: agent-console hook [--name NAME | --user] [--approvals]

Record a Claude Code or Codex hook event, read on stdin. `agent-console connect` sets this up.

options:
  --name NAME  {FLAGS[0][2]}
  --user       {FLAGS[1][2]}
  --approvals  {FLAGS[2][2]}"""
_LONGEST_EVENT = 128 * 1024 * 1024


def run(workspace: str | None, now: str | None, arguments: list[str]) -> int:
    if "--help" in arguments or "-h" in arguments or os.isatty(0):
        print(_HELP)
        return 0
    try:
        if answer := _answer(workspace, now, arguments):
            with open(1, "w", closefd=False) as output:
                output.write(json.dumps(answer) + "\n")
    except (Exception, KeyboardInterrupt, SystemExit):
        if os.environ.get("AGENT_CONSOLE_HOOK_DEBUG"):
            import traceback

            traceback.print_exc()
    return 0


def _answer(workspace: str | None, now: str | None, arguments: list[str]) -> dict[str, object] | None:
    event = json.loads(_read_event().decode("utf-8-sig", errors="replace"))
    if text_at(event, "hook_event_name") not in EVENTS or is_scratch(text_at(event, "cwd")):
        return None
    dialect, name = hook_dialect_of(event), _name(arguments)
    program = dialect.program
    dialect.take_identity(event)
    may_wait = "--approvals" in arguments or not dialect.hides_dialog
    reports = True
    if "--user" in arguments:
        project = dialect.project_of(event)
        workspace, name = routing.governor_of(project), session_name(program, os.path.basename(project))
        if entries := routing.project_entries(project, dialect):
            reports = False
            may_wait = may_wait and dialect.hides_dialog and "--approvals" not in entries
    named = None
    if not assigned_agent():
        if not (session := text_at(event, "session_id")):
            return None
        named = session_agent(name or program, session)

    def report(happened: dict[str, object]) -> dict[str, object] | None:
        if not reports:
            return None
        agent_id, folder = own_mailbox(workspace, named)
        return handle(happened, agent_id, folder, workspace, stated_time(now))

    answer = report(event)
    if event["hook_event_name"] == "PermissionRequest" and may_wait and (decision := _decision(event)):
        try:  # noqa: SIM105 - contextlib is slow to import
            report({**event, "hook_event_name": ANSWERED})
        except Exception:
            pass  # the decision stands, even if the mailbox has gone
        return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}
    return answer


def _decision(event: dict[str, object]) -> dict[str, object] | None:
    """Waits only for a session that has a terminal."""
    dialect = hook_dialect_of(event)
    if not dialect.is_typed(event):
        return None
    from console.coding_agents.approvals.waiting import await_decision

    prompt = dialect.open_prompt(event)
    return await_decision(event, prompt) if prompt else None


def _read_event() -> bytes:
    """Reads to the end in any case, so that the agent never writes into a closed pipe."""
    chunks, size = [], 0
    while chunk := os.read(0, 64 * 1024):
        size += len(chunk)
        if size <= _LONGEST_EVENT:
            chunks.append(chunk)
    return b"".join(chunks) if size <= _LONGEST_EVENT else b""


def _name(arguments: list[str]) -> str | None:
    words = iter(part for word in arguments for part in word.split("=", 1))
    return next((next(words, None) for word in words if word == "--name"), None)
