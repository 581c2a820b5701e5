"""The MCP tools. They touch only the caller's two mailbox files, so they can offer no operator action."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from console.coding_agents.hook_events import session_agent
from console.coding_agents.hook_memory import recall
from store.errors import UserError
from store.files import layout
from store.mailbox import outgoing
from store.mailbox.identity import assigned_agent, own_mailbox
from store.mailbox.lines import parse_fields

Figure = Annotated[float, Field(ge=0, le=1, strict=True)]
_ANSWER_SECONDS = 2
_INSTRUCTIONS = (
    "agent-console watches over a fleet of agents, and you are one of them. If you are held, or have "
    "offered to review, call list_reviews and answer with make_move."
)


def build_server(root: Path, agent_id: str | None, name: str | None) -> MCPServer:
    server = MCPServer("agent-console", instructions=_INSTRUCTIONS, log_level="WARNING")

    @contextmanager
    def mailbox(context: Context) -> Iterator[tuple[str, str]]:
        try:
            meta = context.request_context.meta or {}
            yield own_mailbox(str(root), agent_id or assigned_agent() or _caller(root, name, meta))
        except (UserError, ValueError, OSError) as error:
            raise ToolError(str(error)) from None

    @server.tool()
    def check_in(
        context: Context,
        coherence: Figure | None = None,
        risk: Figure | None = None,
        void_active: bool | None = None,
        state: Literal["working", "idle", "waiting"] | None = None,
        tags: list[str] | None = None,
        reviewer: bool | None = None,
    ) -> dict[str, Any]:
        """Report your health, and get your directive. What you leave out keeps its last value.

        coherence: how well your work holds together. risk: how likely you are to do harm. void_active: you
        have lost your bearings. tags: fields that you know. reviewer: you will review other agents.
        """
        with mailbox(context) as (caller, folder):
            figures = {"coherence": coherence, "risk": risk, "void_active": void_active}
            _send(folder, type="checkin", state=state, tags=tags, reviewer=reviewer, **figures)
            return {"agent_id": caller, **outgoing.read_directive(folder)}

    @server.tool()
    def read_directive(context: Context) -> dict[str, Any]:
        """Whether you may proceed or are held, your conditions, and the fate of your last move."""
        with mailbox(context) as (caller, folder):
            return {"agent_id": caller, **outgoing.read_directive(folder)}

    @server.tool()
    def list_reviews(context: Context) -> dict[str, Any]:
        """The reviews that await your move, each with its session_id, phase, your role and a brief."""
        with mailbox(context) as (_, folder):
            review = outgoing.read_directive(folder)["review"]
            return {"reviews": [review] if review else []}

    @server.tool()
    def make_move(
        context: Context,
        session_id: str,
        phase: Literal["thesis", "antithesis", "synthesis"],
        root_cause: str | None = None,
        reasoning: str | None = None,
        concerns: list[str] | None = None,
        conditions: dict[str, Any] | None = None,
        verdict: Literal["resume", "block"] | None = None,
    ) -> dict[str, Any]:
        """Make your move in a review. `accepted` is null while it has not been judged.

        thesis (the stuck agent): root_cause and conditions. antithesis (the reviewer): reasoning and
        concerns. synthesis (either): conditions. Only the reviewer gives a verdict, and resume needs a
        root_cause and a condition. Conditions: max_risk and min_coherence (0 to 1), cooldown and probation
        (like "10m"), instruction (text).
        """
        with mailbox(context) as (_, folder):
            earlier = outgoing.read_directive(folder)["last_move"]
            texts = {"root_cause": root_cause, "reasoning": reasoning, "concerns": concerns}
            move = {"session_id": session_id, "phase": phase}
            _send(folder, type="move", conditions=conditions, verdict=verdict, **move, **texts)
            return _await_fate(folder, earlier) or {**move, "accepted": None, "cause": None}

    return server


def _caller(root: Path, name: str | None, meta: Mapping[str, Any]) -> str | None:
    """The id that the hook gives the calling session."""
    if session := meta.get("sessionId") or meta.get("threadId"):
        return session_agent(name or "codex", str(session))
    # Claude Code keeps its servers across /clear, so the session in our environment may be an old one.
    if call := meta.get("claudecode/toolUseId"):
        for folder in (root / layout.MAILBOXES).glob(f"{name or 'claude'}-*"):
            if recall(str(folder)).get("call") == call:
                return folder.name
    session = os.environ.get("CLAUDE_CODE_SESSION_ID")
    return session_agent(name or "claude", session) if session else None


def _send(folder: str, **given: object) -> None:
    now = datetime.now(UTC)
    fields = {key: value for key, value in given.items() if value is not None} | {"at": now.isoformat()}
    parse_fields(fields, now, now)  # the agent hears of a fault now, not only the operator later
    outgoing.append_line(folder, fields)


def _await_fate(folder: str, earlier: object) -> dict[str, Any] | None:
    deadline = time.monotonic() + _ANSWER_SECONDS
    while time.monotonic() < deadline:
        fate: dict[str, Any] | None = outgoing.read_directive(folder)["last_move"]
        if fate and fate != earlier:
            return fate
        time.sleep(0.05)
    return None
