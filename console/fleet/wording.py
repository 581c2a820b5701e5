"""The fleet in a few words, the same in the console and on the command line. Light to import."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from console.fleet.holds import enforcement_of
from console.fleet.session_wording import KeyOf, how_to_answer, no_key, session_headline
from console.fleet.views import AgentView, VitalSigns
from console.owners.protocol import Enforcement
from console.owners.registry import owner_of
from console.rules.early_exits import explain_early_exits
from console.rules.loops import spell_rut
from console.rules.runs import runs_despite_restraint
from console.rules.stuck import alarm_of, evidence_of, stuck_of
from console.rules.symptoms import Symptom
from console.rules.vitals import figures_of, has_own_figures
from console.runners.registry import restarts_itself, runner_type
from store.durations import short_age, spell_duration
from store.records.agents import Agent, Claim, RunnerSpec
from store.records.cases import OPERATOR
from store.records.diagnosis import Diagnosis, Source
from store.records.reports import Argument, Conditions
from store.records.vocabulary import Category, Reason, State
from store.sizes import MEGABYTE, short_size, spell_size
from store.text import mask

_EARLY_EXITS = (Reason.RESTART_LOOP, Reason.DAEMON)
_HOLD_NOTES = {
    Enforcement.FROZEN: "frozen",
    Enforcement.NOT_RESTARTED: "kept from restarting",
    Enforcement.HOOK: "its hook denies tool calls",
    Enforcement.DIRECTIVE: "not enforced: told by directive only",
    Enforcement.ADVICE: "advice only: another orchestrator runs it",
}


def spell_state(state: State) -> str:
    return state.replace("_", " ")


def spell_diagnosis(diagnosis: Diagnosis) -> str:
    known = diagnosis.category is not Category.UNKNOWN
    return _marked(diagnosis, f"{diagnosis.category}: {diagnosis.cause}" if known else diagnosis.cause)


def spell_cause(diagnosis: Diagnosis) -> str:
    return _marked(diagnosis, diagnosis.cause)


def _marked(diagnosis: Diagnosis, words: str) -> str:
    """A model's guess must never pass for a finding."""
    return f"(model) {words}" if diagnosis.source is Source.MODEL else words


def current_diagnosis(view: AgentView) -> Diagnosis | None:
    """A diagnosis counts only while the trouble that it explains lasts."""
    agent = view.agent
    if view.reason in _EARLY_EXITS:
        return explain_early_exits(agent)
    if view.state is State.STUCK and (run := agent.runs.current) and run.unwell:
        return run.unwell
    is_down = agent.restraints.suspension or agent.crashes.down_since or agent.cases.incident_id
    troubled = is_down or agent.work.failing
    return agent.crashes.diagnosis if troubled or view.reason is Reason.PROVIDER_LIMIT else None


def headline(view: AgentView, now: datetime) -> str:
    """Why the agent is in its state, or else what it is doing."""
    agent, review = view.agent, view.review
    diagnosis = current_diagnosis(view)
    cause = spell_diagnosis(diagnosis) if diagnosis else ""
    left = short_age(view.until - now) if view.until and view.until > now else None
    if view.reason in _EARLY_EXITS:
        return cause
    if view.stall and view.is_stalling_at_work:
        return f"stalling: {spell_rut(view.stall)}"
    if said := session_headline(view):
        return said
    match view.state:
        case State.IDLE if left:
            return f"next run in {left}"
        case State.SUSPENDED | State.PAUSED if agent.runs.is_on and runs_despite_restraint(agent):
            return "running: it was started from outside"
        case State.STUCK if agent.runs.current and agent.runs.current.unwell:
            return agent.runs.current.unwell.cause
        case State.SUSPENDED:
            return f"blocked: {diagnosis.cause}" if diagnosis and view.reason is Reason.VERDICT else cause
        case State.STOPPED if agent.runs.current:
            return "stopping"
        case State.STOPPED:
            return "by request" if view.reason else "finished"
        case State.ESCALATED if review:
            return f"{review.evidence}; {review.escalation}"
        case State.IN_REVIEW if review:
            vitals = agent.work.vitals
            why = figures_of(vitals) if has_own_figures(vitals) and not alarm_of(agent) else review.evidence
            return f"{why} → {'you' if review.reviewer_id == OPERATOR else review.reviewer_id}"
        case State.CRASHED if left:
            return f"restart in {left}; {cause}"
        case State.CRASHED if _awaits_restart(agent):
            return f"waits for its restart; {cause}"
        case State.CRASHED:
            return f"restarted; {cause}" if agent.runs.current else cause
        case State.PAUSED:
            what = diagnosis.cause if diagnosis and view.reason is Reason.PROVIDER_LIMIT else "cooldown"
            return f"{what}; {left} left" if left else f"{what}; due to end"
        case State.RESUMING if agent.recovery.resume:
            waits = (
                "verifying that it stays up" if owner_of(agent).starts_runs else "waiting for a sign of life"
            )
            return view.why or (f"starts in {left}" if left else waits)
        case State.WAITING:
            return _waiting_for(view, cause)
        case State.STUCK if stuck := stuck_of(agent, now, view.policy):
            return evidence_of(stuck, agent, now)
    return (
        view.why
        or (agent.work.doing if view.state is State.WORKING else None)
        or spell_claim(agent.claim)
        or (agent.runs.current.summary if agent.runs.current else None)
        or cause
    )


