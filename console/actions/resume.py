"""Resuming agents, and watching until they are really back."""

import shlex
from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import timedelta

from console.actions import steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Input, Operator, Outcome, Request
from console.effects.resume_command import resume_command_of
from console.fleet.views import AgentView
from console.fleet.wording import spell_diagnosis, spell_state
from console.ingest.roster import setup_of
from console.rules.reports import with_budget_renewed
from console.rules.resuming import pardoned
from console.rules.vitals import reports_unsafe
from console.transitions.journal import because, note, record
from console.transitions.recovery import FINISHED, cancel_review, resume_agent
from store.db.queries import history
from store.durations import short_age
from store.errors import DatabaseAwayError, UserError
from store.files import layout
from store.records.agents import Agent
from store.records.history import Event
from store.records.outbox import Job, JobKind
from store.records.vocabulary import Kind, Reason, State

_SPACING = timedelta(milliseconds=250)
CROWD = 4
"""From this many agents with one cause, a few go first."""
_WAVE_GROWTH = 4
_PAPERWORK_SECONDS = 3.0


def objection(view: AgentView) -> str | None:
    agent = view.agent
    if is_guarded(agent) or agent.suspension:
        return None
    if agent.kind is Kind.REVIEWER:
        return f"{agent.id} only reviews; there is nothing to resume"
    if view.state in (State.WORKING, State.IDLE) or (view.state is State.RESUMING and not agent.resume):
        return f"{agent.id} is {view.why or view.state}; there is nothing to resume"
    if view.state is State.RESUMING and agent.is_supervised and not view.needs_attention:
        return f"{agent.id} is already resuming; wait until it is verified"
    if view.reason is Reason.NEEDS_INPUT and agent.question:
        return f"{agent.id} waits for an answer; reply to {agent.question.task_id}"
    if view.reason is Reason.PERMISSION:
        return f"{agent.id} waits at a permission prompt; answer it in its own terminal"
    if view.state is State.UNKNOWN and agent.is_supervised and not agent.crashed_at:
        return f"{agent.id} is not known to be down: {view.why}"
    return None


def is_guarded(agent: Agent) -> bool:
    """Held, or blocked by a verdict: resuming it overrules someone."""
    return bool(
        agent.hold or agent.cooldown or (agent.suspension and agent.suspension.reason is Reason.VERDICT)
    )


def _is_over_budget(agent: Agent) -> bool:
    return agent.hold is not None and agent.hold.reason is Reason.BUDGET


def _goes_on_in_place(agent: Agent) -> bool:
    """An agent that only spent its budget was not stuck, so it needs no new run."""
    is_alive = not agent.is_supervised or (agent.run is not None and not agent.run.stopping)
    return _is_over_budget(agent) and is_alive and agent.suspension is None


def needs(view: AgentView) -> Input | None:
    is_unsafe = view.state is State.STUCK and reports_unsafe(view.agent.vitals, view.policy)
    return Input.REASON if is_guarded(view.agent) or is_unsafe else None


def effect(operator: Operator, view: AgentView) -> str:
    agent, workspace = view.agent, operator.ingest.workspace
    first = f"Cancels {view.review.id}. " if view.review else ""
    if _goes_on_in_place(agent):
        return "Lifts the hold, and grants the same budget again."
    if agent.is_supervised:
        proof = short_age(view.policy.stable_after)
        return f"{first}The monitor restarts it, and checks that it stays up {proof}."
    if command := resume_command_of(agent, workspace.fleet.hosts.get(agent.host), workspace.root):
        return f"{first}Runs `{shlex.join(command)}`, then waits for a sign of life."
    if agent.kind is Kind.OBSERVED and not (agent.suspension or agent.crashed_at):
        return f"{first}Only waits for a sign of life: no resume_command is set, so restart it yourself."
    if agent.kind is Kind.OBSERVED:
        return (
            f"{first}Clears its entry in {layout.CRASH_HISTORY}. "
            "The orchestrator may need a restart to notice."
        )
    return f"{first}Tells it to proceed, then waits for a sign of life."


