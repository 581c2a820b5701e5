"""Assigning a reviewer, and the operator's own moves in a review."""

from collections.abc import Iterator
from datetime import datetime

from console.actions import steps
from console.actions.model import DONE, UNVERIFIED, Operator, Outcome, Request
from console.fleet.lookup import find_agent, find_review
from console.fleet.review_wording import spell_objections, ways_on
from console.fleet.standing import candidates_for, peers_of
from console.fleet.views import AgentView
from console.fleet.wording import spell_state
from console.owners.registry import owner_of
from console.rules.loops import spell_rut
from console.rules.reviewers import Candidate, best_of
from console.rules.stuck import evidence_of, stuck_of
from console.transitions.reviews import assign, make_move, open_review
from store.db.transaction import Transaction
from store.errors import UserError
from store.records.agents import Agent
from store.records.cases import OPERATOR, Review
from store.records.reports import Conditions
from store.records.vocabulary import Phase, Reason, State


def assign_objection(view: AgentView) -> str | None:
    is_overdue = view.state is State.RESUMING and view.needs_attention
    is_stuck = view.state is State.STUCK and view.agent.runs.early_exits is None
    if view.review or is_stuck or is_overdue or view.is_stalling_at_work:
        return None
    if view.state is State.STUCK:
        return f"{view.id} exits at once, so there is nothing to review; mend its command"
    rule = "only an agent that is stuck, stalling or in review gets a reviewer"
    return f"{view.id} is {spell_state(view.state)}; {rule}"


def verdict_objection(view: AgentView) -> str | None:
    return None if view.review else f"{view.id} has no open review"


def assign_effect(operator: Operator, view: AgentView) -> str:
    return f"Hands {view.review.id} to that reviewer." if view.review else "Holds it and opens a review."


def assign_reviewer(operator: Operator, request: Request) -> Iterator[Outcome]:
    with operator.workspace.store.write() as tx:
        target = request.targets[0]
        if is_review_id(target) and not (named := find_review(tx.fleet, target)).is_open:
            raise UserError(f"{named.id} is already {named.phase}")
        agent_id = find_review(tx.fleet, target).agent_id if is_review_id(target) else target
        view = steps.checked(tx, agent_id, assign_objection)
        reviewer, review = _choose(tx, view, request), view.review
        if review is None:
            review = open_review(tx, view.agent, *_trouble_of(view, tx.now), operator.actor, reviewer)
        nobody = _why_nobody(tx, view, review) if reviewer is None else None
        is_kept = view.review and reviewer == review.reviewer_id and review.phase is not Phase.ESCALATED
        if reviewer and not is_kept:
            review = assign(tx, review, reviewer, operator.actor, request.reason)
    steps.catch_up(operator, sweep=False)
    code, message = DONE, f"{reviewer} {'already' if is_kept else 'now'} reviews {agent_id} in {review.id}"
    if reviewer is None:
        message = f"{review.id} is open on {agent_id}, and escalated: {nobody}"
    elif owner_of(view.agent).starts_runs and (why := steps.no_monitor(operator, view.agent.host)):
        code, message = UNVERIFIED, f"{message}, but {why}"
    yield Outcome(agent_id, code, message, review_id=review.id, reviewer_id=reviewer)


def move(operator: Operator, request: Request) -> Iterator[Outcome]:
    with operator.workspace.store.write() as tx:
        review = find_review(tx.fleet, request.targets[0])
        idle = _idle_limits(tx.fleet.agents.get(review.agent_id), request.argument.conditions)
        review = make_move(tx, review, OPERATOR, operator.actor, request.phase, request.argument)
        agent = tx.fleet.agents[review.agent_id]
    steps.catch_up(operator, sweep=False)
    code, message = DONE, f"{review.id} now awaits the {review.stage}"
    if review.verdict:
        message = f"{review.id} is resolved: {_fate_of(agent, review)}"
        if idle:
            message += f"; it has reported no such figure, so {' and '.join(idle)} may limit nothing"
        if owner_of(agent).starts_runs and (why := steps.no_monitor(operator, agent.host)):
            code, message = UNVERIFIED, f"{message}, but {why}"
    yield Outcome(review.agent_id, code, message, review_id=review.id, reviewer_id=review.reviewer_id)


def is_review_id(name: str) -> bool:
    return name.upper().startswith("REV-")


def _trouble_of(view: AgentView, now: datetime) -> tuple[Reason, str]:
    """The reason and evidence for reviewing an agent that is stuck, stalling, or overdue after a resume."""
    if stuck := stuck_of(view.agent, now, view.policy):
        return stuck.reason, evidence_of(stuck, view.agent, now)
    if view.stall:
        return Reason.STALL, spell_rut(view.stall)
    return Reason.ACTIVITY_TIMEOUT, view.why or "no sign of life"


def _fate_of(agent: Agent, review: Review) -> str:
    if review.advisory:
        return "the verdict is advice"
    if agent.restraints.suspension:
        return f"{agent.id} is suspended"
    return f"{agent.id} cools down first" if agent.restraints.pause else f"{agent.id} resumes"


def _idle_limits(agent: Agent | None, conditions: Conditions) -> list[str]:
    """Limits on figures that the agent neither reports nor has derived for it."""
    vitals = agent.work.vitals if agent else None
    limits = (
        ("max_risk", conditions.max_risk, vitals and vitals.risk),
        ("min_coherence", conditions.min_coherence, vitals and vitals.coherence),
    )
    return [kind for kind, limit, figure in limits if limit is not None and figure is None]


def _choose(tx: Transaction, view: AgentView, request: Request) -> str | None:
    if request.reviewer == OPERATOR:
        return OPERATOR
    if request.reviewer is not None:
        find_agent(tx.fleet, request.reviewer)
    candidates = candidates_for(tx.fleet, view.agent, tx.host, tx.now, also=request.reviewer)
    if request.reviewer is None:
        return _best(tx, candidates, view)
    chosen = next(candidate for candidate in candidates if candidate.agent_id == request.reviewer)
    if chosen.objection and not (chosen.overridable and request.force and request.reason):
        step = "To override that, give --force and --reason TEXT." if chosen.overridable else "Name another."
        raise UserError(f"{chosen.agent_id} cannot review {view.id}: {chosen.objection}. {step}")
    return chosen.agent_id


def _best(tx: Transaction, candidates: list[Candidate], view: AgentView) -> str | None:
    passed_over = view.review.passed_over if view.review else ()
    best = best_of(candidates, passed_over) or best_of(candidates)  # an operator may ask one of them again
    if best is None and view.review:
        raise UserError(_why_nobody(tx, view, view.review))
    return best


def _why_nobody(tx: Transaction, view: AgentView, review: Review) -> str:
    others = peers_of(tx.fleet, view.agent, tx.host, tx.now)
    steps = "; or ".join(ways_on(review, others))
    return f"no reviewer is eligible ({'; '.join(spell_objections(others))}). Next: {steps}"
