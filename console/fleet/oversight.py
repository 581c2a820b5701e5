"""What this machine shows of its monitor and runs, where the store alone would mislead."""

import os
import shutil
from contextlib import suppress
from dataclasses import replace

from console.fleet.views import Summary
from console.rules.state import is_monitored
from console.runners.finding import FoundRun
from console.workspace.belonging import living_runs, recorded_runs, runs_of, spell_runs, why_not_ours
from console.workspace.workspace import Workspace
from store.files import layout
from store.files.holding import holders

_FULL_BELOW_BYTES = 1024 * 1024


def local_trouble(workspace: Workspace) -> str | None:
    """The cause and the next step, if agents go unsupervised for a reason that the store does not hold."""
    if workspace.clock.fixed or (workspace.options.read_only and workspace.options.database):
        return None  # a rehearsal, or a look into a backup
    runs = living_runs()
    is_watched = is_monitored(workspace.host, workspace.now())
    if not is_watched and (stall := _why_stalled(workspace)):
        return stall
    may_start = not (is_watched or workspace.read_only)
    if may_start and (refusal := why_not_ours(workspace.store, workspace.root, runs)):
        return refusal
    if not (strays := stray_runs(workspace, runs)):
        return None
    if is_watched or any(run.agent_id not in workspace.fleet.agents for run in strays):
        step = f"List them in {layout.CONFIG} and start or reload the monitor, or `kill -- -GROUP`"
    else:
        step = "`agent-console monitor --detach` adopts them"
    return f"running, but unknown to the database: {spell_runs(strays)}. {step}."


def stray_runs(workspace: Workspace, runs: list[FoundRun]) -> list[FoundRun]:
    """Those of these runs that belong to the workspace, and that its database does not know."""

    def unrecorded(among: list[FoundRun]) -> list[FoundRun]:
        recorded = recorded_runs(workspace.store)
        return [run for run in among if run.run_id not in recorded]

    if not (strays := unrecorded(runs_of(workspace.root, runs))):
        return []
    workspace.store.refresh()  # one may have begun since we last read, and another ended
    strays = unrecorded(strays)
    return [run for run in living_runs() if run in strays]


def with_trouble(summary: Summary, trouble: str | None) -> Summary:
    if trouble is None:
        return summary
    local, *others = summary.monitors
    return replace(summary, monitors=(replace(local, needs_attention=True, trouble=trouble), *others))


def _why_stalled(workspace: Workspace) -> str | None:
    pid = workspace.host.monitor_pid
    if pid is None:
        return None
    with suppress(OSError):
        if shutil.disk_usage(workspace.root).free < _FULL_BELOW_BYTES:
            return f"the disk that holds {workspace.root} is full, so nothing is recorded. Free some space."
    with suppress(OSError):
        locks = [entry.path for entry in os.scandir(workspace.root / layout.STATE / "locks")]
        if any(pid in holders(path) for path in locks if os.path.basename(path).startswith("monitor-")):
            return (
                f"pid {pid} lives, but is frozen or cannot write the database. "
                f"Read {layout.MONITOR_LOG}; continue it or end it."
            )
    return None