def perform(operator: Operator, request: Request) -> Iterator[Outcome]:
    """When many share one cause, one goes first, then four, then sixteen; a death halts the rest."""
    agents = operator.ingest.workspace.fleet.agents
    queues: dict[str, list[str]] = {}
    for agent_id in dict.fromkeys(request.targets):
        agent = agents.get(agent_id)
        cause = agent.diagnosis.cause if agent and agent.diagnosis and agent.incident_id else None
        queues.setdefault(cause or agent_id, []).append(agent_id)
    size = 1 if request.wait else len(request.targets)
    while queues:
        waves = {
            c: queue if len(queue) < CROWD and size == 1 else queue[:size] for c, queue in queues.items()
        }
        codes = yield from _resume_wave(operator, request, [name for wave in waves.values() for name in wave])
        size = len(request.targets) if UNVERIFIED in codes.values() else size * _WAVE_GROWTH
        for cause, wave in waves.items():
            rest = queues.pop(cause)[len(wave) :]
            dead = next((name for name in wave if codes.get(name) == FAILED), None)
            if dead or operator.cancel.is_set():
                why = f"{dead} had the same cause and failed again" if dead else "the resume was interrupted"
                yield from (
                    Outcome(name, FAILED, f"{name} was not resumed: {why}", tried=False) for name in rest
                )
            elif rest:
                queues[cause] = rest


def _resume_wave(
    operator: Operator, request: Request, wave: list[str]
) -> Generator[Outcome, None, dict[str, int]]:
    """Returns the code of each agent that was accepted."""
    watched: dict[str, Agent] = {}
    for position, agent_id in enumerate(wave):
        try:
            watched[agent_id], job = _commit(operator, request, agent_id, position * _SPACING)
        except DatabaseAwayError:
            raise
        except UserError as error:
            yield Outcome(agent_id, error.exit_code, str(error))
            continue
        steps.run_if_local(operator, job)
    steps.catch_up(operator)
    waited = short_age(request.timeout)
    codes: dict[str, int] = {}
    told: set[str] = set()
    for _ in steps.looks(operator, request.timeout.total_seconds() if request.wait else 0):
        for agent_id in [name for name in watched if name not in codes]:
            if outcome := _outcome(operator, watched[agent_id]):
                codes[agent_id] = outcome.code
                yield outcome
            elif request.wait and agent_id not in told:
                told.add(agent_id)
                yield Outcome(agent_id, DONE, _on_its_way(operator, watched[agent_id]), final=False)
        if len(codes) == len(watched):
            break
    for agent_id in [name for name in watched if name not in codes]:
        codes[agent_id] = UNVERIFIED
        said = _on_its_way(operator, watched[agent_id])
        if request.wait:
            yield Outcome(
                agent_id, UNVERIFIED, f"{said}\nIt is not verified: no sign of life came in {waited}."
            )
        else:
            yield Outcome(agent_id, DONE, f"{said}; not yet verified")
    return codes


def _commit(
    operator: Operator, request: Request, agent_id: str, delay: timedelta
) -> tuple[Agent, Job | None]:
    with operator.ingest.workspace.store.write() as tx:
        view = steps.checked(tx, agent_id, objection)
        if is_guarded(view.agent) and not (request.force and request.reason):
            state = "blocked by a verdict" if view.agent.suspension else f"held ({spell_state(view.state)})"
            raise UserError(f"{agent_id} is {state}. To overrule that, give --force and --reason TEXT.")
        if _awaits_reload(operator, view.agent):
            raise UserError(
                f"{agent_id} has changed in the config. Run `agent-console monitor reload` first."
            )
        was = f"{spell_state(view.state)}" + (f" ({view.reason})" if view.reason else "")
        record(tx, "resume", agent_id, operator.actor, f"resumed, having been {was}{because(request.reason)}")
        summary = f"{operator.actor} resumed {agent_id}, which was {was}{because(request.reason)}"
        is_fix = request.reason is not None and view.agent.incident_id is None
        ids = {"session_id": view.agent.session_id, "incident_id": view.agent.incident_id}
        note(tx, agent_id, summary, ("operator-resume",), view.reason or view.state, is_fix=is_fix, **ids)
        cancel_review(tx, agent_id, operator.actor, f"resumed by {operator.actor}")
        agent, job = replace(tx.fleet.agents[agent_id], probation=None, auto_resumes=()), None
        if _is_over_budget(agent):
            agent = with_budget_renewed(agent)
        if _goes_on_in_place(view.agent):
            tx.put(replace(agent, hold=None, quiet_since=tx.now))
        else:
            agent = agent if agent.kind is Kind.OBSERVED else pardoned(agent)
            job = resume_agent(tx, agent, operator.actor, request.reason)
            if agent.is_supervised:
                tx.put(replace(tx.fleet.agents[agent_id], start_at=tx.now + delay))
        return tx.fleet.agents[agent_id], job


