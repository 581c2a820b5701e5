"""Starting this host's monitor, and asking things of it."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from console.actions import steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.config.env_files import EnvFileClosedError, check_env_files
from console.effects.locks import locked
from console.fleet.oversight import stray_runs
from console.fleet.views import MonitorState, MonitorView
from console.fleet.wording import some
from console.runners.registry import runner_type
from console.transitions.journal import because, record
from console.workspace.belonging import living_runs, recorded_runs, spell_runs
from console.workspace.workspace import Workspace
from store.errors import UserError
from store.files import layout
from store.files.logs import tail
from store.records import hosts
from store.records.events import EventKind
from store.text import one_line

_STARTS_WITHIN = 60.0
_ANSWERS_WITHIN = 15.0


def monitor_lock(workspace: Workspace) -> str:
    return f"monitor-{workspace.store.host}"


def is_lock_held(workspace: Workspace) -> bool:
    with locked(workspace.root, monitor_lock(workspace)) as is_free:
        return not is_free


def start_objection(view: MonitorView) -> str | None:
    if not view.is_local:
        return f"the monitor of {view.host} must be started on that host"
    return "the monitor is already running" if view.state is MonitorState.RUNNING else None


def start(operator: Operator, request: Request, environ: Mapping[str, str] = os.environ) -> Iterator[Outcome]:
    workspace = operator.workspace
    name = workspace.store.host
    if workspace.options.now:
        raise UserError("a monitor cannot keep running on a fixed clock. Use `monitor --once` with --now.")
    if is_lock_held(workspace):
        raise already_running(workspace)
    workspace.read_config()  # a bad config is better told here than in a log
    process = _spawn(workspace, environ)

    def is_up() -> bool:
        return workspace.host.monitor_pid == process.pid

    steps.wait_until(operator, _STARTS_WITHIN, lambda: is_up() or process.poll() is not None)
    if is_up():
        threading.Thread(target=process.wait, daemon=True).start()  # or a console would keep its zombie
        with workspace.store.write() as tx:
            record(tx, EventKind.MONITOR_START, None, operator.actor, f"started the monitor on {name}")
        yield Outcome(
            name, DONE, f"the monitor is running as pid {process.pid}; it logs to {layout.MONITOR_LOG}"
        )
    elif process.poll() is None:
        yield Outcome(
            name, UNVERIFIED, f"the monitor (pid {process.pid}) is still starting; see {layout.MONITOR_LOG}"
        )
    else:
        said = one_line(tail(workspace.root / layout.MONITOR_LOG, lines=1), 500).removeprefix(
            "agent-console: "
        )
        yield Outcome(
            name,
            process.returncode if process.returncode > 0 else FAILED,
            f"the monitor did not start: {said}",
        )


def already_running(workspace: Workspace) -> UserError:
    pid = workspace.host.monitor_pid
    return UserError(
        f"a monitor already runs here{f' as pid {pid}' if pid else ''}. "
        "Use `agent-console monitor reload`, or `monitor stop` first."
    )


def reload(operator: Operator, reason: str | None = None) -> Iterator[Outcome]:
    workspace = operator.workspace
    name = workspace.store.host
    with suppress(EnvFileClosedError):  # the monitor looks too
        check_env_files(workspace.read_config(), name)  # raises, and so leaves the old config in force
    if not is_lock_held(workspace):
        yield Outcome(name, UNVERIFIED, "no monitor runs; the next one reads the config when it starts")
        return
    _ask(operator, hosts.MonitorRequest.RELOAD, reason)
    if not steps.wait_until(operator, _ANSWERS_WITHIN, lambda: workspace.host.request is None):
        yield _unanswered(workspace)
    elif workspace.host.problem:
        yield Outcome(name, 2, workspace.host.problem)
    else:
        yield Outcome(name, DONE, "the monitor has reloaded its config")


def stop(operator: Operator, with_agents: bool) -> Iterator[Outcome]:
    workspace = operator.workspace
    name = workspace.store.host
    if not is_lock_held(workspace):
        with workspace.store.write() as tx:
            tx.put(replace(workspace.host, monitor_pid=None, request=None))
        if with_agents and (recorded_runs(workspace.store, name) or stray_runs(workspace, living_runs())):
            yield Outcome(
                name, UNVERIFIED, "only a monitor stops agents: run `monitor --detach`, then this again"
            )
        else:
            yield Outcome(name, DONE, "no monitor was running")
        return
    _ask(operator, hosts.MonitorRequest.STOP_AGENTS if with_agents else hosts.MonitorRequest.STOP)
    patience = _ANSWERS_WITHIN + (workspace.host.policy.stop_timeout.total_seconds() if with_agents else 0)
    if steps.wait_until(operator, patience, lambda: not is_lock_held(workspace)):
        if with_agents and (left := stray_runs(workspace, living_runs())):
            said = f"the monitor has stopped, but did not know {spell_runs(left)}; `kill -- -GROUP` ends one"
            yield Outcome(name, UNVERIFIED, said)
            return
        agents = _after_stopping_agents(operator) if with_agents else "its agents keep running"
        yield Outcome(name, DONE, f"the monitor has stopped; {agents}")
    else:
        yield _unanswered(workspace)


def _after_stopping_agents(operator: Operator) -> str:
    store = operator.workspace.store
    steps.catch_up(operator)
    with store.lock:
        runs = {
            name: each.runs.current for name, each in store.fleet.agents.items() if each.host == store.host
        }
    left = sorted(name for name, run in runs.items() if run and runner_type(run.runner.kind).restarts_itself)
    said = "agents are stopped until it starts again"
    if not left:
        return f"its {said}"
    return f"workloads are left as they are ({some(left)}); any other {said}"


def _ask(operator: Operator, request: hosts.MonitorRequest, reason: str | None = None) -> None:
    """Through the database and not by a signal, so that any operator may, whoever started the monitor."""
    workspace = operator.workspace
    with workspace.store.write() as tx:
        tx.put(replace(workspace.host, request=request))
        record(
            tx,
            EventKind(f"monitor_{request}"),
            None,
            operator.actor,
            f"asked the monitor to {request.replace('_', ' its ')}{because(reason)}",
        )


def _unanswered(workspace: Workspace) -> Outcome:
    pid = workspace.host.monitor_pid
    return Outcome(
        workspace.store.host, UNVERIFIED, f"the monitor (pid {pid}) does not answer; is it frozen?"
    )


def _spawn(workspace: Workspace, environ: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """The database goes by the environment: a URL on the command line would show in `ps`."""
    database = workspace.options.database
    if database and "://" not in database:
        database = os.path.abspath(database)
    with open(workspace.root / layout.MONITOR_LOG, "ab") as log:
        layout.share_file(log.fileno(), str(workspace.root / layout.STATE))
        return subprocess.Popen(
            [sys.executable, "-I", "-m", "console", "-C", str(workspace.root), "monitor"],
            cwd=workspace.root,
            env={**environ, **({"AGENT_CONSOLE_DB": database} if database else {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
