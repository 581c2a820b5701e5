"""Putting the config in force, and watching until its agents have started and stopped."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from console.actions import monitors, steps
from console.actions.config_changes import Change, ConfigChanges, changes_by
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.config.env_files import EnvFileClosedError, check_env_files
from console.config.variables import without_terminal
from console.effects.locks import locked
from console.fleet.sampling import Sampler
from console.fleet.standing import agent_view
from console.fleet.views import MonitorView
from console.fleet.wording import current_diagnosis, some, spell_diagnosis
from console.rules.runs import is_outdated, lived
from console.workspace.workspace import Workspace
from store.errors import UserError
from store.files import layout
from store.records.agents import Agent

if TYPE_CHECKING:
    from console.config.model import Config

_UP_AFTER = timedelta(seconds=3)
"""Long enough for a script to fail on an import or a missing key."""
_TURN_SECONDS = 90.0


def objection(view: MonitorView) -> str | None:
    return None if view.is_local else f"the config of {view.host} must be changed on that host"


def is_monitored_here(workspace: Workspace) -> bool:
    """It creates nothing in a folder that has no state yet."""
    return (workspace.root / layout.STATE).is_dir() and monitors.is_lock_held(workspace)


def pending(workspace: Workspace, config: Config) -> ConfigChanges:
    return changes_by(config, workspace, is_monitored_here(workspace))


def reload(operator: Operator, request: Request) -> Iterator[Outcome]:
    """The console's reload, which starts a monitor if none runs."""
    workspace = operator.workspace
    with turn_to_edit(operator):
        if request.config_signature not in (None, workspace.config_signature()):
            raise UserError(f"{layout.CONFIG} changed again while you were asked. Reload once more.")
        changes = pending(workspace, workspace.read_config())
        failure = put_in_force(operator, request, may_start=True)
    said = f"reloaded: {changes.told() or 'no agent changed'}"
    yield failure or watch(operator, request, changes, Outcome(workspace.store.host, DONE, said))


def reload_running(operator: Operator, request: Request) -> Iterator[Outcome]:
    """`monitor reload`, which returns once the monitor has the config."""
    workspace = operator.workspace
    with turn_to_edit(operator):
        changes = pending(workspace, workspace.read_config())
        failure = put_in_force(operator, request, may_start=False)
    lines = [f"{change.value[0]} {names}" for change, names in changes.groups()]
    said = "\n".join(["the monitor has reloaded its config", *(lines or ["No agent changes"])])
    yield failure or Outcome(workspace.store.host, DONE, said)


@contextmanager
def turn_to_edit(operator: Operator) -> Iterator[None]:
    """One change at a time, from reading the file until it is in force, on a fleet that is current."""
    with locked(operator.workspace.root, "config", wait=_TURN_SECONDS) as is_ours:
        if not is_ours:
            raise UserError("another command is still changing the config. Try again when it has ended.")
        with operator.turn:
            operator.workspace.prepare_to_write()
            operator.workspace.store.refresh()
        yield


def refuse_other_edits(workspace: Workspace, changes: ConfigChanges, own: Collection[str] = ()) -> None:
    """Refuse to go on if edits that await a reload would end the run of any agent but these."""
    others = changes.apart_from(own)
    if others.of(Change.STOP, Change.RESTART):
        command = "monitor reload" if is_monitored_here(workspace) else "monitor --detach"
        raise UserError(
            f"nothing was changed: {layout.CONFIG} has other edits, and loading it {others.foretold()}. "
            f"Undo them, or run `agent-console {command}` first."
        )


def require_loadable(workspace: Workspace, config: Config) -> None:
    """Raise now what would make the monitor refuse this config, once it had been saved."""
    with suppress(EnvFileClosedError):
        check_env_files(config, workspace.store.host)


def put_in_force(operator: Operator, request: Request, may_start: bool) -> Outcome | None:
    """None once the monitor acts on the file; otherwise why it does not."""
    workspace = operator.workspace
    if may_start and not monitors.is_lock_held(workspace):
        *_, outcome = monitors.start(operator, request, without_terminal(os.environ))
    else:
        signature = workspace.config_signature()
        *_, outcome = monitors.reload(operator, request.reason)
        is_missed = workspace.host.config_signature != signature == workspace.config_signature()
        if outcome.code == DONE and is_missed:  # a monitor that was just starting had read the file already
            *_, outcome = monitors.reload(operator, request.reason)
    return None if outcome.code == DONE else outcome


def watch(operator: Operator, request: Request, changes: ConfigChanges, success: Outcome) -> Outcome:
    """`success`, once every start and stop is seen; otherwise that with what went wrong."""
    waiting = changes.of(Change.START, Change.RESTART, Change.STOP)
    fallen: dict[str, str] = {}
    for _ in steps.looks(operator, request.timeout.total_seconds() if request.wait else 0):
        for agent_id in list(waiting):
            agent = steps.agent_now(operator, agent_id)
            if changes.agents[agent_id] is Change.STOP:
                is_settled = agent is None or agent.runs.current is None
            elif agent and _has_fallen(changes.before.get(agent_id), agent):
                fallen[agent_id], is_settled = _why_down(operator.workspace, agent), True
            else:
                is_settled = agent is None or _is_up(operator.workspace, agent)
            if is_settled:
                waiting.remove(agent_id)
        if not waiting or steps.no_monitor(operator, operator.workspace.store.host):
            break
    if fallen:
        why = next(iter(fallen.values()))
        said = f"{some(list(fallen))} did not stay up: {why}\n{success.message}"
        return replace(success, code=FAILED, message=said)
    if waiting:
        said = f"{success.message}\nNot yet seen for {some(waiting)}; `agent-console status` will tell."
        return replace(success, code=UNVERIFIED if request.wait else DONE, message=said)
    return success


def _has_fallen(before: Agent | None, agent: Agent) -> bool:
    before = before or Agent(agent.id, agent.host, agent.first_seen)
    is_restrained = agent.restraints.active not in (None, before.restraints.active)
    left_daemon = agent.runs.early_exits is not None and agent.runs.early_exits.daemon is not None
    return agent.crashes.count > before.crashes.count or is_restrained or left_daemon


def _is_up(workspace: Workspace, agent: Agent) -> bool:
    """A run that has ended well counts too."""
    if agent.runs.current is None:
        return agent.runs.last_exit is not None or agent.runs.stays_stopped
    enough = min(_UP_AFTER, workspace.fleet.policy_of(agent).stable_after)
    is_new = agent.runs.is_on and agent.runs.current.started_at is not None and not is_outdated(agent)
    return is_new and lived(agent, workspace.now()) >= enough


def _why_down(workspace: Workspace, agent: Agent) -> str:
    with workspace.store.lock:
        view = agent_view(workspace.fleet, agent, workspace.store.host, workspace.now())
    diagnosis = current_diagnosis(view) or agent.crashes.diagnosis
    if diagnosis is None:
        return view.why or view.state
    lines, signs = [spell_diagnosis(diagnosis)], Sampler(workspace).sample([view]).get(agent.id)
    if shown := diagnosis.evidence or (signs and signs.last_line):
        lines.append(f"  {shown}")
    if diagnosis.fixes:
        lines.append(f"Fix: {diagnosis.fixes[0]}")
    return "\n".join(lines)
