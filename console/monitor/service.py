"""The monitor as a process: its lock, log, signals and end."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from pathlib import Path
from queue import SimpleQueue

from console.actions.monitors import already_running, monitor_lock
from console.diagnosis.diagnose import warm_up
from console.effects.locks import lock_path, locked
from console.monitor.log import Decision, log, log_line
from console.monitor.loop import Monitor
from console.monitor.upkeep import housekeeping
from console.monitor.upkeep.answering import Answer, answering
from console.monitor.upkeep.metrics import Figures, serve_metrics
from console.monitor.upkeep.systemd import Systemd
from console.overview.keeping import remember
from console.workspace.workspace import Workspace
from store.errors import UserError
from store.files import layout
from store.records.hosts import MonitorRequest

_EVICTED = (
    f"{layout.STATE} was removed or moved, and the monitor's lock with it. Its agents still run; "
    "`agent-console monitor --detach` in the workspace adopts them."
)
_LOG_BYTES = 5 * 1024 * 1024
_TIDY_SECONDS = 3600.0
_FIRST_TIDY_SECONDS = 60.0
_WATCH_STEP_MS = 50
"""Deaths do not come by file events, so those may be slow and cheap."""


def run_once(workspace: Workspace) -> list[Decision]:
    decisions: list[Decision] = []

    def collect(decision: Decision) -> None:
        decisions.append(decision)
        log.info("%s", log_line(decision))

    with _sole_monitor(workspace, collect, once=True) as monitor:
        for _ in range(2):  # the second time reads back the files that it wrote
            pause = monitor.run_pass(None)
            while monitor.is_busy and not monitor.failure and not monitor.request:
                monitor.wakeups.wait(min(pause, 0.02))
                pause = monitor.run_pass(())
        if monitor.failure:
            raise UserError(monitor.failure)
    return decisions


def run_until_stopped(
    workspace: Workspace, lifeline: threading.Event | None = None, answer: Answer | None = None
) -> None:
    """Once `lifeline` is set, it stops, and its agents with it. `answer` takes commands' questions."""
    systemd = Systemd(os.environ)
    with (
        _sole_monitor(workspace, lambda decision: log.info("%s", log_line(decision))) as monitor,
        ExitStack() as stack,
    ):
        if metrics := workspace.config_to_use().metrics:
            stack.callback(serve_metrics(metrics, lambda: _figures(monitor)))
        lock = lock_path(workspace.root, monitor_lock(workspace))
        held = _inode_of(lock) or -1
        remember(workspace.options)
        log.info("monitoring %s as pid %d", workspace.root, os.getpid())
        pause = monitor.run_pass(None)
        if answer:
            stack.enter_context(answering(workspace.options, answer))
        systemd.ready()
        monitor.wakeups.start(_WATCH_STEP_MS)
        warm_up()
        housekeeping.keep_reserve(workspace.root)
        gc.freeze()
        tidy_at = time.monotonic() + _FIRST_TIDY_SECONDS
        while monitor.request is None:
            paths = monitor.wakeups.wait(min(pause, systemd.patience))
            if _inode_of(lock) != held:
                monitor.evict(_EVICTED)
                raise UserError(_EVICTED)
            pause = monitor.run_pass(paths)
            systemd.alive()
            if time.monotonic() >= tidy_at:
                tidy_at = time.monotonic() + _TIDY_SECONDS
                config = workspace.config_to_use()
                monitor.workers.start("tidy", housekeeping.tidy, workspace, config, monitor.workers.cancel)
            if lifeline and lifeline.is_set():
                monitor.request = MonitorRequest.STOP_AGENTS
        systemd.stopping()
        if monitor.request is MonitorRequest.STOP_AGENTS:
            monitor.stop_agents()
            monitor.run_pass(())
            while monitor.supervisor.is_busy and not monitor.failure:
                monitor.run_pass(monitor.wakeups.wait(0.05))
        log.info("stopped")


def _inode_of(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


@contextmanager
def _sole_monitor(
    workspace: Workspace, on_decision: Callable[[Decision], None], once: bool = False
) -> Iterator[Monitor]:
    # The wait outlasts a command that only looks whether the lock is held.
    with (
        _echo() as echo,
        locked(workspace.root, monitor_lock(workspace), wait=0.3, for_life=True) as is_ours,
        ExitStack() as stack,
    ):
        if not is_ours:
            raise already_running(workspace)
        workspace.read_config()  # a broken one ends us before anything is changed
        stack.enter_context(_logging(workspace, echo))
        monitor = Monitor(workspace, on_decision, once)
        stack.callback(monitor.end)

        def stop(*_: object) -> None:
            monitor.request = monitor.request or MonitorRequest.STOP
            threading.Thread(target=monitor.wakeups.ring).start()  # a handler may not take the event's lock

        for number, handler in (
            (signal.SIGTERM, stop),
            (signal.SIGINT, stop),
            (signal.SIGHUP, lambda *_: None),
        ):
            stack.callback(signal.signal, number, signal.signal(number, handler))
        monitor.begin()
        yield monitor


@contextmanager
def _echo() -> Iterator[logging.Handler]:
    """Standard error, written by a thread of its own: a pager or a paused terminal may never take it."""
    lines: SimpleQueue[logging.LogRecord] = SimpleQueue()
    listener = QueueListener(lines, logging.StreamHandler(sys.stderr))
    listener.start()
    try:
        yield QueueHandler(lines)
    finally:
        listener.stop()


@contextmanager
def _logging(workspace: Workspace, echo: logging.Handler) -> Iterator[None]:
    path = workspace.root / layout.MONITOR_LOG
    file = RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
    handlers: list[logging.Handler] = [file]
    if file.stream is not None:
        layout.share_file(file.stream.fileno(), str(path.parent))
        if not os.path.sameopenfile(file.stream.fileno(), 2):
            handlers.append(echo)
    formatter = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    logging.raiseExceptions = False  # a full disk or a lost terminal
    log.setLevel(logging.INFO)
    for handler in handlers:
        handler.setFormatter(formatter)
        log.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            log.removeHandler(handler)
        file.close()


def _figures(monitor: Monitor) -> Figures:
    workspace = monitor.workspace
    with workspace.store.lock:
        summary, fleet = monitor.scheduler.view.update().summary, workspace.fleet
        return Figures(
            last_pass_at=workspace.host.last_pass_at,
            agents_by_state={str(state): count for state, count in summary.states.items()},
            needing_attention=summary.needing_attention,
            open_incidents=sum(incident.is_open for incident in fleet.incidents.values()),
            open_reviews=len(fleet.open_reviews),
            undelivered_notices=sum(notice.error is not None for notice in fleet.notices.values()),
            crashes=monitor.supervisor.crashes,
            leader=monitor.leads,
        )
