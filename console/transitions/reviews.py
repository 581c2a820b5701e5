"""Opening a review, moving in it, and executing its verdict."""

from dataclasses import replace

from console.fleet.review_wording import scene_of
from console.fleet.standing import candidates_for
from console.fleet.wording import spell_argument
from console.owners.registry import owner_of
from console.rules import reviews as review_rules
from console.rules.restraints import held_for_review, on_probation, out_of_review, suspended
from console.rules.reviewers import STAYS_WELL_FOR, best_of
from console.transitions.incidents import open_incident
from console.transitions.journal import MONITOR, because, note, order, record, shortened
from console.transitions.recovery import resume_agent
from store.db.transaction import Transaction
from store.errors import UserError
from store.records.agents import Agent
from store.records.cases import OPERATOR, Review
from store.records.diagnosis import Diagnosis
from store.records.events import EventKind
from store.records.history import Message
from store.records.outbox import JobKind
from store.records.reports import Argument, Conditions
from store.records.vocabulary import Category, Phase, Reason, Verdict

_NOBODY = "no reviewer was eligible when it opened"


def open_review(
    tx: Transaction, agent: Agent, reason: Reason, evidence: str, actor: str, reviewer_id: str | None = None
) -> Review:
    """Hold the agent, and give it the named reviewer or else the best."""
    mark_relapse(tx, agent.id)
    advisory = not owner_of(agent).is_governed
    number = tx.fleet.reviews.total + 1
    review = Review(f"REV-{number}", agent.id, reason, evidence, tx.now, tx.now, tx.now, advisory=advisory)
    if reviewer_id is None and not advisory:
        reviewer_id = best_reviewer(tx, agent, review)
    review = replace(review, reviewer_id=reviewer_id, scene=scene_of(agent))
    if reviewer_id is None:
        review = review_rules.escalated(
            review, "another orchestrator runs this agent" if advisory else _NOBODY
        )
    tx.put(review)
    tx.put(held_for_review(agent, review.id, reason, tx.now))
    chosen = f"reviewer {reviewer_id}" if reviewer_id else f"escalated, as {review.escalation}"
    record(tx, EventKind.DIALECTIC_TRIGGERED, agent.id, actor, f"opened {review.id}, {chosen}: {evidence}")
    summary = (
        f"Triggered dialectic for stuck agent {shortened(agent.id)}... "
        f"(Reason: {reason}, Reviewer: {shortened(reviewer_id or 'none')}...)"
    )
    tags = ("dialectic-trigger", "stuck-agent", "unsafe-recovery")
    note(tx, agent.id, summary, tags, reason, review_id=review.id)
    return review


def best_reviewer(tx: Transaction, agent: Agent, review: Review) -> str | None:
    return best_of(candidates_for(tx.fleet, agent, tx.host, tx.now), review.passed_over)


def assign(tx: Transaction, review: Review, reviewer_id: str, actor: str, why: str | None) -> Review:
    review = review_rules.with_reviewer(review, reviewer_id, tx.now)
    tx.put(review)
    summary = f"{reviewer_id} now reviews {review.agent_id} in {review.id}{because(why)}"
    record(tx, EventKind.REVIEWER_ASSIGNED, review.agent_id, actor, summary)
    note(tx, review.agent_id, summary, ("reviewer-assigned",), review.reason, review_id=review.id)
    _wake_reviewer(tx, review)
    return review


def replace_reviewer(tx: Transaction, review: Review, why: str) -> Review:
    """The next eligible one, or else the operator."""
    assert review.reviewer_id is not None
    review = replace(review, passed_over=(*review.passed_over, review.reviewer_id), reviewer_id=None)
    if successor := best_reviewer(tx, tx.fleet.agents[review.agent_id], review):
        return assign(tx, review, successor, MONITOR, why)
    return escalate(tx, review, f"{why}, and no other reviewer was eligible then")


def escalate(tx: Transaction, review: Review, why: str) -> Review:
    review = review_rules.escalated(review, why)
    tx.put(review)
    summary = f"{review.id} needs an operator: {why}"
    record(tx, EventKind.ESCALATED, review.agent_id, MONITOR, summary)
    note(tx, review.agent_id, summary, ("escalation",), review.reason, review_id=review.id)
    return review


