"""The monitor: it takes in what happened, decides, commits, and then makes the world match."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from console.config.env_files import check_env_files
from console.config.model import Config
from console.config.secrets import secret_values
from console.effects.workers import Workers
from console.ingest.batches import within_budget
from console.ingest.ingest import Ingest
from console.ingest.roster import apply_config
from console.monitor.changes.tracker import ChangeTracker
from console.monitor.jobs import JobDispatcher
from console.monitor.log import Decision, log
from console.monitor.scheduler import Scheduler
from console.monitor.supervisor import Supervisor
from console.monitor.upkeep import housekeeping
from console.monitor.upkeep.reclaiming import reclaim, survey
from console.monitor.upkeep.time_jumps import JumpWatch, absorb_jump
from console.notify.announcer import Announcer
from console.notify.outbox import Outbox
from console.owners.registry import owner_of
from console.rules.runs import stopped_with_monitor
from console.transitions.journal import MONITOR, record_hourly
from console.workspace.wakeups import Wakeups
from console.workspace.workspace import Workspace
from store.db.database import SCHEMA
from store.errors import DatabaseAwayError, UsageError
from store.records.events import EventKind
from store.records.hosts import SILENT_AFTER, MonitorRequest
from store.text import one_line

HEARTBEAT_SECONDS = 2.0
_RESTING_HEARTBEAT_SECONDS = SILENT_AFTER.total_seconds() - 2.5
"""The margin is for a busy machine, or a commit that has to wait."""
_RETRY_SECONDS = 0.5
_SPEND_SECONDS = 0.1
"""Between looks, for each hundred agents, while one is spending against a budget."""
_ADOPTION_SECONDS = 3.0
_STEADY_AFTER_SECONDS = 10.0
_JUDGES_ANYWAY_AFTER_SECONDS = 30.0
"""So long a backlog may put off judging, which could take an unread agent for a silent one."""
_OUTAGE_NOTICED_AFTER_SECONDS = 30.0
_READING_WORKSPACE, _READING_OUTPUT = "reading the workspace", "reading agents' output"


class Monitor:
    def __init__(
        self, workspace: Workspace, on_decision: Callable[[Decision], None], once: bool = False
    ) -> None:
        self.workspace = workspace
        self.wakeups = Wakeups(workspace)
        self.workers = Workers(self.wakeups.ring)
        self.supervisor = Supervisor(workspace, self.wakeups.ring)
        self._announcer = Announcer(workspace.config_to_use)
        self.scheduler = Scheduler(workspace, self.supervisor, self._announcer)
        self.leads = False
        self.request: MonitorRequest | None = None
        """A request to stop."""
        self._on_decision = on_decision
        self._once = once
        self._is_evicted = False
        self._in_force: tuple[Config, str] | None = None
        self._rewinds = workspace.store.rewinds
        self._ingest = Ingest(workspace, is_monitor=True)
        self._jobs = JobDispatcher(workspace, self.workers)
        self._tracker = ChangeTracker(workspace, self.workers, self.supervisor.news)
        self._outbox = Outbox(workspace, self._announcer, self.workers)
        self._jumps = JumpWatch(workspace.clock)
        self._heartbeat_at = self._spend_turn_at = 0.0
        self._beat_revision = 0
        self._rests_at: int | None = None
        """The revision of the last heartbeat, if nothing else was committed since the one before."""
        self._steady_at = time.monotonic() + _STEADY_AFTER_SECONDS
        self._behind_since: float | None = None
        self._away_since: float | None = None
        self._outage_noticed = False
        self._faults: dict[str, str] = {}
        self._work_due: list[datetime | None] = []

    @property
    def is_busy(self) -> bool:
        """Whether some effect is still under way."""
        unfinished = self.supervisor.is_busy or self.workers.count() or self._jobs.decisions
        return bool(unfinished or self._has_backlog)

    @property
    def _has_backlog(self) -> bool:
        """Work that failed is left for the next wake-up, so that a fault cannot spin the loop."""
        return (
            self.supervisor.has_events
            or self.scheduler.has_work(self.workspace.now())
            or (self._ingest.has_more and _READING_WORKSPACE not in self._faults)
            or (bool(self.supervisor.output.backlog) and _READING_OUTPUT not in self._faults)
        )

    @property
    def _rests(self) -> bool:
        """Whether nothing happens, and no other host may have to take over. It then looks less often."""
        return self._rests_at == self.workspace.store.revision

    @property
    def failure(self) -> str | None:
        return next(iter(self._faults.values()), None)

    def begin(self) -> None:
        """Put the config in force, adopt what runs, and start what does not."""
        self._put_config_in_force()
        self._enact()
        self.supervisor.await_news(_ADOPTION_SECONDS)
        self._take_exits()
        waiting = sorted(
            agent.id for agent in self.workspace.fleet.agents.values() if owner_of(agent).starts_runs
        )
        while waiting:
            with self.workspace.store.write() as tx:
                tended = [self.supervisor.tend(tx, agent_id) for agent_id in within_budget(waiting)]
            del waiting[: len(tended)]
            self._tell([decision for decisions in tended for decision in decisions])
            self._enact()
        self.supervisor.await_news(_ADOPTION_SECONDS)

    def run_pass(self, paths: Collection[str] | None) -> float:
        """Returns how many seconds may pass before the next."""
        try:
            if self._jumps.jump:
                self._absorb_jump()
            self._take_exits()
            self.workspace.store.refresh()
            is_heartbeat = time.monotonic() >= self._next_heartbeat()
            self._follow_replaced_database()
            self._take_request()
            with self._isolated(_READING_WORKSPACE):
                may_rest = self._rests and not self._is_due()
                self._ingest.changes(None if self._away_since else paths, may_rest=may_rest)
            self._take_exits()
            is_due = self._is_due()
            needs_look = self._take_turn_for_spend() or is_heartbeat or is_due
            if needs_look or self.supervisor.output.backlog:
                with self._isolated(_READING_OUTPUT):
                    if needs_look:
                        self.supervisor.output.look(trusts_events=not is_due)
                    self.supervisor.output.read_some()
                self._take_exits()
            self.scheduler.is_informed = self._is_informed()
            if is_heartbeat or self.scheduler.has_work(self.workspace.now()):
                self._decide(is_heartbeat)
            self._enact()
            self._start_jobs()
        except DatabaseAwayError as error:
            return self._wait_for_database(error)
        if self._away_since is not None:
            log.info("the database is back")
            self._away_since, self._outage_noticed = None, False
            self._faults.pop("database", None)
        return self._pause()

    def stop_agents(self) -> None:
        """They start again with the next monitor, unless they were down anyway."""
        self.supervisor.may_start = False
        with self.workspace.store.write() as tx:
            for agent in list(tx.fleet.agents.values()):
                if agent.host == tx.host and self.supervisor.ends_with_monitor(agent):
                    tx.put(stopped_with_monitor(agent, tx.now))

    def evict(self, why: str) -> None:
        """Its folder is gone. It tells the channels, and writes nothing more, which would make a new one."""
        self._is_evicted = True
        self._outbox.send_unrecorded(self._announcer.outage(self.workspace.store.host, why))

    def end(self) -> None:
        self.wakeups.stop()
        self.workers.close(3.0)
        self.supervisor.close()
        self.supervisor.output.close()
        try:
            if self._in_force and not self._is_evicted:  # or the row is another monitor's
                with self.workspace.store.write() as tx:
                    tx.put(replace(self.workspace.host, monitor_pid=None, request=None))
        except DatabaseAwayError as error:
            log.warning("%s", error)
        self.workspace.store.database.stop_leading()

    def _put_config_in_force(self) -> None:
        signature, config = self.workspace.config_signature(), self.workspace.read_config()
        self._take_over(config, signature)

    def _follow_replaced_database(self) -> None:
        """A database that was deleted or restored under us knows neither our config nor our runs."""
        if self._in_force and self.workspace.store.rewinds != self._rewinds:
            log.warning("the database was deleted or replaced; taking stock of what runs")
            self._take_over(*self._in_force)
            self.supervisor.ask_again()
            self._heartbeat_at = 0.0

    def _take_over(self, config: Config, signature: str) -> None:
        """Put a config in force, and put on record every run that lives."""
        workspace = self.workspace
        runs = survey(workspace)
        rewinds = workspace.store.rewinds
        with workspace.store.write() as tx:
            apply_config(tx, config, signature, MONITOR, by_monitor=True)
            reclaim(tx, runs)
            here = os.path.realpath(workspace.root)
            tx.put(replace(workspace.host, request=None, problem=None, workspace=here))
            self._outbox.configure(tx, config)
        self._in_force, self._rewinds = (config, signature), rewinds
        workspace.in_force = config
        workspace.remember_secrets(secret_values(config, os.environ))
        self.scheduler.start_over()

    def _take_request(self) -> None:
        request = self.workspace.host.request
        if request is not MonitorRequest.RELOAD:
            self.request = self.request or request
            return
        try:
            check_env_files(self.workspace.read_config(), self.workspace.store.host)
            self._put_config_in_force()
            log.info("reloaded the config")
        except UsageError as error:
            with self.workspace.store.write() as tx:
                tx.put(
                    replace(
                        self.workspace.host, request=None, problem=f"{error} The old config stays in force."
                    )
                )

    def _take_exits(self) -> None:
        if self.supervisor.has_events:
            decisions = self.supervisor.take_events()
            self._enact()
            self._tell(decisions)

    def _is_due(self) -> bool:
        """Whether time calls for a judgement. Silence is never judged by file events alone."""
        due = self.scheduler.next_due
        return due is not None and due <= self.workspace.now()

    def _is_informed(self) -> bool:
        if not (self._ingest.is_behind or self.supervisor.output.backlog or self.supervisor.has_events):
            self._behind_since = None
            return True
        self._behind_since = self._behind_since or time.monotonic()
        return time.monotonic() - self._behind_since > _JUDGES_ANYWAY_AFTER_SECONDS

    def _decide(self, is_heartbeat: bool) -> None:
        store = self.workspace.store
        if is_heartbeat:
            self._heartbeat_at = time.monotonic() + HEARTBEAT_SECONDS
            self.leads = store.database.try_to_lead()
        decisions: list[Decision] = []
        try:
            self.scheduler.prepare()
            with store.write() as tx:
                if is_heartbeat:
                    beat = replace(self.workspace.host, monitor_pid=os.getpid(), last_pass_at=tx.now)
                    tx.put(replace(beat, silence_noticed=False, monitor_schema=SCHEMA))
                decisions = self.scheduler.decide(
                    tx, self.leads, time.monotonic() >= self._steady_at, is_heartbeat
                )
                if decisions:
                    tx.put(replace(self.workspace.host, last_acted_at=tx.now))
        except BaseException:
            self.scheduler.start_over()
            raise
        if is_heartbeat:
            is_alone = store.revision == self._beat_revision + 1 and not store.database.is_shared
            self._beat_revision, self._rests_at = store.revision, store.revision if is_alone else None
        self._tell(decisions)

    def _next_heartbeat(self) -> float:
        return self._heartbeat_at + (_RESTING_HEARTBEAT_SECONDS - HEARTBEAT_SECONDS if self._rests else 0.0)

    def _enact(self) -> None:
        """A directive is in place before its agent starts or freezes."""
        self._follow_replaced_database()
        changed = self.supervisor.prepare()
        try:
            self._ingest.directives.sync()
        finally:
            self.supervisor.enact(changed)

    def _start_jobs(self) -> None:
        while self._jobs.decisions:
            self._tell([self._jobs.decisions.pop(0)])
        self._tracker.start_due()
        # A single run sends without waiting, so it first files all that belongs in one notice.
        is_gathering = self._once and (self._tracker.is_busy or self.scheduler.has_work(self.workspace.now()))
        self._work_due = [
            self._jobs.start_due(),
            self._outbox.send_due(self._once) if self.leads and not is_gathering else None,
        ]

    def _absorb_jump(self) -> None:
        self.workspace.store.refresh()  # a shared database's clock may show that only ours jumped
        if jump := self._jumps.jump:
            with self.workspace.store.write() as tx:
                absorb_jump(tx, jump)
            self._jumps.accept()
            self._heartbeat_at, self._steady_at = 0.0, time.monotonic() + _STEADY_AFTER_SECONDS
            self.scheduler.start_over()

    def _wait_for_database(self, error: DatabaseAwayError) -> float:
        now = time.monotonic()
        self._heartbeat_at, self._steady_at = 0.0, now + _STEADY_AFTER_SECONDS
        self._faults["database"] = str(error)
        if self._away_since is None:
            self._away_since = now
            log.warning("%s Agents keep running.", error)
        if not self.workspace.store.database.is_shared and housekeeping.spend_reserve(self.workspace.root):
            log.warning("the disk is full; freed the reserve to go on")
            return 0.0
        if now - self._away_since > _OUTAGE_NOTICED_AFTER_SECONDS and not self._outage_noticed:
            self._outage_noticed = True
            self._outbox.send_unrecorded(self._announcer.outage(self.workspace.store.host, str(error)))
        time.sleep(_RETRY_SECONDS)  # our own failed writes would wake us at once
        return 0.0

    def _take_turn_for_spend(self) -> bool:
        """Neither logs nor transcripts wake us, and a budget cannot wait for the heartbeat."""
        now = time.monotonic()
        if not self._spend_turn_at <= now < self.scheduler.spends_until:
            return False
        self._spend_turn_at = now + _SPEND_SECONDS * max(1, len(self.workspace.fleet.agents) / 100)
        return True

    def _pause(self) -> float:
        now = self.workspace.now()
        if self._has_backlog:
            return 0.0
        due = [(at - now).total_seconds() for at in (self.scheduler.next_due, *self._work_due) if at]
        heartbeat = self._next_heartbeat() - time.monotonic()
        if time.monotonic() < self.scheduler.spends_until:
            due.append(self._spend_turn_at - time.monotonic())
        return heartbeat if self.workspace.clock.fixed else min([heartbeat, *due])

    @contextmanager
    def _isolated(self, work: str) -> Iterator[None]:
        """A fault in reading what agents wrote must not end their supervision."""
        try:
            yield
        except DatabaseAwayError:
            raise
        except Exception as error:
            fault = one_line(f"{work} failed: {error!r}")
            if self._faults.get(work) != fault:
                log.exception("%s failed", work)
                with self.workspace.store.write() as tx:
                    record_hourly(tx, EventKind.MONITOR_FAULT, None, MONITOR, fault)
                    tx.put(replace(self.workspace.host, problem=f"{fault}; see its log, then reload it"))
            self._faults[work] = fault
        else:
            self._faults.pop(work, None)

    def _tell(self, decisions: list[Decision]) -> None:
        for decision in decisions:
            self._on_decision(decision)
