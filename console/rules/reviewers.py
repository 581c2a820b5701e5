"""Who may review an agent, and who is best placed to."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from console.owners.registry import owner_of
from console.rules.state import Standing
from console.rules.stuck import stall_of
from console.rules.vitals import reports_unsafe
from store.durations import short_age
from store.records.agents import Agent
from store.records.cases import Review
from store.records.policy import Policy
from store.records.vocabulary import Phase, State, Verdict

STAYS_WELL_FOR = timedelta(hours=1)
_FRESH_FOR = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Authority:
    """Each part runs from 0 to 1."""

    health: float
    record: float
    expertise: float
    freshness: float

    @property
    def score(self) -> float:
        return 0.4 * self.health + 0.3 * self.record + 0.2 * self.expertise + 0.1 * self.freshness


@dataclass(frozen=True, slots=True)
class Candidate:
    agent_id: str
    authority: Authority
    objection: str | None = None
    """Why it is not eligible."""
    overridable: bool = False
    """An operator may set the objection aside, with a reason."""


def authority_of(
    risk: float | None,
    successful: int,
    reviews: int,
    tags: Collection[str],
    their_tags: Collection[str],
    unseen_for: timedelta | None,
) -> Authority:
    expertise = 0.6 if tags else 0.5
    if tags and their_tags:
        expertise = len(set(tags) & set(their_tags)) / len({*tags, *their_tags})
    return Authority(
        health=0.5 if risk is None else 1 / (1 + math.exp(10 * (risk - 0.35))),
        record=successful / reviews if reviews else 0.5,
        expertise=expertise,
        freshness=1.0 if unseen_for is not None and unseen_for < _FRESH_FOR else 0.5,
    )


def track_records(reviews: Iterable[Review], now: datetime) -> tuple[Counter[str], Counter[str]]:
    """Successful and all reviews, by reviewer. A block, or a verdict under an hour old, is not yet either."""
    successful: Counter[str] = Counter()
    judged: Counter[str] = Counter()
    for review in reviews:
        judged.update(set(review.passed_over) - {review.reviewer_id or ""})
        if review.verdict is not Verdict.RESUME or not review.reviewer_id or not review.closed_at:
            continue
        if review.relapsed or now - review.closed_at >= STAYS_WELL_FOR:
            judged[review.reviewer_id] += 1
            successful[review.reviewer_id] += not review.relapsed
    return successful, judged


def rank_candidates(
    agent: Agent,
    peers: Iterable[tuple[Agent, Standing, Policy]],
    reviews: Collection[Review],
    now: datetime,
    policy: Policy,
) -> list[Candidate]:
    """The eligible first, best on top, ties by id."""
    successful, judged = track_records(reviews, now)
    conflicts = _conflicts(agent, reviews, now, policy)
    ranked = []
    for peer, standing, peer_policy in peers:
        authority = authority_of(
            peer.work.vitals.risk if peer.work.vitals else None,
            successful[peer.id],
            judged[peer.id],
            peer.tags,
            agent.tags,
            now - peer.life.last_at if peer.life.last_at else None,
        )
        unfit = (
            "it cannot review itself" if peer.id == agent.id else unfitness(peer, standing, now, peer_policy)
        )
        conflict = conflicts.get(peer.id)
        ranked.append(Candidate(peer.id, authority, unfit or conflict, not unfit and conflict is not None))
    return sorted(
        ranked, key=lambda c: (c.objection is not None, not c.overridable, -c.authority.score, c.agent_id)
    )


def unfitness(peer: Agent, standing: Standing, now: datetime, policy: Policy) -> str | None:
    """Why this agent could not give a review now."""
    by_command = peer.setup is not None and peer.setup.has_review_command
    if not by_command and not peer.offers_reviews:
        return "it has not offered to review"
    if standing.needs_attention:
        return f"it is {standing.state.replace('_', ' ')} itself"
    if reports_unsafe(peer.work.vitals, policy):
        return "it is stalling itself" if stall_of(peer) else "it reports unsafe figures"
    if by_command:
        return None
    if standing.state in (State.STOPPED, State.PAUSED):
        return "it is not running"
    return owner_of(peer).absence(peer, now, policy)


def best_of(candidates: Iterable[Candidate], passed_over: Collection[str] = ()) -> str | None:
    """The first eligible one that has not already failed to give this review a verdict."""
    eligible = (candidate.agent_id for candidate in candidates if candidate.objection is None)
    return next((agent_id for agent_id in eligible if agent_id not in passed_over), None)


def _conflicts(agent: Agent, reviews: Iterable[Review], now: datetime, policy: Policy) -> dict[str, str]:
    conflicts = {}
    for review in reviews:
        if review.reviewer_id is None or (review.is_open and review.agent_id == agent.id):
            continue
        if review.is_open:
            conflicts[review.reviewer_id] = f"it is busy with {review.id}"
        took_place = review.phase is Phase.RESOLVED or review.stage is Phase.SYNTHESIS
        age = now - (review.closed_at or now)
        if took_place and age < policy.collusion_window:
            if review.agent_id == agent.id:
                conflicts[review.reviewer_id] = f"it reviewed {agent.id} {short_age(age)} ago"
            elif review.reviewer_id == agent.id:
                conflicts[review.agent_id] = f"{agent.id} reviewed it {short_age(age)} ago"
    return conflicts
