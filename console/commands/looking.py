"""One look at the fleet, for a command that only reads."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from console.fleet.fleet import Fleet
from console.fleet.views import AgentView, Problem, Summary
from console.ingest.ingest import Ingest
from console.lookup import find_agent
from console.options import Options
from console.workspace import Workspace
from store import layout
from store.errors import DatabaseAwayError


@dataclass(frozen=True)
class Look:
    workspace: Workspace
    fleet: Fleet
    summary: Summary

    def agent(self, agent_id: str) -> AgentView:
        return self.fleet.agents[find_agent(self.workspace.fleet, agent_id).id]


@contextmanager
def looking(options: Options) -> Iterator[Look]:
    """A full disk or a stuck writer does not stop anyone from looking."""
    warnings = []
    try:
        ingest = _ingested(options)
    except DatabaseAwayError as error:
        if options.read_only or "://" in (options.database or ""):
            raise
        warnings.append(Problem(options.database or layout.DATABASE, f"nothing new was saved: {error}"))
        ingest = _ingested(replace(options, read_only=True))
    if ingest.config_problem:
        warnings.append(Problem(layout.CONFIG, ingest.config_problem))
    with closing(ingest.workspace) as workspace:
        fleet = Fleet(workspace)
        summary = fleet.update().summary
        yield Look(workspace, fleet, replace(summary, warnings=(*warnings, *summary.warnings)))


def _ingested(options: Options) -> Ingest:
    ingest = Ingest(Workspace(options))
    try:
        ingest.everything()
    except BaseException:
        ingest.workspace.close()
        raise
    return ingest
