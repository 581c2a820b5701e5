"""Resuming agents, and watching until they are really back."""

import shlex
from collections.abc import Generator, Iterator
from datetime import timedelta

from console.actions import steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Input, Operator, Outcome, Request
from console.actions.readiness import check_start
from console.effects.resume_command import resume_plan_of
from console.fleet.views import AgentView
from console.fleet.wording import next_steps, spell_diagnosis, spell_restart, spell_state
from console.owners.protocol import ResumePlan, ResumeRoute
from console.owners.registry import owner_of
from console.rules.causes import cause_key
from console.rules.restraints import is_braked, is_over_budget, let_on, with_new_budget
from console.rules.resuming import Safeguard, pardoned, plan_resume, safeguard_of, vouched_for
from console.rules.sessions import has_died, is_revivable
from console.transitions.brake import exempt_from_brake
from console.transitions.journal import because, note, record
from console.transitions.recovery import cancel_review, resume_agent
from store.db.queries import history
from store.durations import short_age
from store.errors import DatabaseAwayError, UserError
from store.files import layout
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.history import Event
from store.records.outbox import Job, JobKind
from store.records.vocabulary import Reason, SetbackKind, State

_SPACING = timedelta(milliseconds=250)
CROWD = 4
"""From this many agents with one cause, a few go first."""
_WAVE_GROWTH = 4
_WINDING_UP_SECONDS = 3.0


def objection(view: AgentView) -> str | None:
    agent, owner = view.agent, owner_of(view.agent)
    if agent.restraints.binding or is_revivable(agent):
        return None
    if has_died(agent):
        return f"{agent.id} has died. {' '.join(next_steps(view))}"
    if not owner.does_work:
        return f"{agent.id} only reviews; there is nothing to resume"
    is_resuming = view.state is State.RESUMING
    if view.state in (State.WORKING, State.IDLE) or (is_resuming and not agent.recovery.resume):
        return f"{agent.id} is {view.why or view.state}; there is nothing to resume"
    if is_resuming and owner.starts_runs and not view.needs_attention:
        return f"{agent.id} is already resuming; wait until it is verified"
    if view.reason is Reason.NEEDS_INPUT and agent.question:
        return f"{agent.id} waits for an answer; reply to {agent.question.task_id}"
    if view.reason is Reason.PERMISSION:
        return f"{agent.id} waits at a permission prompt; `approve` or `deny` it"
    if view.reason is Reason.NEEDS_INPUT and agent.session:
        return f"{agent.id} waits for an answer. {next_steps(view)[0]}"
    if view.state is State.UNKNOWN and owner.starts_runs and not agent.crashes.down_since:
        return f"{agent.id} is not known to be down: {view.why}"
    return None


def needs(view: AgentView) -> Input | None:
    return Input.REASON if safeguard_of(view.agent, view.state, view.policy) else None


def effect(operator: Operator, view: AgentView) -> str:
    workspace = operator.workspace
    if is_revivable(view.agent):
        return "Adds it to the config and continues it in a terminal, with a monitor if none runs."
    plan = resume_plan_of(view.agent, workspace.fleet.hosts.get(view.agent.host), workspace.root)
    first = f"Cancels {view.review.id}. " if view.review else ""
    return first + _spell_plan(plan, view)


def _spell_plan(plan: ResumePlan, view: AgentView) -> str:
    if plan.command:
        return f"Runs `{shlex.join(plan.command)}`, then waits for a sign of life."
    match plan.route:
        case ResumeRoute.IN_PLACE if is_braked(view.agent):
            return "Lets it go on, while the brake holds the others."
        case ResumeRoute.IN_PLACE:
            return "Lifts the hold, and grants the same budget again."
        case ResumeRoute.RESTART:
            stable_after = short_age(view.policy.stable_after)
            return f"{spell_restart(view.agent)}, and checks that it stays up {stable_after}."
        case ResumeRoute.MESSAGE:
            return "Sends it a message to go on, then waits until it is at work."
        case ResumeRoute.ORCHESTRATOR if view.agent.is_down_by_orchestrator:
            return (
                f"Clears its entry in {layout.CRASH_HISTORY}. The orchestrator may need a restart to notice."
            )
        case ResumeRoute.ORCHESTRATOR:
            return "Only waits for a sign of life: no resume_command is set, so restart it yourself."
    return "Tells it to proceed, then waits for a sign of life."


