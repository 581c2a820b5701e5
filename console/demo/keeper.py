"""Runs the real monitor from the first byte of standard input to its end, then removes the demo's folder."""

import os
import shutil
import sys
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from console.monitor.service import run_until_stopped
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.records.hosts import MonitorRequest


def keep(root: Path) -> None:
    with closing(Workspace(Options(root))) as workspace:
        left = threading.Event()

        def await_the_end() -> None:
            os.read(0, 1)
            left.set()
            with workspace.store.write() as tx:  # wakes the monitor, whoever started it
                tx.put(replace(workspace.host, request=MonitorRequest.STOP_AGENTS))

        threading.Thread(target=await_the_end, daemon=True).start()
        run_until_stopped(workspace, left)
        left.wait()
        if any(
            agent.runs.current for agent in workspace.fleet.agents.values()
        ):  # its monitor was stopped early
            run_until_stopped(workspace, left)


if __name__ == "__main__":
    try:
        if os.read(0, 1):  # the night before has been played
            keep(Path(sys.argv[1]))
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
