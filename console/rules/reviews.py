"""A dialectic review: whose move it is, where each move leads, and when time is up."""

from dataclasses import replace
from datetime import datetime
from enum import Enum

from store.durations import spell_duration
from store.records.agents import Vitals
from store.records.cases import OPERATOR, Review
from store.records.policy import Policy
from store.records.reports import Argument, Conditions
from store.records.vocabulary import Phase, Verdict


class Party(Enum):
    AGENT = "agent"
    REVIEWER = "reviewer"
    OPERATOR = "operator"


_NEXT_STAGE = {
    (Phase.THESIS, Party.AGENT): Phase.ANTITHESIS,
    (Phase.THESIS, Party.OPERATOR): Phase.ANTITHESIS,
    (Phase.ANTITHESIS, Party.REVIEWER): Phase.SYNTHESIS,
    (Phase.ANTITHESIS, Party.OPERATOR): Phase.SYNTHESIS,
    (Phase.SYNTHESIS, Party.AGENT): Phase.SYNTHESIS,
    (Phase.SYNTHESIS, Party.REVIEWER): Phase.SYNTHESIS,
    (Phase.SYNTHESIS, Party.OPERATOR): Phase.SYNTHESIS,
}


def party_of(review: Review, mover: str) -> Party | None:
    if mover == review.agent_id:
        return Party.AGENT
    if mover == OPERATOR:
        return Party.OPERATOR
    return Party.REVIEWER if mover == review.reviewer_id else None


def refusal_of(review: Review, mover: str, phase: Phase, argument: Argument, policy: Policy) -> str | None:
    """Why this move may not be made."""
    party = party_of(review, mover)
    if not review.is_open:
        return f"{review.id} is already {review.phase}" + (f" ({review.outcome})" if review.outcome else "")
    if party is None:
        return f"{mover} has no part in {review.id}; only its agent, its reviewer or an operator may move"
    if argument.verdict and party is Party.AGENT:
        return "an agent cannot give the verdict on its own review; propose conditions without one"
    if argument.verdict and phase is not Phase.SYNTHESIS:
        return f"a verdict belongs in a synthesis, not in the {phase}"
    overrules = party is Party.OPERATOR and argument.verdict is not None
    if not overrules and (phase is not review.stage or (phase, party) not in _NEXT_STAGE):
        return f"out of turn: {review.id} awaits the {review.stage} of {_due_from(review)}"
    return fault_in(phase, argument, policy)


def fault_in(phase: Phase, argument: Argument, policy: Policy) -> str | None:
    conditions = argument.conditions
    if phase is Phase.THESIS and not argument.root_cause:
        return "a thesis needs a root cause"
    if phase is Phase.ANTITHESIS and not (argument.reasoning or argument.concerns):
        return "an antithesis needs reasoning or a concern"
    if argument == Argument():
        return "a synthesis needs conditions, reasoning or a verdict"
    if argument.verdict is Verdict.RESUME and (not argument.root_cause or conditions == Conditions()):
        return "a resume verdict needs a root cause and at least one condition"
    if conditions.max_risk is not None and conditions.max_risk > policy.max_risk:
        return f"conditions may only tighten the policy: max_risk must be at most {policy.max_risk:g}"
    if conditions.min_coherence is not None and conditions.min_coherence < policy.min_coherence:
        return (
            f"conditions may only tighten the policy: min_coherence must be at least {policy.min_coherence:g}"
        )
    return None


def fitting_conditions(vitals: Vitals | None) -> tuple[str, ...]:
    """The kinds of condition worth offering. A limit on a figure needs an agent that reports that figure."""
    limits = []
    if vitals and not vitals.derived:
        figures = (("max_risk", vitals.risk), ("min_coherence", vitals.coherence))
        limits = [kind for kind, figure in figures if figure is not None]
    return (*limits, "cooldown", *(["probation"] if limits else []), "instruction")


def after_move(review: Review, mover: str, argument: Argument, now: datetime) -> Review:
    """The move must have passed `refusal_of`."""
    party = party_of(review, mover)
    assert party is not None
    if argument.verdict:
        return replace(review, phase=Phase.RESOLVED, resolution=argument, reviewer_id=mover, closed_at=now)
    stage = _NEXT_STAGE[review.stage, party]
    is_round = review.stage is Phase.SYNTHESIS
    return replace(
        review,
        stage=stage,
        phase=review.phase if review.phase is Phase.ESCALATED else stage,
        rounds=review.rounds + 1 if is_round else review.rounds,
        # The agent's proposals buy its reviewer no time.
        turn_since=review.turn_since if is_round and party is Party.AGENT else now,
    )


def with_reviewer(review: Review, reviewer_id: str, now: datetime) -> Review:
    """A new reviewer makes its own antithesis."""
    stage = Phase.THESIS if review.stage is Phase.THESIS else Phase.ANTITHESIS
    assigned = replace(
        review, reviewer_id=reviewer_id, stage=stage, phase=stage, turn_since=now, bad_answers=0
    )
    if review.phase is Phase.ESCALATED:
        return replace(assigned, limits_from=now, rounds=0, escalation=None, escalation_noticed=False)
    return assigned


def without_antithesis(review: Review) -> Review:
    """A review command answers once, so its verdict may come with no challenge before it."""
    return replace(review, stage=Phase.SYNTHESIS)


def escalated(review: Review, why: str) -> Review:
    return replace(review, phase=Phase.ESCALATED, escalation=why)


def exceeded_limit(review: Review, now: datetime, policy: Policy) -> str | None:
    if review.rounds > policy.review_rounds:
        return f"no agreement after {policy.review_rounds} round{'' if policy.review_rounds == 1 else 's'}"
    if now - review.limits_from > policy.review_timeout:
        return f"no verdict within {spell_duration(policy.review_timeout)}"
    return None


def turn_of(review: Review) -> str | None:
    if not review.is_open:
        return None
    return OPERATOR if review.phase is Phase.ESCALATED else _due_from(review)


def turn_ends_at(review: Review, policy: Policy) -> datetime:
    if review.stage is Phase.THESIS:
        return review.opened_at + policy.thesis_timeout
    return review.turn_since + policy.reviewer_timeout


def deadline_of(review: Review, policy: Policy) -> datetime | None:
    """When the monitor steps in. An escalated review waits for a person, however long."""
    if not review.is_open or review.phase is Phase.ESCALATED:
        return None
    return min(turn_ends_at(review, policy), review.limits_from + policy.review_timeout)


def _due_from(review: Review) -> str:
    return review.agent_id if review.stage is Phase.THESIS else review.reviewer_id or OPERATOR
