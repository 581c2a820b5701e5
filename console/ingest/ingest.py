"""Brings the store up to date with the workspace. Any process may do it, as often as it likes."""

import time
from collections.abc import Collection

from console.effects.directives import Directives
from console.ingest.batches import Backlog
from console.ingest.files import changed_files, ingest_files
from console.ingest.mailboxes import ingest_mailboxes, mailbox_names
from console.ingest.roster import apply_config
from console.ingest.sessions import SessionIntake
from console.ingest.transcript_spend import TranscriptSpend
from console.rules.state import is_monitored
from console.transitions.journal import WORKSPACE
from console.workspace.workspace import Workspace
from store.errors import UsageError
from store.files import layout
from store.mailbox.folder import DIRECTIVE
from store.workspace.scan import has_tasks_or_decisions
from store.workspace.source import FileSource

_MAILBOXES = f"{layout.MAILBOXES}/"
_SWEEP_SECONDS = 5.0
_RESTING_SWEEP_SECONDS = 60.0
_DOUBTS_EVENTS_SECONDS = 3600.0
"""So long sweeps stay frequent after one found what no event had told, as on a network file system."""
_SWEEP_SHARE = 1 / 200
"""Of our time, at most, goes to sweeps that look for missed file events."""
_SWEEP_SHARE_WHEN_BEHIND = 1 / 10
_SECONDS_A_MAILBOX = 1e-5
"""About what it costs to find that one has no news, which a sweep leaves to later batches."""
_DRAIN_SECONDS = 2.0


