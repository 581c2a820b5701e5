"""Starting, stopping, restarting and forgetting agents."""

from collections.abc import Callable, Iterator

from console.actions import steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.actions.readiness import check_start
from console.fleet.views import AgentView
from console.fleet.wording import spell_diagnosis, spell_state
from console.owners.registry import owner_of
from console.rules.runs import started_by_operator, stopped_by_operator
from console.runners.registry import runner_type
from console.transitions.journal import because, record
from console.transitions.recovery import cancel_review, retire
from store.db.transaction import Transaction
from store.durations import short_age
from store.errors import DatabaseAwayError, UserError
from store.records.agents import Agent
from store.records.events import EventKind

Objection = Callable[[AgentView], str | None]


def _not_ours(view: AgentView) -> str | None:
    if owner_of(view.agent).starts_runs:
        return None
    return f"{view.id} is not run by this monitor; only an agent that the config tells it how to start is"


def restart_objection(view: AgentView) -> str | None:
    restraints = view.agent.restraints
    if refusal := _not_ours(view):
        return refusal
    if restraints.binding:
        return f"{view.id} is {'suspended' if restraints.suspension else 'held'}; resume it instead"
    return None


def start_objection(view: AgentView) -> str | None:
    if refusal := restart_objection(view):
        return refusal
    if view.agent.runs.is_on:
        return f"{view.id} is already running"
    return f"{view.id} is already starting" if view.agent.recovery.resume else None


def stop_objection(view: AgentView) -> str | None:
    if refusal := _not_ours(view):
        return refusal
    runs = view.agent.runs
    if (view.agent.restraints.suspension and not runs.is_on) or (
        runs.stays_stopped and not view.needs_attention
    ):
        return f"{view.id} is already {spell_state(view.state)}"
    return None


def forget_objection(view: AgentView) -> str | None:
    agent = view.agent
    if agent.setup is not None and agent.setup.selected_by:
        return remove_objection(view)
    if agent.setup is not None:
        return f"{view.id} is in the config; take it out with `agent-console remove {table_name(agent)}`"
    if agent.runs.current is not None:
        return f"{view.id} has left the config, and leaves the table once it has stopped"
    if agent.restraints.hold or (agent.restraints.suspension and not agent.is_down_by_orchestrator):
        return f"{view.id} is {spell_state(view.state)}; forgetting it would release it, so resume it first"
    return None


def table_name(agent: Agent) -> str:
    """The name of its table in the config."""
    return (agent.setup.replica_of if agent.setup else None) or agent.id


def selection_objection(agent: Agent) -> str | None:
    if agent.setup and (selection := agent.setup.selected_by):
        return f"{agent.id} is found by the config's {selection}; change that, or its labels"
    return None


def remove_objection(view: AgentView) -> str | None:
    if refusal := selection_objection(view.agent):
        return refusal
    return None if view.agent.setup else f"{view.id} is not in the config; forget it instead"


def env_objection(view: AgentView) -> str | None:
    setup = view.agent.setup
    if setup is None:
        return f"{view.id} is not in the config, so its variables are set where it is started"
    runner = runner_type(setup.runner.kind)
    if not runner.runs_command:
        return f"{view.id} is a {runner.noun}, whose variables are set when it is created"
    return None


def stop_effect(operator: Operator, view: AgentView) -> str:
    first = f"Cancels {view.review.id}. " if view.review else ""
    source, policy = view.agent.runs.current or view.agent.setup, view.policy
    if source and (effect := runner_type(source.runner.kind).stop_effect):
        return first + effect
    return f"{first}Ends it with {policy.stop_signal}, then SIGKILL after {short_age(policy.stop_timeout)}."


def start(operator: Operator, request: Request) -> Iterator[Outcome]:
    return _change(operator, request, EventKind.START, start_objection, _started)


def restart(operator: Operator, request: Request) -> Iterator[Outcome]:
    return _change(operator, request, EventKind.RESTART, restart_objection, _started)


def stop(operator: Operator, request: Request) -> Iterator[Outcome]:
    def stopped(tx: Transaction, agent: Agent) -> Agent:
        cancel_review(tx, agent.id, operator.actor, f"stopped by {operator.actor}")
        return stopped_by_operator(tx.fleet.agents[agent.id], tx.now)

    return _change(operator, request, EventKind.STOP, stop_objection, stopped)


def forget(operator: Operator, request: Request) -> Iterator[Outcome]:
    for agent_id in request.targets:
        try:
            with operator.workspace.store.write() as tx:
                steps.checked(tx, agent_id, forget_objection)
                retire(tx, agent_id, operator.actor, f"forgotten{because(request.reason)}")
        except UserError as error:
            yield Outcome(agent_id, error.exit_code, str(error))
        else:
            yield Outcome(agent_id, DONE, f"{agent_id} is off the table; it returns if it shows life again")


def _started(tx: Transaction, agent: Agent) -> Agent:
    return started_by_operator(agent, tx.now)


def _change(
    operator: Operator,
    request: Request,
    verb: EventKind,
    objection: Objection,
    changed: Callable[[Transaction, Agent], Agent],
) -> Iterator[Outcome]:
    watched: dict[str, Agent] = {}
    for agent_id in dict.fromkeys(request.targets):
        try:
            if verb is not EventKind.STOP:
                check_start(operator, agent_id, stops_it=verb is EventKind.RESTART)
            with operator.workspace.store.write() as tx:
                before = steps.checked(tx, agent_id, objection).agent
                tx.put(changed(tx, before))
                record(tx, verb, agent_id, operator.actor, f"asked for a {verb}{because(request.reason)}")
            watched[agent_id] = before
        except DatabaseAwayError:
            raise
        except UserError as error:
            yield Outcome(agent_id, error.exit_code, str(error))
    obstacles = steps.Obstacles(operator)
    for _ in steps.looks(operator, request.timeout.total_seconds() if request.wait else 0):
        for before in list(watched.values()):
            if outcome := _outcome(operator, verb, before):
                del watched[before.id]
                yield outcome
            elif request.wait:
                yield from obstacles.news_of(before.id)
        if not watched:
            return
    for agent_id in watched:
        said = ": ".join(filter(None, (agent_id, f"the {verb} is not yet seen", obstacles.of(agent_id))))
        yield Outcome(agent_id, UNVERIFIED if request.wait else DONE, said)


def _outcome(operator: Operator, verb: EventKind, before: Agent) -> Outcome | None:
    name = before.id
    agent = steps.agent_now(operator, name)
    if agent is None or (verb is EventKind.STOP and agent.runs.current is None):
        return Outcome(name, DONE, f"{name} is stopped")
    if verb is not EventKind.STOP:
        if agent.crashes.count > before.crashes.count and agent.crashes.diagnosis:
            return Outcome(
                name, FAILED, f"{name} did not stay up: {spell_diagnosis(agent.crashes.diagnosis)}"
            )
        if (run := agent.runs.current) and run.started_at and not run.stopping:
            return Outcome(
                name, DONE, f"{name} is running as pid {run.pid}" if run.pid else f"{name} is running"
            )
        has_run = agent.runs.current is None and agent.work.since != before.work.since
        if agent.runs.stopped_at or has_run:
            return Outcome(name, DONE, f"{name} ran, and has stopped again")
    if why := steps.no_monitor(operator, agent.host):
        return Outcome(name, UNVERIFIED, f"the {verb} of {name} is recorded, but {why}")
    return None
