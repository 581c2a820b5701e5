"""Makes each mailbox's directive say what the store says. Writers take no lock, so none can block another."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from console.fleet.briefs import review_brief
from console.owners.registry import owner_of
from console.workspace.workspace import Workspace
from store.files import layout
from store.mailbox.directive import OvertakenError, write_directive
from store.mailbox.lines import conditions_json
from store.records.agents import Agent
from store.records.cases import Review
from store.records.reports import Conditions
from store.records.vocabulary import Phase, Reason

_RECHECKED_PER_SWEEP = 25
_RECHECKED_PER_SYNC = 50
_TRIES = 5


class Directives:
    def __init__(self, workspace: Workspace, all_agents: bool) -> None:
        """Without `all_agents`, only those that change from now on are looked at."""
        self._workspace = workspace
        self._changes = workspace.fleet.subscribe(Agent, Review)
        self._written: dict[str, int] = {}
        """The digest of each directive that is believed to be in place."""
        self._due: set[str] = set()
        self._to_recheck: set[str] = set()
        self._duties: dict[str, Review] = {}
        self._rota: list[str] = []
        known = self._changes.take(Agent)
        if all_agents:
            self._to_recheck = known
            self._due = {
                a.id for a in workspace.fleet.agents.values() if owner_of(a).starts_runs or held_for(a)
            }

    @property
    def has_more(self) -> bool:
        return bool(self._due or self._to_recheck)

    def recheck(self, agent_id: str) -> None:
        """Have a coming sync read this agent's file, which someone else may have changed or removed."""
        self._written.pop(agent_id, None)
        self._to_recheck.add(agent_id)

    def recheck_some(self) -> None:
        """Recheck every held agent's file, and a few of the others in turn."""
        with self._workspace.store.lock:
            agents = self._workspace.fleet.agents
            self._rota = self._rota or list(agents)
            held = [agent.id for agent in agents.values() if held_for(agent)]
        for agent_id in held + self._rota[-_RECHECKED_PER_SWEEP:]:
            self.recheck(agent_id)
        del self._rota[-_RECHECKED_PER_SWEEP:]

    def sync(self, write: bool = True) -> None:
        """Write the directive of every agent that changed, and of a few that are to be rechecked."""
        self._note_changes()
        if not (write and self._workspace.store.saves):
            self._due, self._to_recheck, self._written = set(), set(), {}
            return
        self._due.update(islice(self._to_recheck, _RECHECKED_PER_SYNC))
        for agent_id in list(self._due):
            self._write(agent_id)
            self._due.discard(agent_id)
            self._to_recheck.discard(agent_id)

    def _note_changes(self) -> None:
        with self._workspace.store.lock:
            self._due |= self._changes.take(Agent)
            if self._changes.take(Review):
                self._due |= self._duties.keys()
                self._duties = _duties_in(self._workspace.fleet.open_reviews.values())
                self._due |= self._duties.keys()

    def _write(self, agent_id: str) -> None:
        store = self._workspace.store
        folder = Path(self._workspace.root, layout.MAILBOXES, agent_id)
        with suppress(OSError):  # ingest reports a broken mailbox, and a sweep tries again
            for _ in range(_TRIES):
                with store.lock:
                    self._note_changes()
                    agent, seq = store.fleet.agents.get(agent_id), store.revision
                if agent is None or agent.host != store.host or not _has_mailbox(agent):
                    break
                digest = self._digest(agent)
                if self._written.get(agent_id) == digest:
                    break
                with suppress(OvertakenError):
                    write_directive(
                        folder, seq, self._content(agent), partial(self._is_current, agent_id, digest)
                    )
                    self._written[agent_id] = digest
                    break

    def _is_current(self, agent_id: str, digest: int) -> bool:
        store = self._workspace.store
        with store.lock:
            store.refresh()
            self._note_changes()
            agent = store.fleet.agents.get(agent_id)
            return agent is not None and self._digest(agent) == digest

    def _digest(self, agent: Agent) -> int:
        """A number that changes whenever the agent's directive should."""
        terms = (held_for(agent), agent.recovery.count, _conditions_of(agent), agent.cases.last_move)
        return hash((*terms, self._duties.get(agent.id), agent.first_seen))

    def _content(self, agent: Agent) -> dict[str, object]:
        reason, review, fate = held_for(agent), self._duties.get(agent.id), agent.cases.last_move
        conditions = _conditions_of(agent)
        return {
            "action": "hold" if reason else "proceed",
            "run": agent.recovery.count,
            "reason": reason,
            **({"held_since": hold.since.isoformat()} if (hold := agent.restraints.hold) else {}),
            "conditions": conditions_json(conditions) if conditions else {},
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


def _conditions_of(agent: Agent) -> Conditions | None:
    probation = agent.restraints.probation
    return probation.conditions if probation else None


def _has_mailbox(agent: Agent) -> bool:
    return owner_of(agent).starts_runs or agent.life.has_reported or agent.cases.last_move is not None


def held_for(agent: Agent) -> Reason | None:
    restraint = agent.restraints.binding
    return restraint.reason if restraint else None


def _duties_in(reviews: Iterable[Review]) -> dict[str, Review]:
    """The review in which each agent may move. Its own comes before one that it gives."""
    reviews = sorted(reviews, key=lambda review: review.opened_at, reverse=True)
    giving = {r.reviewer_id: r for r in reviews if r.reviewer_id and r.stage is not Phase.THESIS}
    return giving | {r.agent_id: r for r in reviews if r.stage is not Phase.ANTITHESIS}
