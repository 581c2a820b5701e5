"""The steps that actions share."""

import time
from collections.abc import Callable, Iterator

from console.actions.model import Desk
from console.fleet.standing import agent_view
from console.fleet.views import AgentView
from console.lookup import find_agent
from console.rules.state import is_monitored
from store.errors import UserError
from store.records.hosts import Job
from store.transaction import Transaction

_LOOK_SECONDS = 0.05
_SWEEP_SECONDS = 0.5


def checked(tx: Transaction, agent_id: str, objection: Callable[[AgentView], str | None]) -> AgentView:
    """The agent as it is inside this transaction, if the action is still available for it."""
    view = agent_view(tx.fleet, find_agent(tx.fleet, agent_id), tx.host, tx.now)
    if refusal := objection(view):
        raise UserError(refusal)
    return view


def no_monitor(desk: Desk, host: str) -> str | None:
    workspace = desk.ingest.workspace
    if is_monitored(workspace.fleet.hosts.get(host), workspace.now()):
        return None
    where = "" if host == workspace.store.host else f" on {host}"
    return f"no monitor runs{where}; start one with `agent-console monitor --detach`"


def catch_up(desk: Desk, sweep: bool = True) -> None:
    with desk.turn:
        desk.ingest.workspace.store.refresh()
        desk.ingest.changes(None if sweep else ())


def run_if_local(desk: Desk, job: Job | None) -> None:
    """Another host's job is left to that host's monitor."""
    from console.effects.jobs import JobRunner

    workspace = desk.ingest.workspace
    if job and job.host == workspace.store.host:
        JobRunner(workspace, workspace.config_or_defaults, desk.cancel).run(job.id)


def looks(desk: Desk, seconds: float) -> Iterator[None]:
    """Yields at once, then after each fresh look at the fleet, until the time is up."""
    deadline, sweep_at = time.monotonic() + seconds, 0.0
    yield
    while (started := time.monotonic()) < deadline and not desk.cancel.wait(_LOOK_SECONDS):
        catch_up(desk, sweep := started >= sweep_at)
        if sweep:
            sweep_at = time.monotonic() + max(_SWEEP_SECONDS, 5 * (time.monotonic() - started))
        yield


def wait_until(desk: Desk, seconds: float, condition: Callable[[], object]) -> bool:
    for _ in looks(desk, seconds):
        with desk.ingest.workspace.store.lock:
            if condition():
                return True
    return False
