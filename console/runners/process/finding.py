"""Finds living runs by their wrappers, whose arguments name the run and its workspace."""

import os
import stat
from contextlib import suppress
from pathlib import Path

import psutil

from console.runners.finding import FoundRun
from console.runners.process.journal import Journal
from console.runners.process.table import ProcessTable, session_of
from store.files import layout
from store.files.proc import process_status

_WRAPPER_NAME = "agent-console-run"
_AGENT = "AGENT_CONSOLE_AGENT"


def find_runs() -> list[FoundRun]:
    """This machine's runs, of every workspace, oldest PID first. It only reads."""
    found = []
    for pid in psutil.pids():
        if pid and session_of(pid) == pid:
            with suppress(psutil.Error):
                if run := _run_led_by(psutil.Process(pid)):
                    found.append(run)
    return found


def rewrite_journal(runs: Path, run: FoundRun, table: ProcessTable) -> None:
    """Write what `ensure` needs to adopt the run, if its journal was lost. Raises OSError if it cannot."""
    journal = Journal(runs, run.run_id)
    if journal.read().pids:
        return
    if (lock := journal.lock()) is None:
        return  # the wrapper holds this very file, and is about to write to it
    try:
        with suppress(psutil.NoSuchProcess):
            wrapper = psutil.Process(run.pid)
            agent = min(wrapper.children(), key=psutil.Process.create_time, default=wrapper)
            births = [table.find(each.pid) for each in (wrapper, agent)]
            lines = (
                f"begin {table.boot} {_arguments(wrapper)[1] or 0} {wrapper.create_time()}",
                f"claimed {wrapper.pid} {agent.pid}",
                f"born {' '.join(each.born if each else '-' for each in births)}",
            )
            os.write(lock, "\n".join(("", *lines, "")).encode())
    finally:
        os.close(lock)


def _arguments(process: psutil.Process) -> tuple[str, str]:
    """A wrapper's stop file and mark. Both are empty for any other process."""
    match process.cmdline():
        case ["sh", "-c", _, name, stop_file, mark, *_] if name == _WRAPPER_NAME:
            return stop_file, mark
    return "", ""


def _run_led_by(process: psutil.Process) -> FoundRun | None:
    stop_file = _arguments(process)[0]
    if (began_in := _workspace_of(stop_file)) is None:
        return None
    workspace, uid = began_in, process.uids().real
    with suppress(OSError):  # Linux keeps the open journal's path up to date through a rename
        workspace = _workspace_of(os.readlink(f"/proc/{process.pid}/fd/2")) or began_in
    may_signal = os.geteuid() in (0, uid)
    if not _is_operator(process.pid, uid, workspace):
        return None  # anyone can give a process such arguments
    return FoundRun(
        "process", Path(stop_file).stem, _agent_of(process), workspace, process.pid, uid, may_signal
    )


def _workspace_of(run_file: str) -> Path | None:
    folder = Path(run_file).parent
    return folder.parent.parent if folder.match(layout.RUNS) else None


def _agent_of(wrapper: psutil.Process) -> str | None:
    try:
        environment = wrapper.environ()
    except psutil.AccessDenied:
        return None
    packed = (value.partition("=") for value in environment.values())  # as become.py receives them
    return environment.get(_AGENT) or next((value for name, _, value in packed if name == _AGENT), None)


def _is_operator(pid: int, uid: int, workspace: Path) -> bool:
    if uid in (0, os.geteuid()):
        return True
    with suppress(OSError):
        folder = workspace.stat()
        if uid == folder.st_uid or folder.st_mode & stat.S_IWOTH:
            return True
        status = process_status(pid)
        return bool(folder.st_mode & stat.S_IWGRP) and str(folder.st_gid) in status["Gid"] + status["Groups"]
    return False
