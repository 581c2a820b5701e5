"""What putting a config in force does to this host's agents, and the words for it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from string import digits
from typing import TYPE_CHECKING

from console.fleet.wording import some
from console.ingest.roster import names_of_host, setup_of, with_known_members
from console.owners.registry import owner_of
from console.rules.roster import configured
from console.rules.runs import is_due_to_start, is_outdated
from console.runners.registry import restarts_itself
from console.workspace.workspace import Workspace
from store.records.agents import Agent

if TYPE_CHECKING:
    from console.config.model import Config


class Change(Enum):
    """Each has its verb for before, and for after."""

    STOP = ("Stops", "stopped")
    RESTART = ("Restarts", "restarted")
    START = ("Starts", "started")
    RESUME = ("Resumes", "resumed")
    ADD = ("Lists, without starting:", "listed, without starting:")
    UPDATE = ("Updates, with no restart:", "updated, with no restart:")
    UPDATE_SUSPENDED = ("Updates, still suspended:", "updated, still suspended:")
    DROP = ("Takes off the table:", "took off the table:")


@dataclass(frozen=True, slots=True)
class ConfigChanges:
    agents: dict[str, Change]
    before: dict[str, Agent]
    """Those of them that were on the table, as they were."""
    is_edited: bool
    """Whether the file differs from the one in force."""

    def of(self, *changes: Change) -> list[str]:
        agent_ids = (agent_id for agent_id, change in self.agents.items() if change in changes)
        return sorted(agent_ids, key=lambda agent_id: (agent_id.rstrip(digits), len(agent_id), agent_id))

    def apart_from(self, agent_ids: Collection[str]) -> ConfigChanges:
        others = {name: change for name, change in self.agents.items() if name not in agent_ids}
        return ConfigChanges(others, self.before, self.is_edited)

    def groups(self) -> Iterator[tuple[Change, str]]:
        """Each kind of change that there is, with the names of its agents."""
        for change in Change:
            if agent_ids := self.of(change):
                yield change, some(agent_ids)

    def foretold(self) -> str:
        return "; ".join(f"{change.value[0].lower()} {names}" for change, names in self.groups())

    def told(self) -> str:
        return "; ".join(f"{change.value[1]} {names}" for change, names in self.groups())


def changes_by(config: Config, workspace: Workspace, is_monitored: bool) -> ConfigChanges:
    """It follows the rules that the monitor will. One that is yet to start also starts whatever is due."""
    with workspace.store.lock:
        host, now = workspace.store.host, workspace.now()
        here = names_of_host(workspace.fleet, host)
        known = dict(workspace.fleet.agents)
        config = with_known_members(config, workspace.fleet, host)
        is_edited = workspace.host.config_signature != workspace.config_signature()
    listed = {entry.id: entry for entry in config.agents.values() if entry.host in here}
    changes = {}
    for entry in listed.values():
        before = known.get(entry.id) or Agent(entry.id, host, now)
        if before.host == host or (entry.host is not None and before.runs.current is None):
            after = configured(before, setup_of(entry), host, entry.role, entry.tags, now)
            if change := _change_between(before, after, now, is_monitored):
                changes[entry.id] = change
    for agent in known.values():
        if agent.host == host and agent.setup is not None and agent.id not in listed:
            run = agent.runs.current
            changes[agent.id] = Change.STOP if run and not restarts_itself(run) else Change.DROP
    return ConfigChanges(changes, {name: known[name] for name in changes if name in known}, is_edited)


def _change_between(before: Agent, after: Agent, now: datetime, is_monitored: bool) -> Change | None:
    runs_on = restarts_itself(before.runs.current)
    if before.runs.is_on and not after.runs.is_on and not runs_on:
        return Change.STOP
    if is_outdated(after) and not runs_on:
        return Change.RESTART
    is_due = owner_of(after).starts_runs and is_due_to_start(after, now)
    if is_due and not (is_monitored and is_due_to_start(before, now)):
        return Change.START
    if before.setup is None:
        return Change.ADD
    if after == before:
        return None
    return Change.UPDATE_SUSPENDED if after.restraints.suspension else Change.UPDATE
