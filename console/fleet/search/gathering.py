"""Lists everything of a workspace that can be searched."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from console.coding_agents.registry import program_named
from console.fleet.briefs import incident_detail
from console.fleet.details import log_path_of
from console.fleet.past_output import log_length_then, transcript_length_at
from console.fleet.search.sources import LogFile, Searchable, SourceKind, StoredText, TranscriptFile
from console.workspace.workspace import Workspace
from store.db.queries import departed_agents, stored_text
from store.files import layout
from store.files.safe_files import names_in
from store.records.agents import Agent
from store.records.entries import Document
from store.records.files import file_key

_LOG_NAME = re.compile(r"([^.].*)\.log(?:\.\d+)?")
_REPORTS = ("report", "resolution", "failure")


def sources_of(workspace: Workspace, agent_id: str | None, since: datetime | None) -> list[Searchable]:
    """What was written to last comes first."""

    def is_wanted(owner: str | None, changed_at: datetime | None = None) -> bool:
        return agent_id in (None, owner) and not (since and changed_at and changed_at < since)

    with workspace.store.lock:
        known = [*workspace.fleet.agents.values(), *departed_agents(workspace.store)]
    agents = [agent for agent in known if is_wanted(agent.id)]
    sources = [
        *_log_files(workspace),
        *_tails_of_other_hosts(workspace, agents),
        *_conversations(
            (agent for agent in agents if agent.host == workspace.store.host), workspace.store.as_of
        ),
        *_reports(workspace, is_wanted),
    ]
    now = workspace.now()
    wanted = (source for source in sources if is_wanted(source.agent_id, source.changed_at))
    return sorted(wanted, key=lambda source: source.changed_at or now, reverse=True)


def _log_files(workspace: Workspace) -> Iterator[Searchable]:
    """By folder, since the log of an agent that was removed stays."""
    root, at = workspace.root, workspace.store.as_of
    for folder in (layout.LOGS, layout.OBSERVED_LOGS):
        for name in names_in(root / folder):
            if (match := _LOG_NAME.fullmatch(name)) and not layout.agent_id_fault(match[1]):
                with suppress(FileNotFoundError):
                    log = LogFile(match[1], root / folder / name, f"{folder}/{name}")
                    if at:
                        log.end_at(log_length_then(workspace, log.name), at)
                    yield log


def _tails_of_other_hosts(workspace: Workspace, agents: list[Agent]) -> Iterator[Searchable]:
    for agent in agents:
        path = log_path_of(agent)
        if agent.host != workspace.store.host and (
            text := stored_text(workspace.store, file_key(agent.host, path))
        ):
            yield StoredText(SourceKind.LOG, agent.id, f"{agent.host}:{path}", None, text)


def _conversations(agents: Iterator[Agent], at: datetime | None) -> Iterator[Searchable]:
    seen = set()
    for agent in agents:
        if agent.session is None or agent.session.transcript is None:
            continue
        program, transcript = program_named(agent.session.program), Path(agent.session.transcript)
        for path in (transcript, *program.subagent_transcripts(transcript)):
            if path not in seen and os.access(path, os.R_OK):
                seen.add(path)
                with suppress(FileNotFoundError):
                    conversation = TranscriptFile(agent.id, path, program)
                    if at:
                        conversation.end_at(transcript_length_at(program, path, at), at)
                    yield conversation


def _reports(
    workspace: Workspace, is_wanted: Callable[[str | None, datetime | None], bool]
) -> Iterator[Searchable]:
    with workspace.store.lock:
        incidents = workspace.fleet.incidents.with_settled()
        files = list(workspace.fleet.files.values())
    for incident in incidents:
        if is_wanted(incident.agent_id, incident.opened_at):
            with workspace.store.lock:
                report = incident_detail(workspace, incident.id).report
            name = incident.report or incident.id
            yield StoredText(SourceKind.REPORT, incident.agent_id, name, incident.opened_at, report)
    of_incidents = {file_key(incident.host, incident.report or "") for incident in incidents}
    for file in files:
        entry = file.entry
        is_report = isinstance(entry, Document) and entry.kind in _REPORTS and file.key not in of_incidents
        if is_report and isinstance(entry, Document) and is_wanted(entry.agent_id, entry.at):
            text = stored_text(workspace.store, file.key) or ""
            yield StoredText(SourceKind.REPORT, entry.agent_id, file.path, entry.at, text)
