"""One round of decisions, on whatever changed or fell due."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from console.fleet.fleet_view import FleetView
from console.ingest.batches import within_budget
from console.monitor.budgets import is_spending_a_budget, judge_fleet_spending, judge_spending
from console.monitor.incidents import file_incident, follow_up
from console.monitor.log import Decision
from console.monitor.stuck import judge_agent, judge_review
from console.monitor.supervisor import Supervisor
from console.notify.announcer import Announcer
from console.rules.agenda import Agenda
from console.rules.crashes import awaits_comparison
from console.rules.reviews import deadline_of
from console.rules.state import is_monitored, next_change
from console.transitions.journal import MONITOR, record
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.records.agents import Agent
from store.records.cases import Incident, Review
from store.records.events import EventKind
from store.records.hosts import SILENT_AFTER
from store.records.policy import Policy

_NOTICED_AFTER = SILENT_AFTER + timedelta(seconds=3)
_CHANGES_AWAITED_FOR = timedelta(seconds=15)
_WATCHES_SPEND_SECONDS = 30.0
_BATCHES_A_ROUND = 2
"""Deciding has more time than reading, so that it keeps up."""


class Scheduler:
    def __init__(self, workspace: Workspace, supervisor: Supervisor, announcer: Announcer) -> None:
        self.view = FleetView(workspace)
        """Brought up to date only when it is needed."""
        self._fleet = workspace.fleet
        self._supervisor = supervisor
        self._announcer = announcer
        self._changes = workspace.fleet.subscribe(Agent, Incident, Review)
        self._agendas = {Agent: Agenda(), Incident: Agenda(), Review: Agenda()}
        self._waiting: dict[type, dict[str, None]] = {kind: {} for kind in self._agendas}
        """What earlier rounds had no time for."""
        self._unjudged: set[str] = set()
        self._files_at: dict[str, datetime] = {}
        """When each new incident is filed at the latest."""
        self.spends_until = 0.0
        """Up to this monotonic time, some agent of this host is taken to be spending against a budget."""
        self.is_informed = True
        """False while input lies unread. Agents are then restarted, but nothing is judged or filed."""
        self._setting: tuple[bool, dict[str, tuple[bool, Policy]]] | None = None

    @property
    def next_due(self) -> datetime | None:
        return min(filter(None, (agenda.earliest for agenda in self._agendas.values())), default=None)

    def has_work(self, now: datetime) -> bool:
        if self._changes or self._setting is None or self._waiting[Agent]:
            return True
        if self.is_informed and (self._unjudged or any(self._waiting.values())):
            return True
        return self.next_due is not None and self.next_due <= now

    def prepare(self) -> None:
        """Build the view that filing an incident needs, so that the transaction has only to amend it."""
        self._waiting[Incident] |= dict.fromkeys(sorted(self._changes.take(Incident)))
        incidents = map(self._fleet.incidents.get, self._waiting[Incident])
        if self.is_informed and any(each and not (each.filed or each.wound_up) for each in incidents):
            self.view.update()

    def start_over(self) -> None:
        """Look at everything next time."""
        self._setting = None

    def decide(
        self, tx: Transaction, leads: bool, hosts_are_known: bool, is_heartbeat: bool
    ) -> list[Decision]:
        setting = (
            leads,
            {name: (is_monitored(host, tx.now), host.policy) for name, host in tx.fleet.hosts.items()},
        )
        everything, self._setting = setting != self._setting, setting
        decisions = judge_fleet_spending(tx, self._announcer) if leads else []
        if self.is_informed:
            self._waiting[Agent] |= dict.fromkeys(sorted(self._unjudged))
            self._unjudged.clear()
        for agent_id in self._due(Agent, tx.now, everything):
            if leads:  # what lies unread can only add to its spend, and a hold must come before a start
                decisions += judge_spending(tx, agent_id, self._announcer)
            decisions += self._supervisor.tend(tx, agent_id)
            if not self.is_informed:
                self._unjudged.add(agent_id)
            elif leads:
                decisions += judge_agent(tx, agent_id, self._announcer)
            if agent := tx.fleet.agents.get(agent_id):
                if agent.host == tx.host and is_spending_a_budget(tx, agent):
                    self.spends_until = time.monotonic() + _WATCHES_SPEND_SECONDS
                self._agendas[Agent].note(
                    agent_id, _after(next_change(agent, tx.now, tx.fleet.policy_of(agent)), tx.now)
                )
        # A reviewer can fall away without its review changing, so open ones are looked at regularly.
        for review_id in self._due(
            Review, tx.now, everything, *(tx.fleet.open_reviews if is_heartbeat else ())
        ):
            if leads and review_id in tx.fleet.reviews:
                decisions += judge_review(tx, tx.fleet.reviews[review_id], self._announcer, hosts_are_known)
                review = tx.fleet.reviews[review_id]
                policy = tx.fleet.policy_of(tx.fleet.agents.get(review.agent_id))
                self._agendas[Review].note(review_id, _after(deadline_of(review, policy), tx.now))
        for incident_id in self._due(Incident, tx.now, everything):
            if incident_id in tx.fleet.incidents and not self._waits_for_changes(tx, incident_id):
                file_incident(tx, tx.fleet.incidents[incident_id], self._blocks_of)
                if leads:
                    due = follow_up(tx, tx.fleet.incidents[incident_id], self._announcer)
                    self._agendas[Incident].note(incident_id, _after(due, tx.now))
        if leads and hosts_are_known and is_heartbeat:
            self._notice_silent_hosts(tx)
        return decisions

    def _due(
        self, kind: type[Agent | Incident | Review], now: datetime, everything: bool, *also: str
    ) -> Iterator[str]:
        """As many keys as a round has time for. What has just changed goes before what was left."""
        keys = self._changes.take(kind) | self._agendas[kind].take_due(now) | set(also)
        if everything:
            keys |= self._fleet.tables[kind].keys()
        waiting = self._waiting[kind] = dict.fromkeys(sorted(keys)) | self._waiting[kind]
        if kind is Agent or self.is_informed:
            for key in within_budget(list(waiting), batches=_BATCHES_A_ROUND):
                del waiting[key]
                yield key

    def _waits_for_changes(self, tx: Transaction, incident_id: str) -> bool:
        """Its report and notice say what changed, so they wait a little for that."""
        incident = tx.fleet.incidents[incident_id]
        agent = tx.fleet.agents.get(incident.agent_id)
        until = self._files_at.pop(incident_id, tx.now + _CHANGES_AWAITED_FOR)
        is_new = incident.is_open and not incident.filed
        if not (is_new and agent and awaits_comparison(agent) and tx.now < until):
            return False
        self._files_at[incident_id] = until
        self._agendas[Incident].note(incident_id, until)
        return True

    def _blocks_of(self, agent_id: str) -> tuple[str, ...]:
        self.view.update()
        view = self.view.agents.get(agent_id)
        return view.blocks[:100] if view else ()

    def _notice_silent_hosts(self, tx: Transaction) -> None:
        for host in list(tx.fleet.hosts.values()):
            is_silent = host.monitor_pid and host.last_pass_at and tx.now - host.last_pass_at > _NOTICED_AFTER
            if is_silent and not host.silence_noticed:
                tx.put(replace(host, silence_noticed=True))
                record(tx, EventKind.HOST_SILENT, None, MONITOR, f"the monitor on {host.name} is silent")
                self._announcer.silent_host(tx, host)


def _after(at: datetime | None, now: datetime) -> datetime | None:
    """Never now itself: on a fixed clock that would be due for ever."""
    return at and max(at, now + timedelta(microseconds=1))