def draft_thesis(tx: Transaction, review: Review) -> Review:
    """The agent is stuck, so the monitor speaks for it, from the evidence alone."""
    agent = tx.fleet.agents[review.agent_id]
    policy = tx.fleet.policy_of(agent)
    fitting = review_rules.fitting_conditions(agent.work.vitals)
    known = (
        ("last doing", agent.work.doing),
        ("last error", agent.work.last_error),
        ("task", agent.claim and agent.claim.title),
    )
    argument = Argument(
        root_cause=f"Not known. The evidence: {review.evidence}",
        reasoning="; ".join(f"{name}: {text}" for name, text in known if text) or None,
        conditions=Conditions(
            policy.max_risk if "max_risk" in fitting else None,
            policy.min_coherence if "min_coherence" in fitting else None,
        ),
    )
    tx.add(Message(review.id, tx.now, Phase.THESIS, MONITOR, argument, drafted=True))
    review = review_rules.after_move(review, agent.id, argument, tx.now)
    tx.put(review)
    record(tx, EventKind.THESIS_DRAFTED, agent.id, MONITOR, f"drafted the thesis of {review.id}")
    _wake_reviewer(tx, review)
    return review


def make_move(
    tx: Transaction, review: Review, mover: str, actor: str, phase: Phase, argument: Argument
) -> Review:
    """`mover` is an agent's id or `operator`; `actor` names who that was."""
    policy = tx.fleet.policy_of(tx.fleet.agents.get(review.agent_id))
    if refusal := review_rules.refusal_of(review, mover, phase, argument, policy):
        raise UserError(refusal)
    tx.add(Message(review.id, tx.now, phase, mover, argument))
    review = review_rules.after_move(review, mover, argument, tx.now)
    if argument.verdict:
        review = replace(review, outcome=f"{argument.verdict}, by {actor if mover == OPERATOR else mover}")
    tx.put(review)
    kind = EventKind.VERDICT if argument.verdict else EventKind(phase)
    record(tx, kind, review.agent_id, actor, f"{kind} in {review.id}: {spell_argument(argument)}")
    if argument.verdict:
        _execute(tx, review, argument, actor)
    elif mover != review.reviewer_id:
        _wake_reviewer(tx, review)
    return review


def mark_relapse(tx: Transaction, agent_id: str) -> None:
    """Trouble within the hour counts against the review that let this agent go."""
    for review in tx.fleet.reviews.with_settled(tx.now - STAYS_WELL_FOR):
        if review.agent_id == agent_id and review.verdict is Verdict.RESUME and review.closed_at:
            is_recent = tx.now - review.closed_at < STAYS_WELL_FOR
            tx.put(replace(review, relapsed=review.relapsed or is_recent))


def _wake_reviewer(tx: Transaction, review: Review) -> None:
    """A coding session at its prompt would never look at its directive."""
    reviewer = tx.fleet.agents.get(review.reviewer_id or "")
    if reviewer and reviewer.session and review_rules.turn_of(review) == reviewer.id:
        text = (
            f"agent-console asks you to review the stuck agent {review.agent_id}: {review.id} awaits your "
            f"{review.stage}. Its check_in tool, or `agent-console checkin`, gives you the brief."
        )
        order(tx, JobKind.WAKE, reviewer.host, reviewer.id, text=text)


def _execute(tx: Transaction, review: Review, resolution: Argument, actor: str) -> None:
    agent = out_of_review(tx.fleet.agents[review.agent_id])
    summary = f"{review.id} on {agent.id}, by {review.reviewer_id}: {spell_argument(resolution)}"
    tags = ("dialectic-resolution", f"verdict-{resolution.verdict}")
    note(tx, agent.id, summary, tags, review.reason, review_id=review.id, is_fix=True)
    if review.advisory:
        tx.put(agent)
    elif resolution.verdict is Verdict.BLOCK:
        cause = resolution.root_cause or resolution.reasoning or f"blocked by {review.reviewer_id}"
        fixes = (f"Read the review: agent-console review show {review.id}", *resolution.concerns)
        diagnosis = Diagnosis(Category.TASK, cause.partition("\n")[0][:200], review.evidence, fixes)
        tx.put(suspended(agent, Reason.VERDICT, tx.now, diagnosis))
        open_incident(tx, agent.id, actor)
    else:
        _resume_on_conditions(tx, agent, review, resolution.conditions)


def _resume_on_conditions(tx: Transaction, agent: Agent, review: Review, conditions: Conditions) -> None:
    agent = on_probation(agent, review.id, conditions, tx.now, tx.fleet.policy_of(agent))
    if conditions.cooldown:
        tx.put(agent)
    else:
        resume_agent(tx, agent, MONITOR, f"the verdict of {review.id}")
