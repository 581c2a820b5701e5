"""One look at the fleet, for a command that only reads."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from console.fleet.fleet_view import FleetView
from console.fleet.lookup import find_agent
from console.fleet.oversight import local_trouble, with_trouble
from console.fleet.standing import agent_view
from console.fleet.views import AgentView, Problem, Summary
from console.ingest.ingest import Ingest
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.db.queries import departed_agents
from store.errors import DatabaseAwayError
from store.files import layout
from store.times import spell_moment


@dataclass(frozen=True)
class Snapshot:
    workspace: Workspace
    fleet: FleetView
    summary: Summary

    def agent(self, agent_id: str) -> AgentView:
        """One that has left the table is known too."""
        if agent_id not in self.fleet.agents and (departed := self.departed(agent_id)):
            return departed[0]
        return self.fleet.agents[find_agent(self.workspace.fleet, agent_id).id]

    def departed(self, agent_id: str | None = None) -> list[AgentView]:
        """The coding sessions that have left the table."""
        workspace = self.workspace
        agents = departed_agents(workspace.store, agent_id)
        sessions = (agent for agent in agents if agent.session or agent.runs.session_has_ended)
        return [
            agent_view(workspace.fleet, agent, workspace.store.host, workspace.now()) for agent in sessions
        ]


@contextmanager
def snapshot(options: Options, read_on: Callable[[Ingest], None] | None = None) -> Iterator[Snapshot]:
    """A full disk or a stuck writer does not stop anyone from looking.

    `read_on` takes in what only this command needs.
    """
    unsaved = None
    try:
        ingest = _ingested(options, read_on)
    except DatabaseAwayError as error:
        if options.read_only or "://" in (options.database or ""):
            raise
        unsaved = f"nothing new was saved: {error}"
        ingest = _ingested(replace(options, read_only=True), read_on)
    if options.at:  # on standard error, so that JSON stays JSON
        print(f"As of {spell_moment(options.at)}, not now.", file=sys.stderr)
    with closing(ingest.workspace) as workspace:
        trouble = local_trouble(workspace)
        yield snapshot_of(ingest, FleetView(workspace), trouble, unsaved)


def snapshot_of(
    ingest: Ingest, fleet: FleetView, trouble: str | None, unsaved: str | None = None
) -> Snapshot:
    """Of a workspace that has just been taken in. `unsaved` says why that could not be saved."""
    workspace, warnings = ingest.workspace, []
    if problem := unsaved or workspace.store.database.suspended_writer():
        warnings.append(Problem(workspace.options.database or layout.DATABASE, problem))
    if ingest.config_problem:
        warnings.append(Problem(layout.CONFIG, ingest.config_problem))
    summary = with_trouble(fleet.update().summary, trouble)
    return Snapshot(workspace, fleet, replace(summary, warnings=(*warnings, *summary.warnings)))


def _ingested(options: Options, read_on: Callable[[Ingest], None] | None) -> Ingest:
    ingest = Ingest(Workspace(options))
    if options.at:
        return ingest  # the files are today's
    try:
        ingest.everything()
        if read_on:
            read_on(ingest)
    except BaseException:
        ingest.workspace.close()
        raise
    return ingest
