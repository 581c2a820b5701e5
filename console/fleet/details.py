"""What is read on demand, about one agent or incident."""

import os
from pathlib import Path

from console.coding_agents.conversation import ConversationFollower
from console.coding_agents.registry import program_named
from console.fleet.past_output import log_length_then, transcript_length_at
from console.fleet.views import AgentHistory, AgentView
from console.fleet.wording import current_diagnosis
from console.owners.registry import owner_of
from console.rules.sessions import speaks_for
from console.workspace.workspace import Workspace
from store.db.queries import history, stored_text
from store.files import layout
from store.files.logs import tail
from store.records.agents import Agent
from store.records.cases import Incident
from store.records.files import file_key
from store.records.history import Crash, Event, Note, Sample
from store.text import clean

_SEEN_BEFORE = 3
_CONVERSATION_LINES = 1000
_PAST_LOG_LINES, _PAST_LOG_BYTES = 2000, 512 * 1024


def agent_history(workspace: Workspace, view: AgentView) -> AgentHistory:
    store, agent, diagnosis = workspace.store, view.agent, current_diagnosis(view)
    topic = diagnosis.as_found.cause if diagnosis else view.reason
    if view.review:
        topic = view.review.reason
    return AgentHistory(
        tuple(history(store, Crash, 20, agent_id=agent.id)),
        tuple(history(store, Sample, 120, agent_id=agent.id)),
        tuple(history(store, Event, 50, agent_id=agent.id)),
        seen_before(workspace, topic) if topic else (),
    )


def seen_before(workspace: Workspace, topic: str, case_id: str | None = None) -> tuple[Note, ...]:
    """How the same trouble ended at other times, the latest first."""
    fixes = history(workspace.store, Note, _SEEN_BEFORE + 1, topic=str(topic), is_fix=True)
    others = [fix for fix in fixes if case_id is None or case_id not in (fix.review_id, fix.incident_id)]
    return tuple(reversed(others))[:_SEEN_BEFORE]


def crashes_of(workspace: Workspace, incident: Incident) -> list[Crash]:
    if not incident.crash_count:
        return []
    limit = min(incident.crash_count, 10)
    return history(
        workspace.store, Crash, limit, incident.opened_at, agent_id=incident.agent_id, counted=True
    )


def log_path_of(agent: Agent) -> str:
    is_ours = owner_of(agent).starts_runs or agent.runs.current is not None
    return f"{layout.LOGS if is_ours else layout.OBSERVED_LOGS}/{agent.id}.log"


def conversation_of(workspace: Workspace, agent: Agent, backlog: int) -> ConversationFollower | None:
    """A session's conversation stands in for its log, where this user can read it."""
    session = agent.session
    if session is None or session.transcript is None or not speaks_for(session, agent):
        return None
    if agent.host != workspace.store.host or not os.access(session.transcript, os.R_OK):
        return None
    program, path, at = program_named(session.program), Path(session.transcript), workspace.store.as_of
    return ConversationFollower(
        program, path, backlog, transcript_length_at(program, path, at) if at else None
    )


def log_of(workspace: Workspace, agent: Agent) -> Path | str:
    """The file, if it is on this host. Else the stored text: its recent tail, or that of its last crash.

    In the past it is never the file, which has grown since.
    """
    if conversation := conversation_of(workspace, agent, _CONVERSATION_LINES):
        return "\n".join(conversation.read())
    path = workspace.root / log_path_of(agent)
    is_local = agent.host == workspace.store.host
    if is_local and workspace.store.as_of:
        if length := log_length_then(workspace, log_path_of(agent)):
            return clean(tail(path, _PAST_LOG_LINES, _PAST_LOG_BYTES, end=length))
    elif is_local and path.exists():
        return path
    text = stored_text(workspace.store, file_key(agent.host, log_path_of(agent)))
    if text:
        return text
    if crashes := history(workspace.store, Crash, 1, agent_id=agent.id):
        return crashes[0].log_tail
    return path if is_local and not workspace.store.as_of else ""
