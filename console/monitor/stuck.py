"""The fleet-wide decisions on stuck agents and their reviews. One monitor at a time makes them."""

from dataclasses import replace

from console.fleet.standing import standing_in
from console.monitor.log import Decision, on_review
from console.notify.announcer import Announcer
from console.rules import reviews as review_rules
from console.rules.reports import overspending
from console.rules.reviewers import unfitness
from console.rules.state import is_monitored
from console.rules.stuck import Stuck, evidence_of, may_auto_resume, stuck_of
from console.transitions import reviews
from console.transitions.journal import MONITOR, note, order, record
from console.transitions.recovery import auto_resume
from store.db.transaction import Transaction
from store.durations import spell_duration
from store.records.agents import Agent, Restraint
from store.records.cases import OPERATOR, Review
from store.records.outbox import JobKind
from store.records.vocabulary import Activity, Kind, Phase, Reason


def judge_agent(tx: Transaction, agent_id: str, announcer: Announcer) -> list[Decision]:
    agent = tx.fleet.agents.get(agent_id)
    if agent is None or agent.kind is Kind.REVIEWER or agent.suspension or agent.stopped_at or agent.hold:
        return []
    if not is_monitored(tx.fleet.hosts.get(agent.host), tx.now):
        return []  # its check-ins may be waiting unread
    policy = tx.fleet.policy_of(agent)
    if agent.probation and agent.probation.breach:
        review = reviews.open_review(tx, agent, Reason.CONDITION_BREACH, agent.probation.breach, MONITOR)
        return [on_review("dialectic_triggered", review)]
    if spent := overspending(agent, policy):
        tx.put(replace(agent, hold=Restraint(Reason.BUDGET, tx.now), resume=None))
        record(tx, "held", agent.id, MONITOR, f"held, as it {spent}")
        note(tx, agent.id, f"Held {agent.id}, as it {spent}", ("budget",), Reason.BUDGET)
        announcer.budget_spent(tx, agent, spent)
        return [Decision(agent.id, "paused", Reason.BUDGET)]
    if (stuck := stuck_of(agent, tx.now, policy)) and not _has_had_advice(tx, agent, stuck):
        if may_auto_resume(agent, tx.now, policy):
            auto_resume(tx, agent, stuck)
            return [Decision(agent.id, "auto_resumed", stuck.reason)]
        evidence = evidence_of(stuck, agent, policy, tx.now)
        return [
            on_review("dialectic_triggered", reviews.open_review(tx, agent, stuck.reason, evidence, MONITOR))
        ]
    if agent.probation and agent.probation.until <= tx.now and not agent.pause:
        record(
            tx, "probation_ended", agent.id, MONITOR, f"kept the conditions of {agent.probation.session_id}"
        )
        tx.put(agent := replace(agent, probation=None))
    waited = tx.now - (agent.activity_since or tx.now)
    if (
        agent.activity is Activity.WAITING
        and not agent.wait_noticed
        and waited >= policy.waiting_notice_after
    ):
        tx.put(replace(agent, wait_noticed=True))
        announcer.long_wait(tx, agent)
    return []


def _has_had_advice(tx: Transaction, agent: Agent, stuck: Stuck) -> bool:
    """Advice moves nothing, so the agent stays stuck. Asking for it again would never end."""
    return agent.kind is Kind.OBSERVED and any(
        review.agent_id == agent.id and review.verdict and review.opened_at >= stuck.since
        for review in tx.fleet.reviews.values()
    )


def judge_review(
    tx: Transaction, review: Review, announcer: Announcer, hosts_are_known: bool
) -> list[Decision]:
    """`hosts_are_known` is false just after an outage, when every other host still looks silent."""
    decisions: list[Decision] = []
    if review.is_open and review.phase is not Phase.ESCALATED:
        review, decisions = _keep_time(tx, review, tx.fleet.agents[review.agent_id], hosts_are_known)
    if review.phase is Phase.ESCALATED and not review.escalation_noticed:
        tx.put(replace(review, escalation_noticed=True))
        announcer.escalation(tx, review)
    if review.phase is Phase.RESOLVED and not review.wound_up:
        tx.put(replace(review, wound_up=True))
        agent = tx.fleet.agents.get(review.agent_id)
        order(tx, JobKind.WRITE_RESOLUTION, agent.host if agent else tx.host, review.id)
        decisions.append(on_review("resolved", review))
    return decisions


def _keep_time(
    tx: Transaction, review: Review, agent: Agent, hosts_are_known: bool
) -> tuple[Review, list[Decision]]:
    policy = tx.fleet.policy_of(agent)
    if exceeded := review_rules.exceeded_limit(review, tx.now, policy):
        review = reviews.escalate(tx, review, exceeded)
        return review, [on_review("escalated", review)]
    decisions = []
    is_late = tx.now >= review_rules.turn_ends_at(review, policy)
    why = _absence(tx, review, hosts_are_known)
    if review.stage is not Phase.THESIS:
        why = why or (
            f"{review.reviewer_id} was silent for {spell_duration(policy.reviewer_timeout)}"
            if is_late
            else None
        )
    elif is_late or agent.is_supervised:
        review = reviews.draft_thesis(tx, review)
        decisions.append(on_review("thesis_drafted", review))
    if why:
        review = reviews.replace_reviewer(tx, review, why)
        decisions.append(on_review("reviewer_assigned" if review.reviewer_id else "escalated", review))
    return review, decisions


def _absence(tx: Transaction, review: Review, hosts_are_known: bool) -> str | None:
    if review.reviewer_id in (None, OPERATOR):
        return None
    reviewer = tx.fleet.agents.get(review.reviewer_id or "")
    if reviewer is None:
        return f"{review.reviewer_id} left the fleet"
    if reviewer.host != tx.host and not hosts_are_known:
        return None
    standing = standing_in(tx.fleet, reviewer, tx.host, tx.now)
    unfit = unfitness(reviewer, standing, tx.now, tx.fleet.policy_of(reviewer))
    return unfit and f"{reviewer.id} can no longer review: {unfit}"
