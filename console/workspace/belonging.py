"""Which runs and which host's rows are this folder's, when state was lost, copied, moved or shared."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from console.rules.state import is_monitored
from console.runners.finding import FoundRun
from console.runners.registry import RUNNERS, runner_type
from store.db.store import Store
from store.errors import UserError
from store.files import layout
from store.records.hosts import Host

_NAMED = 5


def living_runs() -> list[FoundRun]:
    return [run for kind in RUNNERS for run in runner_type(kind).find_runs()]


def is_same_folder(one: str | Path, other: str | Path) -> bool:
    with suppress(OSError):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def runs_of(root: Path, runs: Iterable[FoundRun]) -> list[FoundRun]:
    is_here = cache(partial(is_same_folder, root))
    return [run for run in runs if is_here(run.workspace)]


def recorded_runs(store: Store, host: str | None = None) -> set[str]:
    """The ids of the current runs, of one host or of all."""
    with store.lock:
        agents = [agent for agent in store.fleet.agents.values() if host in (None, agent.host)]
    return {agent.runs.current.id for agent in agents if agent.runs.current}


def spell_runs(runs: list[FoundRun]) -> str:
    names = [f"{run.agent_id or 'an agent'} (process group {run.pid})" for run in runs[:_NAMED]]
    return ", ".join(names) + (f" and {len(runs) - _NAMED} more" if len(runs) > _NAMED else "")


def why_not_ours(store: Store, root: Path, runs: list[FoundRun]) -> str | None:
    """Why a monitor of this user, in this folder, must leave the host's runs alone."""
    if original := _original(store, root, runs):
        return (
            f"this is a copy of {original}, whose agents still run. Use that workspace, or stop its agents; "
            f"to make this one a fleet of its own, delete {layout.STATE}/ here."
        )
    if closed := [run for run in runs_of(root, runs) if not run.may_signal]:
        return (
            f"uid {closed[0].uid} runs {spell_runs(closed)}, and you may not signal that user's processes. "
            "Start the monitor as that user; `monitor stop --agents` then frees the fleet for another."
        )
    return None


def claim_host(store: Store, root: Path) -> None:
    """Tie the host's name in a shared database to this folder. Raises UserError if another folder has it."""
    here = os.path.realpath(root)
    if _host(store).workspace == here:
        return
    original = _original(store, root, living_runs()) if _host(store).workspace is None else None
    with store.write() as tx:
        host = _host(store)
        holder = host.workspace or original
        is_in_use = holder and (original or _may_be_workspace(holder) or is_monitored(host, tx.now))
        if holder and is_in_use and not is_same_folder(holder, root):
            raise UserError(
                f"in {store.database.name}, the host {host.name} is the workspace {holder}. "
                "Work there, or give this one its own AGENT_CONSOLE_HOST and agent ids, or its own "
                "database. If it has moved here, stop the old monitor and rename the old folder."
            )
        tx.put(replace(host, workspace=here))


def _host(store: Store) -> Host:
    return store.fleet.hosts.get(store.host) or Host(store.host)


def _original(store: Store, root: Path, runs: list[FoundRun]) -> str | None:
    """The other folder that runs what this store takes for its own."""
    recorded = recorded_runs(store, store.host)
    for run in runs:
        if run.run_id in recorded and not is_same_folder(run.workspace, root):
            return str(run.workspace)
    before = _host(store).workspace
    if before and not is_same_folder(before, root):  # for runs that cannot be found, such as containers
        with suppress(OSError):
            if any(path.stem in recorded for path in Path(before, layout.RUNS).iterdir()):
                return before
    return None


def _may_be_workspace(folder: str) -> bool:
    try:
        os.listdir(folder)
    except OSError as error:
        return isinstance(error, PermissionError)
    return layout.is_workspace(folder)
