"""Starting, stopping, restarting and forgetting agents."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from console.actions import steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.fleet.views import AgentView
from console.fleet.wording import spell_diagnosis, spell_state
from console.rules.crashes import stopping
from console.transitions.journal import because, record
from console.transitions.recovery import cancel_review, retire
from store.db.transaction import Transaction
from store.durations import short_age
from store.errors import DatabaseAwayError, UserError
from store.records.agents import Agent
from store.records.vocabulary import Kind

Objection = Callable[[AgentView], str | None]


def _not_ours(view: AgentView) -> str | None:
    if view.agent.is_supervised:
        return None
    return f"{view.id} is not run by this monitor; only an agent with a command or container in the config is"


def restart_objection(view: AgentView) -> str | None:
    agent = view.agent
    if agent.is_supervised and (agent.suspension or agent.hold or agent.cooldown):
        return f"{view.id} is {'suspended' if agent.suspension else 'held'}; resume it instead"
    return _not_ours(view)


def start_objection(view: AgentView) -> str | None:
    runs = view.agent.run is not None and not view.agent.run.stopping
    is_on = runs or view.agent.resume is not None
    return restart_objection(view) or (
        f"{view.id} is already {'running' if runs else 'starting'}" if is_on else None
    )


def stop_objection(view: AgentView) -> str | None:
    agent = view.agent
    if agent.is_supervised and (agent.suspension or (agent.stopped_at and agent.start_at is None)):
        return f"{view.id} is already {spell_state(view.state)}"
    return _not_ours(view)


def forget_objection(view: AgentView) -> str | None:
    if view.agent.setup is not None or view.agent.run is not None:
        return f"{view.id} is in the config; remove it there, and reload the monitor"
    if view.agent.hold or (view.agent.suspension and view.agent.kind is not Kind.OBSERVED):
        return f"{view.id} is {spell_state(view.state)}; forgetting it would release it, so resume it first"
    return None


def stop_effect(operator: Operator, view: AgentView) -> str:
    first = f"Cancels {view.review.id}. " if view.review else ""
    return f"{first}Ends it with SIGTERM, then SIGKILL after {short_age(view.policy.stop_timeout)}."


def start(operator: Operator, request: Request) -> Iterator[Outcome]:
    return _change(operator, request, "start", start_objection, _started)


def restart(operator: Operator, request: Request) -> Iterator[Outcome]:
    return _change(operator, request, "restart", restart_objection, _started)


def stop(operator: Operator, request: Request) -> Iterator[Outcome]:
    def stopped(tx: Transaction, agent: Agent) -> Agent:
        cancel_review(tx, agent.id, operator.actor, f"stopped by {operator.actor}")
        return replace(
            stopping(tx.fleet.agents[agent.id]),
            stopped_at=tx.now,
            start_at=None,
            last_exit=None,
            crashed_at=None,
            resume=None,
            pause=agent.cooldown,
        )

    return _change(operator, request, "stop", stop_objection, stopped)


def forget(operator: Operator, request: Request) -> Iterator[Outcome]:
    for agent_id in request.targets:
        try:
            with operator.ingest.workspace.store.write() as tx:
                steps.checked(tx, agent_id, forget_objection)
                retire(tx, agent_id, operator.actor, f"forgotten{because(request.reason)}")
        except UserError as error:
            yield Outcome(agent_id, error.exit_code, str(error))
        else:
            yield Outcome(agent_id, DONE, f"{agent_id} is off the table; it returns if it shows life again")


def _started(tx: Transaction, agent: Agent) -> Agent:
    return replace(stopping(agent), start_at=tx.now, stopped_at=None, pause=None)


def _change(
    operator: Operator,
    request: Request,
    verb: str,
    objection: Objection,
    changed: Callable[[Transaction, Agent], Agent],
) -> Iterator[Outcome]:
    watched: dict[str, Agent] = {}
    for agent_id in dict.fromkeys(request.targets):
        try:
            with operator.ingest.workspace.store.write() as tx:
                before = steps.checked(tx, agent_id, objection).agent
                tx.put(changed(tx, before))
                record(tx, verb, agent_id, operator.actor, f"asked for a {verb}{because(request.reason)}")
            watched[agent_id] = before
        except DatabaseAwayError:
            raise
        except UserError as error:
            yield Outcome(agent_id, error.exit_code, str(error))
    for _ in steps.looks(operator, request.timeout.total_seconds() if request.wait else 0):
        for before in list(watched.values()):
            if outcome := _outcome(operator, verb, before):
                del watched[before.id]
                yield outcome
        if not watched:
            return
    for agent_id in watched:
        yield Outcome(
            agent_id, UNVERIFIED if request.wait else DONE, f"{agent_id}: the {verb} is not yet seen"
        )


def _outcome(operator: Operator, verb: str, before: Agent) -> Outcome | None:
    name = before.id
    agent = operator.ingest.workspace.fleet.agents.get(name)
    if agent is None or (verb == "stop" and agent.run is None):
        return Outcome(name, DONE, f"{name} is stopped")
    if verb != "stop":
        if agent.crashes > before.crashes and agent.diagnosis:
            return Outcome(name, FAILED, f"{name} did not stay up: {spell_diagnosis(agent.diagnosis)}")
        if agent.run and agent.run.started_at and not agent.run.stopping:
            return Outcome(
                name, DONE, f"{name} is running" + (f" as pid {agent.run.pid}" if agent.run.pid else "")
            )
        if agent.stopped_at:
            return Outcome(name, DONE, f"{name} ran, and has stopped again")
    if why := steps.no_monitor(operator, agent.host):
        return Outcome(name, UNVERIFIED, f"the {verb} of {name} is recorded, but {why}")
    return None
