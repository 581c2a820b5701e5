"""Remembers what each run began with, and tells a crashed agent's diagnosis what has changed.

The monitor's thread only queues. A worker looks, and takes the fleet's lock just to store what it found.
"""

import json
import os
from collections import deque
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from console.config.model import Config
from console.effects.workers import Workers
from console.monitor.changes.comparison import NO_GOOD_RUN, differences
from console.monitor.changes.survey import Surveyor
from console.monitor.good_output import learn_lines
from console.monitor.log import log
from console.rules.crashes import awaits_comparison, with_changes
from console.rules.good_runs import after_run, last_good_run
from console.rules.runs import RunEnd
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.errors import DatabaseAwayError
from store.files import layout
from store.files.safe_files import open_regular, replace_file
from store.records.agents import Agent
from store.records.policy import Policy
from store.records.snapshots import PastRun, RunRecord
from store.text import one_line

_LANE = "changes"
_RESTARTS_GO_FIRST_SECONDS = 0.1
_LINE_CHARACTERS = 400


@dataclass(frozen=True, slots=True)
class RunBegan:
    agent_id: str
    run_id: str
    config: Config


@dataclass(frozen=True, slots=True)
class RunEnded:
    agent_id: str
    run_id: str
    ending: RunEnd
    length: timedelta
    policy: Policy
    good_output: str = ""
    """The end of its output, if it ended well."""


RunNews = RunBegan | RunEnded


class ChangeTracker:
    def __init__(self, workspace: Workspace, workers: Workers, news: deque[RunNews]) -> None:
        """`news` is filled by the supervisor, while it holds the fleet's lock."""
        self._workspace, self._workers, self._news = workspace, workers, news
        self._changes = workspace.fleet.subscribe(Agent)
        self._surveyor = Surveyor(workspace.root, workers.cancel)
        self._crashed: set[str] = set()

    @property
    def is_busy(self) -> bool:
        return self._workers.count(_LANE) > 0

    def start_due(self) -> None:
        if self.is_busy:
            return
        with self._workspace.store.lock:
            self._crashed.update(filter(self._awaiting, self._changes.take(Agent)))
        if self._news or self._crashed:
            self._workers.start(_LANE, self._work)

    def _awaiting(self, agent_id: str) -> Agent | None:
        """The agent, if it is ours and has crashed, and nothing has been compared since."""
        agent = self._workspace.fleet.agents.get(agent_id)
        is_ours = agent is not None and agent.host == self._workspace.store.host
        return agent if agent and is_ours and awaits_comparison(agent) else None

    def _work(self) -> None:
        self._workers.cancel.wait(_RESTARTS_GO_FIRST_SECONDS)
        with self._workspace.store.lock:  # so that no crash is seen without the news of its run's end
            crashed = list(filter(None, map(self._awaiting, self._crashed)))
            news = [self._news.popleft() for _ in range(len(self._news))]
        self._crashed.clear()
        self._surveyor.start_over()
        records = self._take_news(news)
        found = [(agent, self._compare(agent, records.get(agent.id))) for agent in crashed]
        if not found or self._workers.cancel.is_set():
            return
        try:
            with self._workspace.store.write() as tx:
                for agent, changes in found:
                    _store_changes(tx, agent, changes)
        except DatabaseAwayError:
            self._crashed.update(agent.id for agent in crashed)
            raise

    def _take_news(self, news: list[RunNews]) -> dict[str, RunRecord]:
        stored = {name: self._read(name) for name in {each.agent_id for each in news}}
        records = dict(stored)
        for each in news:
            record = records[each.agent_id]
            is_current = record.current is not None and record.current.id == each.run_id
            if isinstance(each, RunEnded):
                record = record if is_current else replace(record, current=None)
                record = after_run(record, each.ending, each.length, each.policy)
                if each.good_output:
                    learn_lines(self._workspace.root, each.agent_id, each.good_output)
            elif not is_current and (entry := each.config.agents.get(each.agent_id)) and entry.runner:
                snapshot = self._surveyor.snapshot(each.config, entry, record.salt)
                if not self._workers.cancel.is_set():  # or git was cut short, and the next monitor looks
                    record = replace(record, current=PastRun(each.run_id, snapshot))
            records[each.agent_id] = record
        for name, record in records.items():
            if record != stored[name]:
                self._write(name, record)
        return records

    def _compare(self, agent: Agent, record: RunRecord | None) -> tuple[str, ...]:
        config, surveyor = self._workspace.config_to_use(), self._surveyor
        record, entry = record or self._read(agent.id), config.agents.get(agent.id)
        if entry is None or entry.runner is None:
            return ("config entry removed",)
        lines = [NO_GOOD_RUN]
        if good := last_good_run(record, len(agent.crashes.times)):
            lines = differences(
                good.snapshot,
                surveyor.snapshot(config, entry, record.salt),
                partial(surveyor.commits_between, entry),
                lambda name: surveyor.file_digest(entry.cwd / name, record.salt),
            )
        return tuple(one_line(line, _LINE_CHARACTERS) for line in (*surveyor.full_disks(entry), *lines))

    def _path(self, agent_id: str) -> Path:
        return self._workspace.root / layout.GOOD_RUNS / f"{agent_id}.json"

    def _read(self, agent_id: str) -> RunRecord:
        with suppress(OSError, ValueError), open_regular(self._path(agent_id), follow_links=False) as file:
            return _adapter().validate_python(json.load(file))
        return RunRecord(salt=os.urandom(16).hex())

    def _write(self, agent_id: str, record: RunRecord) -> None:
        try:
            replace_file(self._path(agent_id), json.dumps(asdict(record), default=timedelta.total_seconds))
        except OSError as error:
            log.warning("what %s runs with is not recorded: %s", agent_id, error)


@cache
def _adapter() -> TypeAdapter[RunRecord]:
    return TypeAdapter(RunRecord)


def _store_changes(tx: Transaction, compared: Agent, changes: tuple[str, ...]) -> None:
    """Nothing is stored for an agent that has crashed again meanwhile: that is compared next."""
    agent = tx.fleet.agents.get(compared.id)
    if agent is None or agent.crashes.times != compared.crashes.times:
        return
    tx.put(with_changes(agent, changes))
    incident = tx.fleet.incidents.get(agent.cases.incident_id or "")
    if incident and not incident.diagnosis.changes and agent.restraints.suspension:
        tx.put(replace(incident, diagnosis=replace(incident.diagnosis, changes=changes)))
