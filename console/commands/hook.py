"""`hook`: what a coding agent runs on each event. It exits 0 whatever happens: 2 would block a tool call."""

import json
import os

from console.coding_agents.hook_events import EVENTS, program_of, session_agent
from console.coding_agents.hooks import handle
from console.coding_agents.signals import text_at
from store.mailbox.identity import assigned_agent, own_mailbox
from store.mailbox.outgoing import stated_time

FLAGS: tuple[tuple[str, str | None, str], ...] = (
    ("--name", "NAME", "how the id of an agent without AGENT_CONSOLE_AGENT begins"),
    ("--help", None, "show this help"),
)
_HELP = f"""\
usage: agent-console hook [--name NAME]

Record a Claude Code or Codex hook event, read on stdin. `agent-console connect` sets this up.

options:
  --name NAME  {FLAGS[0][2]}"""
_LONGEST_EVENT = 128 * 1024 * 1024


def run(workspace: str | None, now: str | None, arguments: list[str]) -> int:
    if "--help" in arguments or "-h" in arguments or os.isatty(0):
        print(_HELP)
        return 0
    try:
        if answer := _answer(workspace, now, arguments):
            with open(1, "w", closefd=False) as output:
                output.write(json.dumps(answer) + "\n")
    except (Exception, KeyboardInterrupt):
        if os.environ.get("AGENT_CONSOLE_HOOK_DEBUG"):
            import traceback

            traceback.print_exc()
    return 0


def _answer(workspace: str | None, now: str | None, arguments: list[str]) -> dict[str, object] | None:
    event = json.loads(_read_event().decode("utf-8-sig", errors="replace"))
    if text_at(event, "hook_event_name") not in EVENTS:
        return None
    named = None
    if not assigned_agent():
        if not (session := text_at(event, "session_id")):
            return None
        named = session_agent(_name(arguments) or program_of(event), session)
    agent_id, folder = own_mailbox(workspace, named)
    return handle(event, agent_id, folder, workspace, stated_time(now))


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
