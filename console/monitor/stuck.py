"""The fleet-wide decisions on stuck agents and their reviews. One monitor at a time makes them."""

from dataclasses import replace

from console.fleet.holds import enforcement_of
from console.fleet.standing import standing_in
from console.monitor.log import Decision, on_review, on_reviewer_replaced
from console.notify.announcer import Announcer
from console.owners.protocol import Enforcement
from console.owners.registry import owner_of
from console.rules import reviews as review_rules
from console.rules.early_exits import early_exit_trouble, explain_early_exits, with_early_exits_noticed
from console.rules.reports import with_wait_noticed
from console.rules.restraints import without_probation
from console.rules.reviewers import unfitness
from console.rules.runs import condemned
from console.rules.state import is_monitored, long_wait_at
from console.rules.stuck import Stuck, evidence_of, hang_of, may_auto_resume, stuck_of
from console.transitions import reviews
from console.transitions.journal import MONITOR, order, record
from console.transitions.recovery import auto_resume
from store.db.transaction import Transaction
from store.durations import spell_duration
from store.records.agents import Agent
from store.records.cases import OPERATOR, Review
from store.records.events import EventKind
from store.records.outbox import JobKind
from store.records.vocabulary import Phase, Reason


def judge_agent(tx: Transaction, agent_id: str, announcer: Announcer) -> list[Decision]:
    agent = tx.fleet.agents.get(agent_id)
    if agent is None or not owner_of(agent).does_work:
        return []
    agent = _notice_early_exits(tx, agent, announcer)
    if agent.restraints.suspension or agent.restraints.hold or agent.runs.stopped_at:
        return []
    if not is_monitored(tx.fleet.hosts.get(agent.host), tx.now):
        return []  # its check-ins may be waiting unread
    policy = tx.fleet.policy_of(agent)
    probation = agent.restraints.probation
    if probation and probation.breach:
        review = reviews.open_review(tx, agent, Reason.CONDITION_BREACH, probation.breach, MONITOR)
        return [on_review(EventKind.DIALECTIC_TRIGGERED, review)]
    if (stuck := stuck_of(agent, tx.now, policy)) and not _has_had_advice(tx, agent, stuck):
        if hang := hang_of(stuck, agent, policy):
            tx.put(condemned(agent, hang))
            return [Decision(agent.id, EventKind.RESTART, stuck.reason)]
        if may_auto_resume(agent, tx.now, policy):
            auto_resume(tx, agent, stuck)
            return [Decision(agent.id, EventKind.AUTO_RESUMED, stuck.reason)]
        evidence = evidence_of(stuck, agent, tx.now)
        review = reviews.open_review(tx, agent, stuck.reason, evidence, MONITOR)
        return [on_review(EventKind.DIALECTIC_TRIGGERED, review)]
    if probation and probation.until <= tx.now and not agent.restraints.pause:
        record(
            tx, EventKind.PROBATION_ENDED, agent.id, MONITOR, f"kept the conditions of {probation.review_id}"
        )
        agent = without_probation(agent)
        tx.put(agent)
    if (notice_at := long_wait_at(agent, policy)) and notice_at <= tx.now:
        tx.put(with_wait_noticed(agent))
        announcer.long_wait(tx, agent)
    return []


def _notice_early_exits(tx: Transaction, agent: Agent, announcer: Announcer) -> Agent:
    early, diagnosis = agent.runs.early_exits, explain_early_exits(agent)
    if (
        not (early and diagnosis)
        or early.noticed
        or not early_exit_trouble(agent, tx.now, tx.fleet.policy_of(agent))
    ):
        return agent
    agent = with_early_exits_noticed(agent)
    tx.put(agent)
    record(tx, EventKind.ERROR, agent.id, MONITOR, diagnosis.cause)
    announcer.early_exits(tx, agent, diagnosis)
    return agent


def _has_had_advice(tx: Transaction, agent: Agent, stuck: Stuck) -> bool:
    """Advice moves nothing, so the agent stays stuck. Asking for it again would never end."""
    return not owner_of(agent).is_governed and any(
        review.agent_id == agent.id and review.verdict and review.opened_at >= stuck.since
        for review in tx.fleet.reviews.with_settled(stuck.since)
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
        decisions.append(on_review(EventKind.RESOLVED, review))
    return decisions


def _keep_time(
    tx: Transaction, review: Review, agent: Agent, hosts_are_known: bool
) -> tuple[Review, list[Decision]]:
    policy = tx.fleet.policy_of(agent)
    if exceeded := review_rules.exceeded_limit(review, tx.now, policy):
        review = reviews.escalate(tx, review, exceeded)
        return review, [on_review(EventKind.ESCALATED, review)]
    decisions = []
    is_late = tx.now >= review_rules.turn_ends_at(review, policy)
    why = _absence(tx, review, hosts_are_known)
    if review.stage is not Phase.THESIS:
        if is_late and not why:
            why = f"{review.reviewer_id} was silent for {spell_duration(policy.reviewer_timeout)}"
    elif is_late or enforcement_of(agent) in (Enforcement.FROZEN, Enforcement.NOT_RESTARTED):
        review = reviews.draft_thesis(tx, review)
        decisions.append(on_review(EventKind.THESIS_DRAFTED, review))
    if why:
        review = reviews.replace_reviewer(tx, review, why)
        decisions.append(on_reviewer_replaced(review))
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