def _awaits_restart(agent: Agent) -> bool:
    run = agent.runs.current
    return run is not None and run.started_at is None and restarts_itself(run)


def _waiting_for(view: AgentView, cause: str) -> str:
    agent = view.agent
    if view.reason is Reason.PERMISSION:
        # An agent can write anything to its mailbox, so its session's word comes first.
        doing = agent.session.doing if agent.session and agent.session.request else agent.work.doing
        return f"permission for {doing}" if doing else "permission"
    if view.reason is Reason.NEEDS_INPUT and agent.question:
        return f"an answer to {agent.question.task_id} {agent.question.title}"
    if view.reason is Reason.BRAKE:
        return "held by the brake" + (
            ", but not enforced" if enforcement_of(agent) is Enforcement.DIRECTIVE else ""
        )
    if view.reason is Reason.BUDGET:
        return view.why or "its budget is spent"
    return cause or "needs a person"


def next_steps(view: AgentView, key_of: KeyOf = no_key) -> tuple[str, ...]:
    """What the operator should do, the most useful first. Empty when nothing is needed."""
    agent, diagnosis = view.agent, current_diagnosis(view)
    fixes = diagnosis.fixes if diagnosis else ()
    if view.is_stalling_at_work:
        way = "send it a hint" if agent.session else "change its task"
        return (f"Read its log; then {way}, or assign a reviewer",)
    if not view.needs_attention:
        return ()
    if view.reason in _EARLY_EXITS:
        return fixes
    match view.state:
        case State.SUSPENDED | State.PAUSED if agent.runs.is_on and runs_despite_restraint(agent):
            return ("Resume it, which restarts it under supervision, or stop it", *fixes)
        case State.STUCK if agent.runs.current and agent.runs.current.unwell:
            return fixes
        case State.ESCALATED:
            return ("Assign a reviewer, or give the verdict yourself",)
        case State.IN_REVIEW if view.review and view.review.reviewer_id == OPERATOR:
            return ("You are its reviewer: give the verdict, or choose another reviewer",)
        case State.IN_REVIEW:
            return ("Wait for the verdict, choose another reviewer, or give it yourself",)
        case State.UNKNOWN if agent.runs.current and agent.runs.current.lost:
            return (runner_type(agent.runs.current.runner.kind).lost_advice,)
        case State.UNKNOWN:
            return (f"Start the monitor on {agent.host}: agent-console monitor --detach",)
        case State.RESUMING if not owner_of(agent).is_governed:
            return ("Restart its orchestrator, which may not have noticed the resume",)
        case State.RESUMING:
            return ("Check that its process is alive, and read its log",)
        case State.STUCK if not owner_of(agent).is_governed:
            return ("Read its log; restart it through its orchestrator, or release its task",)
        case State.STUCK:
            return ("Read its log, then resume it or assign a reviewer",)
        case State.WAITING if view.reason is Reason.NEEDS_INPUT and agent.question:
            return (f"Reply to {agent.question.task_id}",)
        case State.WAITING if view.reason is Reason.BRAKE:
            by_key = f" with {key}, or" if (key := key_of("release-brake")) else ""
            return (f"Release the brake{by_key}: agent-console brake --release",)
        case State.WAITING if view.reason is Reason.BUDGET:
            return ("Resume it to grant the same budget again, or raise the budget first",)
        case State.WAITING if agent.session and agent.session.request:
            return how_to_answer(agent, key_of)
        case State.WAITING:
            return fixes or how_to_answer(agent, key_of)
    return fixes


def spell_runner(agent: Agent) -> str | None:
    """What runs the agent now, or else what will, unless that goes without saying."""
    run = agent.runs.current
    if (source := run or agent.setup) is None:
        return None
    runner = runner_type(source.runner.kind)
    described = runner.describe(source.runner)
    summary = run.summary if run else runner.describe_stopped(source.runner, agent.runner_memo)
    return f"{described}, {summary}" if described and summary else described


