"""One look at the fleet, for a command that only reads."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from console.fleet.fleet_view import FleetView
from console.fleet.lookup import find_agent
from console.fleet.views import AgentView, Problem, Summary
from console.ingest.ingest import Ingest
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.errors import DatabaseAwayError
from store.files import layout


@dataclass(frozen=True)
class Snapshot:
    workspace: Workspace
    fleet: FleetView
    summary: Summary

    def agent(self, agent_id: str) -> AgentView:
        return self.fleet.agents[find_agent(self.workspace.fleet, agent_id).id]


@contextmanager
def snapshot(options: Options) -> Iterator[Snapshot]:
    """A full disk or a stuck writer does not stop anyone from looking."""
    warnings = []
    try:
        ingest = _ingested(options)
    except DatabaseAwayError as error:
        if options.read_only or "://" in (options.database or ""):
            raise
        warnings.append(Problem(options.database or layout.DATABASE, f"nothing new was saved: {error}"))
        ingest = _ingested(replace(options, read_only=True))
    with closing(ingest.workspace) as workspace:
        if not warnings and (writer := workspace.store.database.suspended_writer()):
            warnings.append(Problem(options.database or layout.DATABASE, writer))
        if ingest.config_problem:
            warnings.append(Problem(layout.CONFIG, ingest.config_problem))
        fleet = FleetView(workspace)
        summary = fleet.update().summary
        yield Snapshot(workspace, fleet, replace(summary, warnings=(*warnings, *summary.warnings)))


def _ingested(options: Options) -> Ingest:
    ingest = Ingest(Workspace(options))
    try:
        ingest.everything()
    except BaseException:
        ingest.workspace.close()
        raise
    return ingest