def _awaits_reload(operator: Operator, agent: Agent) -> bool:
    """Its fix is in the file, but the monitor would start it the old way."""
    if not (operator.ingest.config_problem and agent.setup and agent.is_supervised):
        return False
    workspace = operator.ingest.workspace
    entry = workspace.config_or_defaults.agents.get(agent.id) if agent.host == workspace.store.host else None
    return entry is not None and setup_of(entry).launch != agent.setup.launch


def _outcome(operator: Operator, resumed: Agent) -> Outcome | None:
    """None while it is too early to tell."""
    workspace, name = operator.ingest.workspace, resumed.id
    agent = workspace.fleet.agents.get(name)
    if agent is None and resumed.last_exit == FINISHED:
        return Outcome(name, DONE, f"{name} is released; its session had already ended")
    if agent is None:
        return Outcome(name, UNVERIFIED, f"{name} left the fleet before it was verified")
    if resumed.resume is None:
        return Outcome(name, DONE, f"{name} goes on with a fresh budget")
    if agent.setback or agent.hold or (agent.stopped_at and agent.last_exit is None):
        return Outcome(name, FAILED, _failure(agent))
    if agent.resume is None:
        incident = resumed.incident_id
        if incident and agent.is_supervised:
            steps.wait_until(operator, _PAPERWORK_SECONDS, lambda: _is_wound_up(operator, incident))
        return Outcome(
            name, DONE, f"{name} is back, verified" + (f"; {incident} is closed" if incident else "")
        )
    if (agent.is_supervised or agent.host != workspace.store.host) and (
        why := steps.no_monitor(operator, agent.host)
    ):
        return Outcome(name, UNVERIFIED, f"{name} is resumed, but {why}")
    return None


def _failure(agent: Agent) -> str:
    if agent.setback is None:
        return f"{agent.id} was {'held' if agent.hold else 'stopped'} before it was verified"
    if "again after its resume" not in agent.setback or agent.diagnosis is None:
        return f"{agent.id} is not resumed: {agent.setback}"
    evidence = f"\n{agent.diagnosis.evidence}" if agent.diagnosis.evidence else ""
    return f"{agent.id} {agent.setback}: {spell_diagnosis(agent.diagnosis)}{evidence}"


def _on_its_way(operator: Operator, agent: Agent) -> str:
    store = operator.ingest.workspace.store
    with store.lock:
        is_queued = any(
            job.kind is JobKind.RESUME and job.subject == agent.id for job in store.fleet.jobs.values()
        )
    if is_queued:
        return f"{agent.id}: asked {agent.host} to resume it"
    sent = history(store, Event, 1, agent_id=agent.id, kind="resume_sent")
    if sent and agent.resume and sent[0].at >= agent.resume.at:
        return f"{agent.id}: {sent[0].summary}"
    return f"{agent.id} is restarting" if agent.is_supervised else f"{agent.id} was told to proceed"


def _is_wound_up(operator: Operator, incident_id: str) -> bool:
    fleet = operator.ingest.workspace.fleet
    finishing = (job for job in fleet.jobs.values() if job.kind is JobKind.FINISH_TASK and not job.awaits)
    return fleet.incidents[incident_id].wound_up and all(job.subject != incident_id for job in finishing)