def perform(operator: Operator, request: Request) -> Iterator[Outcome]:
    """When many share one cause, one goes first, then four, then sixteen. Each wave must be verified."""
    agents = {name: steps.agent_now(operator, name) for name in request.targets}
    dead = [name for name, agent in agents.items() if agent and is_revivable(agent)]
    for name in dead:
        yield from _revive(operator, request, name)
    queues = _by_cause(operator, tuple(name for name in agents if name not in dead))
    size = 1 if request.wait else len(request.targets)
    while queues:
        waves = [queue if size == 1 and len(queue) < CROWD else queue[:size] for queue in queues]
        codes = yield from _resume_wave(operator, request, [name for wave in waves for name in wave])
        size *= _WAVE_GROWTH
        waiting = []
        for queue, wave in zip(queues, waves, strict=True):
            rest = queue[len(wave) :]
            if why := _why_halted(operator, wave, codes):
                yield from (
                    Outcome(name, FAILED, f"{name} was not resumed: {why}", tried=False) for name in rest
                )
            elif rest:
                waiting.append(rest)
        queues = waiting


def _revive(operator: Operator, request: Request, name: str) -> Iterator[Outcome]:
    from console.actions.reviving import revive  # what writes the config is slow to import

    try:
        yield from revive(operator, request, name)
    except DatabaseAwayError:
        raise
    except UserError as error:
        yield Outcome(name, error.exit_code, str(error))


def _by_cause(operator: Operator, agent_ids: tuple[str, ...]) -> list[list[str]]:
    queues: dict[str, list[str]] = {}
    for agent_id in dict.fromkeys(agent_ids):
        agent = steps.agent_now(operator, agent_id)
        cause = cause_key(agent.crashes.diagnosis) if agent and agent.cases.incident_id else None
        queues.setdefault(cause or agent_id, []).append(agent_id)
    return list(queues.values())


def _why_halted(operator: Operator, wave: list[str], codes: dict[str, int]) -> str | None:
    if operator.cancel.is_set():
        return "the resume was interrupted"
    if dead := next((name for name in wave if codes.get(name) == FAILED), None):
        return f"{dead} had the same cause and failed again"
    if unverified := next((name for name in wave if codes.get(name) == UNVERIFIED), None):
        return f"{unverified} had the same cause and is not verified. To resume all at once, give --no-wait"
    return None


def _resume_wave(
    operator: Operator, request: Request, wave: list[str]
) -> Generator[Outcome, None, dict[str, int]]:
    """Returns the code of each agent that was accepted."""
    watched: dict[str, Agent] = {}
    for position, agent_id in enumerate(wave):
        try:
            check_start(operator, agent_id, stops_it=True)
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
    obstacles = steps.Obstacles(operator)
    for _ in steps.looks(operator, request.timeout.total_seconds() if request.wait else 0):
        for agent_id in [name for name in watched if name not in codes]:
            if outcome := _outcome(operator, watched[agent_id]):
                codes[agent_id] = outcome.code
                yield outcome
            elif request.wait and agent_id not in told:
                told.add(agent_id)
                yield Outcome(agent_id, DONE, _on_its_way(operator, watched[agent_id]), final=False)
            elif request.wait:
                yield from obstacles.news_of(agent_id)
        if len(codes) == len(watched):
            break
    for agent_id in [name for name in watched if name not in codes]:
        codes[agent_id] = UNVERIFIED
        said = _on_its_way(operator, watched[agent_id])
        if request.wait:
            why = obstacles.of(agent_id) or f"no sign of life came in {waited}"
            yield Outcome(agent_id, UNVERIFIED, f"{said}\nIt is not verified: {why}.")
        else:
            yield Outcome(agent_id, DONE, f"{said}; not yet verified")
    return codes


