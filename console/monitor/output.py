"""Reads supervised agents' logs: growth is a sign of life, and structured output says much more."""

import io
import os
import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from console.fleet.details import log_path_of
from console.ingest.batches import Backlog, Diagnose, within_budget, write_diagnosed
from console.ingest.mailboxes import cursor_of
from console.ingest.postings import Posting, post_reported, postings_of
from console.ingest.reports import take_report
from console.monitor.output_life import activity_on_screen, judge_drawing, judge_printing
from console.owners.registry import owner_of
from console.rules.reports import with_life
from console.rules.sessions import live_session
from console.runners.registry import runner_type
from console.workspace.workspace import Workspace
from store.db.store import Store
from store.db.transaction import Transaction
from store.files import layout
from store.files.folder_changes import FolderChanges
from store.files.logs import log_signature, tail
from store.files.safe_files import open_regular
from store.records.agents import Agent
from store.records.entries import Cursor
from store.records.files import File, file_key
from store.records.reports import Progress, Report
from store.records.vocabulary import Activity
from store.text import clean

_PER_READ = 2 * 1024 * 1024
_MOST_AT_EXIT = 4 * _PER_READ
_EVENT = b'"type"'
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")  # `jq` 1.6 adds it on a terminal, in spite of NO_COLOR


@dataclass(frozen=True, slots=True)
class _Output:
    """A stretch of one log, parsed while no lock was held."""

    agent_id: str
    file: File
    """With the cursor after this stretch."""
    grew_at: datetime | None
    reports: list[Report]
    scratch: dict[str, Any]
    shared_tail: str | None
    offset: int
    has_more: bool
    postings: list[Posting]
    seen_as: Activity | None
    """What its screen says of a coding program that has no session to say it."""


