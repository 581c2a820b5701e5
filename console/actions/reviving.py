"""Bringing back a dead session that was only found, as a terminal agent with the same id."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from console.actions import adding, reloading, steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.coding_agents.registry import program_named
from console.fleet.wording import spell_diagnosis
from console.rules.sessions import is_revivable, live_session
from console.transitions.journal import because, record
from console.transitions.recovery import recover
from console.workspace.monitor_environment import monitor_environment
from store.errors import UserError
from store.files import layout
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.sessions import Liveness


def revive(operator: Operator, request: Request, name: str) -> Iterator[Outcome]:
    workspace = operator.workspace
    with reloading.turn_to_edit(operator):
        dead = _checked(operator, name)
        assert dead.session is not None
        command, cwd = (dead.session.program,), Path(dead.session.cwd)
        wanted = Request((name,), command=command, cwd=cwd, terminal=True, continue_conversation=True)
        adding.drafted(workspace, wanted, takes_over=True).save()
        with workspace.store.write() as tx:
            record(
                tx, EventKind.RESUME, name, operator.actor, f"revived in a terminal{because(request.reason)}"
            )
        failure = reloading.put_in_force(operator, request, may_start=True)
    if failure:
        yield replace(failure, target=name, message=f"{name} is in {layout.CONFIG}, but {failure.message}")
    elif request.wait:
        yield Outcome(name, DONE, f"{name} is starting in a terminal of its own", final=False)
        yield _verified(operator, request, dead)
    else:
        yield Outcome(name, DONE, f"{name} is starting in a terminal of its own; not yet verified")


def _checked(operator: Operator, name: str) -> Agent:
    workspace, agent = operator.workspace, steps.agent_now(operator, name)
    if agent is None or agent.session is None or not is_revivable(agent):
        raise UserError(f"{name} is no longer dead; there is nothing to revive")
    if agent.host != workspace.store.host:
        raise UserError(f"{name} must be revived on {agent.host}, where its conversation is.")
    session, program = agent.session, program_named(agent.session.program)
    environ = monitor_environment(workspace) if reloading.is_monitored_here(workspace) else os.environ
    if environ is None or str(program.home(environ)) != session.home:
        raise UserError(
            f"the monitor here would not find the conversation of {name}, which is in {session.home}. "
            f"Revive it as its user, with `agent-console --home resume {name}`."
        )
    for sighting in program.sightings(Path(session.home)):
        if sighting.conversation_id == session.conversation_id and sighting.liveness is Liveness.ALIVE:
            raise UserError(f"the conversation of {name} already goes on; there is nothing to revive")
    return agent


def _verified(operator: Operator, request: Request, dead: Agent) -> Outcome:
    name = dead.id
    for _ in steps.looks(operator, request.timeout.total_seconds()):
        agent = steps.agent_now(operator, name)
        if agent is None or agent.runs.stays_stopped:
            return Outcome(name, FAILED, f"{name} ended before it was verified; read its log")
        if (agent.crashes.count > dead.crashes.count or agent.restraints.suspension) and (
            diagnosis := agent.crashes.diagnosis
        ):
            return Outcome(name, FAILED, f"{name} died again: {spell_diagnosis(diagnosis)}")
        if agent.runs.is_on and (session := live_session(agent)):
            with operator.workspace.store.write() as tx:
                if (now := tx.fleet.agents.get(name)) and now.crashes.down_since == dead.crashes.down_since:
                    recover(tx, now, operator.actor, "its session is alive again")
            if dead.session and session.conversation_id == dead.session.conversation_id:
                return Outcome(name, DONE, f"{name} is back in its conversation, verified")
            return Outcome(name, DONE, f"{name} is back in a fresh conversation, since the old one is gone")
    step = f"It may be at a dialog: `agent-console peek {name}`"
    return Outcome(name, UNVERIFIED, f"{name} is started, but its session has not appeared. {step}")
