"""Makes each mailbox's directive say what the store says."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from console.effects.locks import locked
from console.fleet.briefs import review_brief
from console.owners.registry import owner_of
from console.workspace.workspace import Workspace
from store.files import layout
from store.mailbox.directive import write_directive
from store.mailbox.lines import conditions_json
from store.records.agents import Agent
from store.records.cases import Review
from store.records.vocabulary import Phase, Reason

_DOUBTED_PER_SWEEP = 25


class Directives:
    def __init__(self, workspace: Workspace, all_agents: bool) -> None:
        """Without `all_agents`, only those that change from now on are looked at."""
        self._workspace = workspace
        self._changes = workspace.fleet.subscribe(Agent, Review)
        self._written: dict[str, int] = {}
        self._doubted: set[str] = set()
        self._duties: dict[str, Review] = {}
        self._rota: list[str] = []
        if not all_agents:
            self._changes.take(Agent)

    def doubt(self, agent_id: str) -> None:
        """Its file may have been changed or removed by someone else."""
        self._written.pop(agent_id, None)
        self._doubted.add(agent_id)

    def doubt_some(self) -> None:
        """Every held agent, and the others by turns."""
        with self._workspace.store.lock:
            agents = self._workspace.fleet.agents
            self._rota = self._rota or list(agents)
            turn, self._rota = self._rota[:_DOUBTED_PER_SWEEP], self._rota[_DOUBTED_PER_SWEEP:]
            for agent_id in (
                *turn,
                *(
                    agent.id
                    for agent in agents.values()
                    if agent.restraints.hold or agent.restraints.suspension
                ),
            ):
                self.doubt(agent_id)

    def sync(self, write: bool = True) -> None:
        store = self._workspace.store
        with store.lock:
            if not (write and store.saves):
                self._take_changed()
                self._written.clear()
                return
            stale = {agent.id for agent in self._local(self._take_changed()) if self._is_stale(agent)}
            if not stale:
                return
            self._doubted |= stale  # until written
            # Writers take turns and catch up first, so that none replaces a newer directive with an older.
            with suppress(OSError), locked(self._workspace.root, "directives", wait=2.0) as is_ours:
                if is_ours:
                    store.refresh()
                    for agent in self._local(self._take_changed()):
                        self._write(agent)

    def _take_changed(self) -> set[str]:
        changed, self._doubted = self._changes.take(Agent) | self._doubted, set()
        if self._changes.take(Review):
            changed |= self._duties.keys()
            self._duties = _duties_in(self._workspace.fleet.open_reviews.values())
            changed |= self._duties.keys()
        return changed

    def _local(self, agent_ids: Iterable[str]) -> list[Agent]:
        agents = (self._workspace.fleet.agents.get(agent_id) for agent_id in agent_ids)
        return [agent for agent in agents if agent and agent.host == self._workspace.store.host]

    def _essence(self, agent: Agent) -> int:
        conditions = agent.restraints.probation and agent.restraints.probation.conditions
        duty = self._duties.get(agent.id)
        return hash(
            (held_for(agent), agent.recovery.count, conditions, agent.cases.last_move, duty, agent.first_seen)
        )

    def _is_stale(self, agent: Agent) -> bool:
        has_mailbox = (
            owner_of(agent).starts_runs or agent.life.has_reported or agent.cases.last_move is not None
        )
        return has_mailbox and self._written.get(agent.id) != self._essence(agent)

    def _write(self, agent: Agent) -> None:
        if not self._is_stale(agent):
            return
        folder = Path(self._workspace.root, layout.MAILBOXES, agent.id)
        with suppress(OSError):  # ingest reports a broken mailbox, and a sweep tries again
            if os.path.isdir(folder):
                write_directive(folder, self._workspace.store.revision, self._content(agent))
                self._written[agent.id] = self._essence(agent)

    def _content(self, agent: Agent) -> dict[str, object]:
        reason, review, fate = held_for(agent), self._duties.get(agent.id), agent.cases.last_move
        return {
            "action": "hold" if reason else "proceed",
            "run": agent.recovery.count,
            "reason": reason,
            "conditions": conditions_json(agent.restraints.probation.conditions)
            if agent.restraints.probation
            else {},
            "review": review
            and {
                "session_id": review.id,
                "agent_id": review.agent_id,
                "role": "agent" if review.agent_id == agent.id else "reviewer",
                "phase": review.stage,
                "brief": review_brief(self._workspace, review),
            },
            "last_move": fate
            and {
                "number": fate.number,
                "session_id": fate.review_id,
                "phase": fate.phase,
                "accepted": fate.refusal is None,
                "cause": fate.refusal,
            },
        }


def held_for(agent: Agent) -> Reason | None:
    restraint = agent.restraints.binding
    return restraint.reason if restraint else None


def _duties_in(reviews: Iterable[Review]) -> dict[str, Review]:
    """The review in which each agent may move. Its own comes before one that it gives."""
    reviews = sorted(reviews, key=lambda review: review.opened_at, reverse=True)
    giving = {r.reviewer_id: r for r in reviews if r.reviewer_id and r.stage is not Phase.THESIS}
    return giving | {r.agent_id: r for r in reviews if r.stage is not Phase.ANTITHESIS}
