"""Sends what waits in the outbox. Each channel has its own thread, so a dead one delays nothing else."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256

from console.config.model import Config
from console.effects.workers import Workers
from console.notify.announcer import Announcer
from console.notify.message import Failure, OutgoingNotice
from console.notify.send import Sender
from console.rules.backoff import backoff
from console.rules.causes import open_in, outage_key
from console.transitions.journal import MONITOR, record
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.records.events import EventKind
from store.records.outbox import Notice, NoticeKind

log = logging.getLogger("agent-console")
_GATHERS_AT_MOST = timedelta(seconds=20)
_WAVES_AWAITED_FOR, _BETWEEN_WAVES = timedelta(minutes=2), timedelta(seconds=5)
_LONGEST_RETRY = timedelta(minutes=5)
_RETRIED_FOR = timedelta(days=1)


class Outbox:
    def __init__(self, workspace: Workspace, announcer: Announcer, workers: Workers) -> None:
        self._workspace = workspace
        self._announcer = announcer
        self._workers = workers
        self._senders: dict[str, Sender] = {}
        self._tried: set[str] = set()
        self._delivered: set[str] = set()
        """Sent, but not yet so recorded. A database that fails must not make them repeat."""

    def configure(self, tx: Transaction, config: Config) -> None:
        """A new config may cure what was refused, so all of it is tried again."""
        self._senders = {channel.name: Sender(channel, os.environ) for channel in config.channels}
        for notice in list(tx.fleet.notices.values()):
            if notice.channel not in self._senders and len(tx.fleet.hosts) == 1:
                tx.put(replace(notice, gone=True))
            elif notice.error:
                tx.put(replace(notice, due_at=tx.now))

    def send_due(self, at_once: bool) -> datetime | None:
        """Returns when the next one is due. `at_once` is for a monitor that will not be there then."""
        now = self._workspace.now()
        with self._workspace.store.lock:
            waiting = [notice for notice in self._workspace.fleet.notices.values() if notice.due_at]
        # A channel's last word on an incident must be true, so a recovery waits for its alarm.
        alarms = {
            (notice.channel, notice.incident_id)
            for notice in waiting
            if notice.kind is not NoticeKind.RECOVERY
        }
        waiting = [
            n
            for n in waiting
            if n.kind is not NoticeKind.RECOVERY or (n.channel, n.incident_id) not in alarms
        ]
        upcoming = []
        for group in groups_of(waiting):
            channel, due = group[0].channel, due_time(group)
            if at_once and group[0].id in self._tried:
                continue
            if not at_once and self._is_recovering(group, now):
                continue  # each agent's return wakes the monitor, as does the heartbeat
            if due > now and group[0].created_at <= now and not (at_once and group[0].attempts == 0):
                upcoming.append(due)
            elif channel in self._senders and self._workers.start(f"notify {channel}", self._send, group):
                self._tried.update(notice.id for notice in group if at_once)
        return min(upcoming, default=None)

    def send_unrecorded(self, message: OutgoingNotice) -> None:
        for channel, sender in self._senders.items():
            self._workers.start(f"outage {channel}", sender.send, message)

    def _is_recovering(self, group: list[Notice], now: datetime) -> bool:
        """Whether recoveries should wait for others of their outage, who are resumed in a later wave."""
        first, fleet = group[0], self._workspace.fleet
        if first.kind is not NoticeKind.RECOVERY or abs(now - first.created_at) > _WAVES_AWAITED_FOR:
            return False
        with self._workspace.store.lock:
            still_open = open_in(first.cause, fleet.incidents.values())
            rest = [fleet.agents.get(each.agent_id) for each in still_open]
        is_between_waves = bool(rest) and now - group[-1].created_at < _BETWEEN_WAVES
        return is_between_waves or any(agent and agent.recovery.resume for agent in rest)

    def _send(self, group: list[Notice]) -> None:
        if any(self._workspace.fleet.notices.get(notice.id) != notice for notice in group):
            return  # sent since it was picked
        with self._workspace.store.lock:
            told = [self._workspace.fleet.incidents.get(notice.incident_id or "") for notice in group]
        incidents = sorted(filter(None, told), key=lambda incident: incident.opened_at)
        message = self._with_alert(self._announcer.message_of(group, incidents), group[0])
        channel = group[0].channel
        ids = {notice.id for notice in group}
        failure = None if ids <= self._delivered else self._senders[channel].send(message)
        if failure is None:
            self._delivered |= ids
        with self._workspace.store.write() as tx:
            for notice in group:
                tx.put(after_failure(notice, failure, tx.now) if failure else replace(notice, gone=True))
            if failure is None:
                record(
                    tx, EventKind.NOTIFIED, group[0].agent_id, MONITOR, f"sent to {channel}: {message.title}"
                )
            elif group[0].error != failure.cause:
                record(
                    tx,
                    EventKind.UNDELIVERED,
                    group[0].agent_id,
                    MONITOR,
                    f"not sent to {channel}: {failure.cause}",
                )
                log.warning("a notice was not sent to %s: %s", channel, failure.cause)
        self._delivered -= ids

    def _with_alert(self, message: OutgoingNotice, notice: Notice) -> OutgoingNotice:
        """An outage is one alert, which is told apart from those of other fleets."""
        if notice.incident_id is None:
            return message
        store = self._workspace.store
        with store.lock:
            open_causes = {outage_key(each) for each in store.fleet.incidents.values() if each.is_open}
        host = "" if store.database.is_shared else store.host
        subject = f"{host}\n{store.database.name}\n{notice.cause or notice.incident_id}"
        is_over = notice.cause is None or notice.cause not in open_causes
        return replace(
            message,
            alert=sha256(subject.encode(errors="replace")).hexdigest()[:32],
            ends_alert=notice.kind is NoticeKind.RECOVERY and is_over,
        )


def groups_of(notices: Iterable[Notice]) -> list[list[Notice]]:
    """Oldest first, and a recovery after the alarm of the same moment."""
    groups: dict[tuple[str, str, str], list[Notice]] = {}
    for notice in sorted(
        notices, key=lambda notice: (notice.created_at, notice.kind is NoticeKind.RECOVERY, notice.id)
    ):
        groups.setdefault((notice.channel, notice.kind, notice.cause or notice.id), []).append(notice)
    return list(groups.values())


def due_time(group: list[Notice]) -> datetime:
    """Each newcomer makes the group wait a little longer for the next, up to a limit."""
    times = [notice.due_at for notice in group if notice.due_at]
    return min(max(times), min(times) + _GATHERS_AT_MOST)


def after_failure(notice: Notice, failure: Failure, now: datetime) -> Notice:
    delay = max(backoff(notice.attempts, _LONGEST_RETRY), timedelta(seconds=failure.retry_after or 0))
    retries = failure.retry and now - notice.created_at < _RETRIED_FOR
    return replace(
        notice, attempts=notice.attempts + 1, error=failure.cause, due_at=now + delay if retries else None
    )
