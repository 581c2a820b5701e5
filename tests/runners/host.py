import os
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import psutil
import pytest

from console.runners.process.runner import ProcessRunner
from console.runners.protocol import Launch, Started
from tests.runners.events import Events
from tests.support.waiting import wait_for

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
both_ways = pytest.mark.parametrize("portable", [pytest.param(False, marks=linux), True])
# Prints the PID of a grandchild once that ignores SIGTERM.
RUNAWAY = """(env -i setsid sh -c 'trap "" TERM; echo $$; exec sleep 60' &); """


class Host:
    def __init__(self, folder, runner_type=ProcessRunner):
        self._runner_type = runner_type
        self.folder, self.runs = folder, folder / "runs"
        self.runners, self.launches = [], []
        self.options = {}

    def runner(self, sink, **options):
        self.options = options or self.options
        self.runners.append(self._runner_type(self.runs, sink, **self.options))
        return self.runners[-1]

    def launch(self, script="exec sleep 60", **changes):
        launch = Launch(
            "alpha",
            f"run-{len(self.launches)}",
            self.folder / "logs" / "alpha.log",
            timedelta(seconds=0.2),
            ("sh", "-c", script),
            cwd=self.folder,
            env={"PATH": os.environ["PATH"]},
        )
        self.launches.append(replace(launch, **changes))
        return self.launches[-1]

    def clean_up(self):
        for runner in self.runners:
            runner.close()
        events = Events()
        runner = self.runner(events)
        for launch in self.launches:
            runner.stop(launch)
        wait_for(lambda: len({e.run_id for e in events if type(e) is not Started}) == len(self.launches))
        runner.close()


def state(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        status = process.status()
        if status == "disk-sleep" and any(state(child.pid) == "frozen" for child in process.children()):
            return "frozen"  # a shell in vfork waits for its child, and takes its own signal after that
        return {"zombie": "gone", "dead": "gone", "stopped": "frozen"}.get(status, "alive")
    return "gone"


def printed(launch, count=1):
    wait_for(lambda: launch.log.exists() and launch.log.read_text().count("\n") >= count)
    return launch.log.read_text().split()


def finish(host, events, launch):
    host.runner(events).ensure(launch)
    return events.exited(launch)
