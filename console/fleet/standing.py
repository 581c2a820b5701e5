"""Feeds the rules from the replica."""

from datetime import datetime

from console.fleet.views import AgentView
from console.owners.registry import owner_of
from console.rules.reviewers import Candidate, rank_candidates
from console.rules.state import Standing, is_monitored, standing_of
from console.rules.stuck import stall_of
from console.rules.vitals import shown_margin
from store.db.fleet import Fleet
from store.records.agents import Agent
from store.records.cases import Review


def open_review_of(fleet: Fleet, agent: Agent) -> Review | None:
    return fleet.open_reviews.get(agent.cases.review_id) if agent.cases.review_id else None


def standing_in(fleet: Fleet, agent: Agent, viewer: str, now: datetime) -> Standing:
    """As seen from the host `viewer`, which can read its own files but no other host's."""
    blind_since = None
    if agent.host != viewer or owner_of(agent).starts_runs:
        host = fleet.hosts.get(agent.host)
        if not is_monitored(host, now):
            blind_since = (host and host.last_pass_at) or agent.first_seen
    return standing_of(agent, open_review_of(fleet, agent), blind_since, now, fleet.policy_of(agent))


def candidates_for(
    fleet: Fleet, agent: Agent, viewer: str, now: datetime, everyone: bool = False, also: str | None = None
) -> list[Candidate]:
    """Those that have offered to review, or with `everyone` the whole fleet."""
    peers = (
        (peer, standing_in(fleet, peer, viewer, now), fleet.policy_of(peer))
        for peer in fleet.agents.values()
        if everyone
        or peer.id == also
        or peer.offers_reviews
        or (peer.setup and peer.setup.has_review_command)
    )
    return rank_candidates(agent, peers, fleet.reviews.with_settled(), now, fleet.policy_of(agent))


def peers_of(fleet: Fleet, agent: Agent, viewer: str, now: datetime) -> tuple[Candidate, ...]:
    """Every other agent, as a candidate to review this one."""
    everyone = candidates_for(fleet, agent, viewer, now, everyone=True)
    return tuple(candidate for candidate in everyone if candidate.agent_id != agent.id)


def agent_view(fleet: Fleet, agent: Agent, viewer: str, now: datetime) -> AgentView:
    """All but what it blocks, which takes the whole fleet to tell."""
    standing, policy = standing_in(fleet, agent, viewer, now), fleet.policy_of(agent)
    return AgentView(
        agent,
        policy,
        standing.state,
        standing.reason,
        standing.since,
        standing.needs_attention,
        standing.until,
        standing.why,
        shown_margin(agent.work.vitals, policy),
        review=open_review_of(fleet, agent),
        stall=stall_of(agent),
    )