def _commit(
    operator: Operator, request: Request, agent_id: str, delay: timedelta
) -> tuple[Agent, Job | None]:
    with operator.workspace.store.write() as tx:
        view = steps.checked(tx, agent_id, objection)
        overrules = safeguard_of(view.agent, view.state, view.policy) is Safeguard.OVERRULE
        if overrules and not (request.force and request.reason):
            is_blocked = view.agent.restraints.suspension is not None
            state = "blocked by a verdict" if is_blocked else f"held ({spell_state(view.state)})"
            raise UserError(f"{agent_id} is {state}. To overrule that, give --force and --reason TEXT.")
        was = f"{spell_state(view.state)}" + (f" ({view.reason})" if view.reason else "")
        record(
            tx,
            EventKind.RESUME,
            agent_id,
            operator.actor,
            f"resumed, having been {was}{because(request.reason)}",
        )
        summary = f"{operator.actor} resumed {agent_id}, which was {was}{because(request.reason)}"
        is_fix = request.reason is not None and view.agent.cases.incident_id is None
        ids = {"review_id": view.agent.cases.review_id, "incident_id": view.agent.cases.incident_id}
        note(tx, agent_id, summary, ("operator-resume",), view.reason or view.state, is_fix=is_fix, **ids)
        cancel_review(tx, agent_id, operator.actor, f"resumed by {operator.actor}")
        agent, plan = vouched_for(tx.fleet.agents[agent_id]), plan_resume(view.agent)
        if overrules:
            exempt_from_brake(tx, agent_id)
        if is_braked(agent):
            agent = let_on(agent, tx.now)
        elif is_over_budget(agent):
            agent = with_new_budget(agent, view.policy, tx.now)
        if plan.route is ResumeRoute.IN_PLACE:
            tx.put(agent)
            return agent, None
        if plan.route is not ResumeRoute.ORCHESTRATOR:
            agent = pardoned(agent)
        job = resume_agent(tx, agent, operator.actor, request.reason, tx.now + delay)
        return tx.fleet.agents[agent_id], job


def _outcome(operator: Operator, resumed: Agent) -> Outcome | None:
    """None while it is too early to tell."""
    name = resumed.id
    agent = steps.agent_now(operator, name)
    if agent is None and resumed.runs.session_has_ended:
        return Outcome(name, DONE, f"{name} is released; its session had already ended")
    if agent is None:
        return Outcome(name, UNVERIFIED, f"{name} left the fleet before it was verified")
    if resumed.recovery.resume is None:
        return Outcome(name, DONE, f"{name} goes on where it was held")
    if agent.recovery.setback or agent.restraints.hold or agent.runs.was_stopped_on_request:
        return Outcome(name, FAILED, _failure(agent))
    is_restarted = owner_of(agent).starts_runs
    if agent.recovery.resume is None:
        incident = resumed.cases.incident_id
        if incident and is_restarted:
            steps.wait_until(operator, _WINDING_UP_SECONDS, lambda: _is_wound_up(operator, incident))
        closed = f"; {incident} is closed" if incident else ""
        return Outcome(name, DONE, f"{name} is back, verified{closed}")
    needs_monitor = is_restarted or agent.host != operator.workspace.store.host
    if needs_monitor and (why := steps.no_monitor(operator, agent.host)):
        return Outcome(name, UNVERIFIED, f"{name} is resumed, but {why}")
    return None


def _failure(agent: Agent) -> str:
    setback, diagnosis = agent.recovery.setback, agent.crashes.diagnosis
    if setback is None:
        return f"{agent.id} was {'held' if agent.restraints.hold else 'stopped'} before it was verified"
    if setback.kind is not SetbackKind.DIED_AGAIN or diagnosis is None:
        return f"{agent.id} is not resumed: {setback.text}"
    evidence = f"\n{diagnosis.evidence}" if diagnosis.evidence else ""
    return f"{agent.id} {setback.text}: {spell_diagnosis(diagnosis)}{evidence}"


def _on_its_way(operator: Operator, agent: Agent) -> str:
    store, resume = operator.workspace.store, agent.recovery.resume
    with store.lock:
        is_queued = any(
            job.kind is JobKind.RESUME and job.subject == agent.id for job in store.fleet.jobs.values()
        )
    if is_queued:
        return f"{agent.id}: asked {agent.host} to resume it"
    sent = history(store, Event, 1, agent_id=agent.id, kind=EventKind.RESUME_SENT)
    if sent and resume and sent[0].at >= resume.at:
        return f"{agent.id}: {sent[0].summary}"
    return f"{agent.id} is restarting" if agent.runs.start_at else f"{agent.id} was told to proceed"


def _is_wound_up(operator: Operator, incident_id: str) -> bool:
    fleet = operator.workspace.fleet
    finishing = (job for job in fleet.jobs.values() if job.kind is JobKind.FINISH_TASK and not job.awaits)
    return fleet.incidents[incident_id].wound_up and all(job.subject != incident_id for job in finishing)