class Ingest:
    def __init__(self, workspace: Workspace, is_monitor: bool = False) -> None:
        self.workspace = workspace
        self.directives = Directives(workspace, all_agents=is_monitor)
        self.config_problem: str | None = None
        self._is_monitor = is_monitor
        self._rewinds = workspace.store.rewinds
        self._files, self._mailboxes = Backlog(), Backlog()
        self._source = FileSource(workspace.root)
        self._swept_at = self._sweep_cost = 0.0
        self._needs_sweep = True
        self._is_checking = False
        """Whether the backlog is of a sweep that nothing but the time had asked for."""
        self._doubts_until = 0.0
        self.sessions = SessionIntake(workspace)
        self.spend = TranscriptSpend(workspace, sweeps_at_once=is_monitor)

    @property
    def has_more(self) -> bool:
        """Whether a backlog was left for the next call."""
        return self._has_more_files or self.spend.has_more

    @property
    def _has_more_files(self) -> bool:
        return bool(self._files or self._mailboxes) or self.directives.has_more

    @property
    def is_behind(self) -> bool:
        """Whether some file or mailbox that may have changed has not been read even once since."""
        return self._files.has_unread or self._mailboxes.has_unread

    def everything(self) -> None:
        """For a command, which looks once. A bad config is an error, unless a monitor keeps the old one."""
        self.workspace.store.refresh()
        self.changes(None)
        if self.config_problem and self.workspace.host.monitor_pid is None:
            raise UsageError(self.config_problem)
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._has_more_files and time.monotonic() < deadline:
            self.changes(())

    def changes(self, paths: Collection[str] | None, mailboxes: bool = True, may_rest: bool = False) -> None:
        """Take in these paths, or with None all. With `may_rest`, sweeps are rare while they find nothing.

        A monitor takes one batch, and must call again while `has_more`. Any other caller returns
        only when each has been read once, which leaves nothing but the rest of a flooded inbox.
        """
        workspace = self.workspace
        workspace.notice_first_files()
        if not self._has_files():
            self._files, self._mailboxes, self._needs_sweep = Backlog(), Backlog(), True
            if workspace.is_empty:
                self._look_at_sessions(at_once=paths is None)
            return  # with --db, a look from some other folder must not pass for a workspace that was emptied
        if paths is None or workspace.store.rewinds != self._rewinds:
            self._needs_sweep, self._rewinds = True, workspace.store.rewinds
        sweeps = self._is_time_to_sweep(may_rest)
        self._is_checking = not (paths or self._needs_sweep) and (sweeps or self._is_checking)
        if not self._is_monitor and (sweeps or layout.CONFIG in (paths or ()) or self.config_problem):
            self._take_config()
        self._note(paths or ())
        if sweeps:
            self._sweep()
        if not mailboxes:
            self._mailboxes = Backlog()
        revision = workspace.store.revision
        self._take_batch()
        if self._is_checking and workspace.store.revision != revision:
            self._doubts_until = time.monotonic() + _DOUBTS_EVENTS_SECONDS
        if self._needs_sweep and not (self._files or self._mailboxes):
            self._sweep()  # it was put off for the backlog
        if not self._is_monitor:
            while self.is_behind:
                self._take_batch()
        if not self.is_behind:  # what hooks said comes first, so that the sessions' records can outrank it
            self._look_at_sessions(at_once=paths is None)
        if not self._is_monitor:
            self.directives.sync(write=mailboxes)

    def _has_files(self) -> bool:
        """Outside a workspace, another tool's tasks and decisions are shown, and nothing is saved."""
        workspace = self.workspace
        if workspace.is_empty:
            return bool(workspace.fleet.files) or has_tasks_or_decisions(workspace.root)
        return layout.is_workspace(str(workspace.root))

    def _look_at_sessions(self, at_once: bool) -> None:
        """Transcripts can be long, so a running monitor spares everyone else the reading."""
        workspace = self.workspace
        self.sessions.look(at_once)
        if not workspace.clock.fixed and (
            self._is_monitor or not is_monitored(workspace.host, workspace.now())
        ):
            self.spend.look(self.sessions.seen, at_once)
        else:
            self.spend.leave()

    def _is_time_to_sweep(self, may_rest: bool) -> bool:
        """File events are only hints, so now and then everything is looked at anyway."""
        elapsed = time.monotonic() - self._swept_at
        if not self._needs_sweep:
            rests = may_rest and time.monotonic() >= self._doubts_until
            shortest = _RESTING_SWEEP_SECONDS if rests else _SWEEP_SECONDS
            return elapsed >= min(60.0, max(shortest, self._sweep_cost / _SWEEP_SHARE))
        if self._is_monitor and (self._files or self._mailboxes):
            return elapsed >= self._sweep_cost / _SWEEP_SHARE_WHEN_BEHIND
        return True

    def _sweep(self) -> None:
        cpu = time.thread_time()
        self._files.add(changed_files(self.workspace, self._source, None))
        self._mailboxes.add(names := mailbox_names(self.workspace))
        self._sweep_cost = time.thread_time() - cpu + len(names) * _SECONDS_A_MAILBOX
        self._swept_at, self._needs_sweep = time.monotonic(), False
        if self._is_monitor:
            self.directives.recheck_some()

    def _note(self, paths: Collection[str]) -> None:
        self._files.add(changed_files(self.workspace, self._source, paths))
        for path in paths:
            if path.startswith(_MAILBOXES):
                name, _, file = path.removeprefix(_MAILBOXES).partition("/")
                if file == DIRECTIVE:
                    self.directives.recheck(name)
                else:
                    self._mailboxes.add([name])

    def _take_batch(self) -> None:
        ingest_files(self.workspace, self._source, self._files)
        ingest_mailboxes(self.workspace, self._mailboxes, rotate=self._is_monitor)

    def _take_config(self) -> None:
        """While a monitor runs, the config changes only when an operator reloads it."""
        workspace = self.workspace
        signature, self.config_problem = workspace.config_signature(), None
        if signature == workspace.host.config_signature:
            return
        try:
            config = workspace.read_config()
        except UsageError as error:
            self.config_problem = str(error)
            return
        if workspace.host.monitor_pid is not None:
            self.config_problem = "changed since the monitor read it; run `agent-console monitor reload`"
            return
        with workspace.store.write() as tx:
            if workspace.host.monitor_pid is None:
                apply_config(tx, config, signature, WORKSPACE, by_monitor=False)
