"""Makes the store agree with the runs that really live, before a monitor starts or signals anything."""

from console.effects.locks import lock_path
from console.monitor.log import log
from console.rules.runs import with_found_run
from console.runners.finding import FoundRun
from console.runners.registry import runner_type
from console.transitions.journal import MONITOR, record
from console.workspace.belonging import living_runs, recorded_runs, runs_of, spell_runs, why_not_ours
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.errors import UserError
from store.files import layout
from store.files.holding import holders
from store.records.events import EventKind


def survey(workspace: Workspace) -> list[FoundRun]:
    """The workspace's living runs, each ready for adoption. Raises UserError if they are not ours to take."""
    store, root, everywhere = workspace.store, workspace.root, living_runs()
    store.refresh()
    if refusal := why_not_ours(store, root, everywhere):
        raise UserError(refusal)
    of_other_hosts = recorded_runs(store) - recorded_runs(store, store.host)
    runs = [run for run in runs_of(root, everywhere) if run.run_id not in of_other_hosts]
    recorded = recorded_runs(store)
    if any(run.run_id not in recorded for run in runs) and (pid := _other_monitor(workspace)):
        raise UserError(
            f"a monitor with another database runs this workspace's agents, as pid {pid}. "
            "Use its --db and AGENT_CONSOLE_HOST, or stop it first."
        )
    for run in runs:
        runner_type(run.kind).prepare_adoption(root / layout.RUNS, run)
    return runs


def reclaim(tx: Transaction, runs: list[FoundRun]) -> None:
    """Make each run its agent's current one. One whose agent cannot take it is left running, and named."""
    living = {run.run_id for run in runs}
    for run in runs:
        agent = tx.fleet.agents.get(run.agent_id or "")
        current = agent.runs.current if agent else None
        if current and current.id == run.run_id:
            continue
        is_listed = agent and agent.host == tx.host and agent.setup and agent.setup.launch
        if agent is None or not is_listed or (current and current.id in living):
            log.warning("left running, since no listed agent can take it: %s", spell_runs([run]))
            continue
        tx.put(with_found_run(agent, run.run_id, run.kind, tx.now))
        record(tx, EventKind.STARTED, agent.id, MONITOR, "adopted a run that the database did not know")
        log.warning("adopted a run that the database did not know: %s", spell_runs([run]))


def _other_monitor(workspace: Workspace) -> int | None:
    ours = lock_path(workspace.root, f"monitor-{workspace.store.host}")
    others = (path for path in ours.parent.glob("monitor-*") if path != ours)
    return next((pid for path in others for pid in holders(path)), None)