def spell_restart(agent: Agent) -> str:
    """What the monitor does to bring the agent back."""
    spec = agent.setup.runner if agent.setup else RunnerSpec()
    return f"The monitor {runner_type(spec.kind).restart_effect(spec, agent.runner_memo)}"


def spell_obstacle(agent: Agent) -> str | None:
    """What keeps a start or a stop from being seen, if its runner has said."""
    run = agent.runs.current
    if run is None:
        return None
    return run.lost or (run.unwell.cause if run.unwell and not run.stopping else None)


def spell_symptom(signs: VitalSigns, silence: timedelta) -> str | None:
    """A guess ends in a question mark, and comes with the figures behind it."""
    silent = f"silent {short_age(silence)}"
    match signs.symptom:
        case Symptom.LEAKING if signs.growth and signs.growth >= MEGABYTE:
            return f"leaking? {spell_memory(signs)}, +{short_size(signs.growth)}/min"
        case Symptom.LEAKING if signs.growth:
            return f"leaking? {spell_memory(signs)}, +{short_size(signs.growth * 60)}/h"
        case Symptom.NEAR_LIMIT:
            return f"near max_memory, at {spell_memory(signs)}"
        case Symptom.SPINNING:
            return f"spinning? {silent}, {spell_cpu(signs)} CPU"
        case Symptom.HUNG:
            return f"hung? {silent}, no CPU"
        case Symptom.SILENT:
            return silent
        case Symptom.BUSY:
            return f"busy, {spell_cpu(signs)} CPU"
    return None


def spell_command(agent: Agent) -> str | None:
    """Masked again, for secrets that were learned after it was stored."""
    return mask(agent.setup.command) if agent.setup and agent.setup.command else None


def spell_cpu(signs: VitalSigns) -> str | None:
    return None if signs.cpu_percent is None else f"{signs.cpu_percent:.0f}%"


def spell_memory(signs: VitalSigns) -> str | None:
    if signs.memory_bytes is None:
        return None
    return short_size(signs.memory_bytes) + ("+" if signs.is_memory_partial else "")


def spell_memory_in_full(agent: Agent, signs: VitalSigns) -> str:
    """What goes with the figure: how many processes it is of, and its limit."""
    limit = agent.setup.max_memory if agent.setup else None
    parts = (
        counted(signs.processes, "process") if signs.processes else None,
        f"limit {spell_size(limit)}" if limit else None,
    )
    return ", ".join(filter(None, parts))


def spell_margin(view: AgentView) -> str:
    """Derived figures are a guess, so they get no term of the policy."""
    vitals = view.agent.work.vitals
    if vitals is None or not vitals.derived or vitals.void_active:
        return view.margin or "unknown"
    if rut := alarm_of(view.agent) or view.stall:
        return "stalling" if rut.reason is Reason.STALL else "in a loop"
    return "some signs of trouble" if view.margin else "no sign of trouble"


def hold_note(agent: Agent) -> str | None:
    """How far a hold is really enforced."""
    if agent.restraints.hold is None:
        return None
    note, run = _HOLD_NOTES[enforcement_of(agent)], agent.runs.current
    why = runner_type(run.runner.kind).why_not_frozen(agent.runner_memo) if run else None
    return f"{note}; {why}" if why else note


def spell_conditions(conditions: Conditions) -> tuple[str, ...]:
    figures = (("max_risk", conditions.max_risk), ("min_coherence", conditions.min_coherence))
    times = (("cooldown", conditions.cooldown), ("probation", conditions.probation))
    return (
        *(f"{name} {value:g}" for name, value in figures if value is not None),
        *(f"{name} {spell_duration(value)}" for name, value in times if value is not None),
        *((f"instruction (not enforced): {conditions.instruction}",) if conditions.instruction else ()),
    )


def spell_argument(argument: Argument) -> str:
    parts = (argument.verdict, argument.gist, ", ".join(spell_conditions(argument.conditions)))
    return "; ".join(part.rstrip(".") for part in parts if part)


def spell_crash(status: str, cause: str) -> str:
    """How a run ended and why, where the cause says more than the status."""
    return cause if cause.startswith(status) else f"{status}: {cause}"


def spell_claim(claim: Claim | None) -> str | None:
    return " ".join(filter(None, (claim.task_id, claim.title))) if claim else None


def some(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return (
        f"{count} {noun}" if count == 1 else f"{count} {noun}{'es' if noun.endswith(('sh', 'ss')) else 's'}"
    )