class OutputReader:
    """Only a host's one monitor reads its logs, so nobody else moves their cursors."""

    def __init__(self, workspace: Workspace) -> None:
        self.backlog = Backlog()
        self._workspace = workspace
        self._scratch: dict[str, dict[str, Any]] = {}
        self._seen: dict[str, str] = {}
        """The signature of each log that was read to its end."""
        self._drain_to: dict[str, int] = {}
        self._changes = FolderChanges(workspace.root / layout.LOGS)

    def look(self, trusts_events: bool = False) -> None:
        """Put the logs that changed in the backlog."""
        store, names = self._workspace.store, self._changes.take()
        with store.lock:
            agents = list(store.fleet.agents.values())
            if trusts_events and names is not None:
                agents = list(filter(None, (store.fleet.agents.get(n.removesuffix(".log")) for n in names)))
        agents = [agent for agent in agents if owner_of(agent).starts_runs and agent.host == store.host]
        self.backlog.add(agent.id for agent in agents if self._changed_log(agent))

    def read_some(self) -> None:
        """Take in one batch of the backlog."""
        read = {agent_id: self._read(agent_id) for agent_id in self.backlog.turns()}
        self._commit([output for output in read.values() if output])
        self.backlog.end_turns(read, [name for name, output in read.items() if output and output.has_more])

    def drain(self, agent_ids: Iterable[str]) -> set[str]:
        """Take in one batch of the last words of ended runs. Returns the agents that have none left."""
        # Those that have had a turn go last, so that a long log delays no other agent's restart.
        turns = within_budget(sorted(agent_ids, key=self._drain_to.__contains__))
        read = {agent_id: self._read(agent_id) for agent_id in turns}
        self._commit([output for output in read.values() if output])
        drained = set()
        for agent_id, output in read.items():
            if output and output.has_more:
                limit = self._drain_to.setdefault(agent_id, output.offset + _MOST_AT_EXIT)
                if output.offset < limit:
                    continue
            self._drain_to.pop(agent_id, None)
            self._scratch.pop(agent_id, None)
            drained.add(agent_id)
        return drained

    def close(self) -> None:
        self._changes.close()

    def _changed_log(self, agent: Agent) -> os.stat_result | None:
        try:
            status = os.stat(f"{self._workspace.root}/{log_path_of(agent)}")
        except OSError:
            return None
        return None if self._seen.get(agent.id) == log_signature(status) else status

    def _read(self, agent_id: str) -> _Output | None:
        workspace, host = self._workspace, self._workspace.store.host
        agent = workspace.fleet.agents.get(agent_id)
        if agent is None or (status := self._changed_log(agent)) is None:
            return None
        path, generation = log_path_of(agent), str(status.st_ino)
        file = workspace.fleet.files.get(file_key(host, path)) or File(host, path)
        old, offset = cursor_of(file), 0
        if old and old.generation == generation and old.offset <= status.st_size:
            offset = old.offset
        try:
            with open_regular(workspace.root / path) as log:
                data = os.pread(log.fileno(), min(_PER_READ, status.st_size - offset), offset)
        except OSError:
            return None
        at = min(workspace.clock.from_timestamp(status.st_mtime), workspace.now())
        is_cut = len(data) == _PER_READ
        whole_lines = data.rfind(b"\n") + 1 or (len(data) if is_cut else 0)
        reports: list[Report] = []
        scratch = deepcopy(self._scratch.get(agent_id, {}))  # a failed commit must leave it as it was
        if _EVENT in data:
            end = offset + whole_lines
            for line in within_budget(io.BytesIO(data[:whole_lines])):
                reports += self._reports_in(line, at, scratch)
                offset += len(line)
            has_more = is_cut or offset < end
        else:  # plain output says nothing more, however much of it there is
            offset, has_more = status.st_size if is_cut else offset + whole_lines, False
        is_new = log_signature(status) != file.signature
        shared_tail = None
        if is_new and workspace.store.database.is_shared:
            shared_tail = clean(tail(workspace.root / path))
        file = replace(file, signature=log_signature(status), entry=Cursor(generation, offset))
        grew_at = at if is_new and status.st_size and self._shows_life(agent, data, scratch) else None
        postings = postings_of(workspace, agent_id, reports)
        seen_as = activity_on_screen(agent, data, shows_life=grew_at is not None)
        return _Output(
            agent_id, file, grew_at, reports, scratch, shared_tail, offset, has_more, postings, seen_as
        )

    def _shows_life(self, agent: Agent, output: bytes, scratch: dict[str, Any]) -> bool:
        run, session = agent.runs.current, live_session(agent)
        if run is None or not runner_type(run.runner.kind).has_screen:
            is_life, scratch["captions"] = judge_printing(output, scratch.get("captions", []))
            return is_life
        if session and session.is_interactive and session.activity and not session.problem:
            return False  # its transcript tells, and its spinner has ever new words
        is_life, scratch["drawn"] = judge_drawing(output, scratch.get("drawn", ""))
        return is_life

    def _reports_in(self, line: bytes, at: datetime, scratch: dict[str, Any]) -> tuple[Report, ...]:
        if _EVENT not in line:
            return ()
        from console.coding_agents.streams import read_stream_line

        return read_stream_line(_COLOUR.sub(b"", line).decode(errors="replace"), at, scratch)

    def _commit(self, outputs: list[_Output]) -> None:
        if outputs:
            write_diagnosed(self._workspace, partial(_take, self._workspace.store, outputs))
        for output in outputs:
            self._scratch[output.agent_id] = output.scratch
            if not output.has_more:
                self._seen[output.agent_id] = output.file.signature


def _take(store: Store, outputs: list[_Output], tx: Transaction, diagnose: Diagnose) -> None:
    for output in outputs:
        if (agent := tx.fleet.agents.get(output.agent_id)) is None:
            continue
        if output.grew_at:
            tx.put(with_life(agent, output.grew_at))
        for report in output.reports:
            if agent.life.hooked:  # its hook has told all but the provider's errors
                if not isinstance(report, Progress) or not report.error:
                    continue
                report = replace(report, state=None, doing=None, tokens=0)
            take_report(tx, agent.id, report, diagnose)
        post_reported(store, tx, output.postings)
        if output.seen_as and live_session(agent) is None:
            take_report(tx, agent.id, Progress(tx.now, output.seen_as), diagnose)
        tx.put(output.file)
        if output.shared_tail is not None:
            tx.texts[output.file.key] = output.shared_tail
