"""What the monitor decided, as `monitor --once` prints it and its log tells it."""

import logging
from dataclasses import dataclass

from console.transitions.journal import shortened
from store.records.cases import Review
from store.records.events import EventKind

log = logging.getLogger("agent-console")


@dataclass(frozen=True, slots=True)
class Decision:
    agent_id: str
    action: EventKind
    reason: str | None = None
    reviewer_id: str | None = None
    review_id: str | None = None


def on_review(action: EventKind, review: Review) -> Decision:
    return Decision(review.agent_id, action, review.reason, review.reviewer_id, review.id)


def on_reviewer_replaced(review: Review) -> Decision:
    return on_review(EventKind.REVIEWER_ASSIGNED if review.reviewer_id else EventKind.ESCALATED, review)


def log_line(decision: Decision) -> str:
    agent = shortened(decision.agent_id)
    if decision.action is EventKind.DIALECTIC_TRIGGERED:
        return (
            f"[STUCK_AGENT_RECOVERY] Triggered dialectic for unsafe stuck agent {agent}... "
            f"(reviewer: {shortened(decision.reviewer_id or 'none')}..., session: {decision.review_id}...)"
        )
    details = (
        ("reason", decision.reason),
        ("reviewer", decision.reviewer_id),
        ("session", decision.review_id),
    )
    known = ", ".join(f"{name}: {value}" for name, value in details if value)
    return f"{agent} {decision.action.replace('_', ' ')}" + (f" ({known})" if known else "")
