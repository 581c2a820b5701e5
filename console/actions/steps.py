"""The steps that actions share."""

import time
from collections.abc import Callable, Iterator

from console.actions.model import DONE, Operator, Outcome
from console.fleet.lookup import find_agent
from console.fleet.standing import agent_view
from console.fleet.views import AgentView
from console.fleet.wording import spell_obstacle
from console.rules.state import is_monitored
from console.workspace.workspace import Workspace
from store.db.database import SCHEMA
from store.db.transaction import Transaction
from store.errors import UserError
from store.records.agents import Agent
from store.records.outbox import Job, JobKind

_LOOK_SECONDS = 0.05
_SWEEP_SECONDS = 0.5


def checked(tx: Transaction, agent_id: str, objection: Callable[[AgentView], str | None]) -> AgentView:
    """The agent as it is inside this transaction, if the action is still available for it."""
    view = agent_view(tx.fleet, find_agent(tx.fleet, agent_id), tx.host, tx.now)
    if refusal := objection(view):
        raise UserError(refusal)
    return view


def agent_now(operator: Operator, agent_id: str) -> Agent | None:
    return agent_in(operator.workspace, agent_id)


def agent_in(workspace: Workspace, agent_id: str) -> Agent | None:
    """As committed: without the lock, another thread's open transaction would show."""
    with workspace.store.lock:
        return workspace.fleet.agents.get(agent_id)


class Obstacles:
    """Tells one who waits what is in the way. The wait goes on, since a node or an image may yet come."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._told: set[tuple[str, str]] = set()

    def of(self, agent_id: str) -> str | None:
        agent = agent_now(self._operator, agent_id)
        return spell_obstacle(agent) if agent else None

    def news_of(self, agent_id: str) -> Iterator[Outcome]:
        if (obstacle := self.of(agent_id)) and (agent_id, obstacle) not in self._told:
            self._told.add((agent_id, obstacle))
            yield Outcome(agent_id, DONE, f"{agent_id}: {obstacle}", final=False)


def no_monitor(operator: Operator, host: str) -> str | None:
    workspace = operator.workspace
    if is_monitored(workspace.fleet.hosts.get(host), workspace.now()):
        return None
    where = "" if host == workspace.store.host else f" on {host}"
    return f"no monitor runs{where}; start one with `agent-console monitor --detach`"


def refuse_older_monitors(workspace: Workspace) -> None:
    """One from before an upgrade cannot read a newer kind of job, and would drop newer fields."""
    with workspace.store.lock:
        hosts = [host for host in workspace.fleet.hosts.values() if is_monitored(host, workspace.now())]
    if older := [host.name for host in hosts if (host.monitor_schema or "") < SCHEMA]:
        raise UserError(
            f"the monitor on {older[0]} is of an older version. Restart it first, which stops no agent: "
            "`agent-console monitor stop`, then `agent-console monitor --detach`."
        )


def catch_up(operator: Operator, sweep: bool = True) -> None:
    with operator.turn:
        operator.workspace.store.refresh()
        operator.ingest.changes(None if sweep else ())


def run_if_local(operator: Operator, job: Job | None) -> None:
    """Another host's job is left to that host's monitor."""
    from console.effects.jobs import JobRunner

    workspace = operator.workspace
    if job and job.host == workspace.store.host:
        JobRunner(workspace, operator.cancel).run(job.id)


def update_report(operator: Operator, incident_id: str) -> None:
    """Add to this incident's report what was ordered for it, without waiting for a monitor."""
    with operator.workspace.store.lock:
        jobs = [job for job in operator.workspace.fleet.jobs.values() if job.subject == incident_id]
    for job in sorted(jobs, key=lambda job: job.created_at):
        if job.kind is JobKind.ADD_TO_REPORT:
            run_if_local(operator, job)
    catch_up(operator)


def looks(operator: Operator, seconds: float) -> Iterator[None]:
    """Yields at once, then after each fresh look at the fleet, until the time is up."""
    deadline, sweep_at = time.monotonic() + seconds, 0.0
    yield
    while (started := time.monotonic()) < deadline and not operator.cancel.wait(_LOOK_SECONDS):
        catch_up(operator, sweep := started >= sweep_at)
        if sweep:
            sweep_at = time.monotonic() + max(_SWEEP_SECONDS, 5 * (time.monotonic() - started))
        yield


def wait_until(operator: Operator, seconds: float, condition: Callable[[], object]) -> bool:
    for _ in looks(operator, seconds):
        with operator.workspace.store.lock:
            if condition():
                return True
    return False
