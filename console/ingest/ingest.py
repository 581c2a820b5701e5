"""Brings the store up to date with the workspace. Any process may do it, as often as it likes."""

import time
from collections.abc import Collection

from console.effects.directives import Directives
from console.ingest.files import ingest_files
from console.ingest.mailboxes import ingest_mailboxes
from console.ingest.roster import apply_config
from console.transitions.journal import WORKSPACE
from console.workspace.workspace import Workspace
from store.errors import UsageError
from store.files import layout
from store.mailbox.folder import DIRECTIVE

_MAILBOXES = f"{layout.MAILBOXES}/"
_SWEEP_SECONDS = 5.0
_SWEEP_SHARE = 1 / 200
"""Of our time, at most, goes to sweeps that look for missed file events."""
_DRAIN_SECONDS = 2.0


class Ingest:
    def __init__(self, workspace: Workspace, is_monitor: bool = False) -> None:
        self.workspace = workspace
        self.directives = Directives(workspace, all_agents=is_monitor)
        self.config_problem: str | None = None
        self._is_monitor = is_monitor
        self._rewinds = workspace.store.rewinds
        self._sweep_at = 0.0
        self._unfinished: set[str] = set()

    @property
    def has_more(self) -> bool:
        """Whether a flood was left for the next turn."""
        return bool(self._unfinished)

    def everything(self) -> None:
        """For a command, which looks once. A bad config is an error, unless a monitor keeps the old one."""
        self.workspace.store.refresh()
        self.changes(None)
        if self.config_problem and self.workspace.host.monitor_pid is None:
            raise UsageError(self.config_problem)
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self.has_more and time.monotonic() < deadline:
            self.changes(())

    def changes(self, paths: Collection[str] | None, mailboxes: bool = True) -> None:
        """These paths, or with None all. Events are only hints, so now and then it looks at all anyway."""
        workspace, store = self.workspace, self.workspace.store
        workspace.notice_first_files()
        if workspace.is_empty or not layout.is_workspace(str(workspace.root)):
            self._sweep_at = 0.0
            return  # with --db, a look from some other folder must not pass for a workspace that was emptied
        started = time.monotonic()
        if store.rewinds != self._rewinds or started >= self._sweep_at:
            paths = None
        self._rewinds, sweep_at, self._sweep_at = store.rewinds, self._sweep_at, 0.0  # a failure sweeps again
        if not self._is_monitor and (paths is None or layout.CONFIG in paths or self.config_problem):
            self._take_config()
        cpu = time.thread_time()
        if ingest_files(workspace, paths):
            ingest_files(workspace, paths)
        names = None if paths is None else self._mailboxes_in(paths) | self._unfinished
        self._unfinished = ingest_mailboxes(workspace, names, self._is_monitor) if mailboxes else set()
        if not self._is_monitor:
            self.directives.sync(write=mailboxes)
        pause = min(60.0, max(_SWEEP_SECONDS, (time.thread_time() - cpu) / _SWEEP_SHARE))
        self._sweep_at = started + pause if paths is None else sweep_at
        if paths is None and self._is_monitor:
            self.directives.doubt_some()

    def _mailboxes_in(self, paths: Collection[str]) -> set[str]:
        names = set()
        for path in paths:
            if path.startswith(_MAILBOXES):
                name, _, file = path.removeprefix(_MAILBOXES).partition("/")
                if file == DIRECTIVE:
                    self.directives.doubt(name)
                else:
                    names.add(name)
        return names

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
