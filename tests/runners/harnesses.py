"""What the contract suite needs to know of each runner. A new runner adds a harness to `HARNESSES`.

Every harness runs the same agent: it waits, has a child that ignores SIGTERM, and prints or exits when told.
"""

import os
import signal
import sys
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Protocol

import pytest

from console.runners.docker.run import ContainerRun, Timing
from console.runners.docker.runner import DockerRunner
from console.runners.process import wrapper
from console.runners.protocol import Launch
from console.runners.terminal import server
from console.runners.terminal.run import TerminalRunner
from tests.runners.host import Host, linux, state
from tests.runners.real_engine import RealEngine, real_docker
from tests.runners.workloads import workloads
from tests.support.docker_engine import StandInEngine
from tests.support.waiting import wait_for

_QUICK = Timing(stop_grace=0.25, restart_grace=0.35, retry=0.02)


class Harness(Protocol):
    can_freeze: bool
    restarts_itself: bool
    """If so, a death is `Crashed` and not `Exited`, and `restart()` begins the run's next life."""
    can_finish: bool
    """Whether an exit with 0 ends the run."""
    starter: tuple[object, str]
    """The owner and name of a function that every start calls before the agent begins."""

    def runner(self, sink):
        """A new runner on the folder `runs`, as a new monitor would make."""

    def launch(self):
        """The agent's next run."""

    def say(self, launch, text):
        """Make the agent print this, and wait until it has."""

    def exit(self, launch, code):
        """Make the agent exit, and wait until it has."""

    def kill(self, launch):
        """SIGKILL the agent from outside, and wait until it is dead."""

    def states(self, launch):
        """The set of its processes' states: "alive", "frozen" or "gone". Empty if it never began."""


class ProcessHarness:
    can_freeze = can_finish = True
    restarts_itself = False
    starter = wrapper, "spawn"
    _AGENT = """
        trap '' TERM; sleep 60 & trap - TERM
        echo $$ $! $PPID >> $0.pids
        until [ -e $0.code ]; do
            if [ -e $0.say ]; then cat $0.say; rm $0.say; fi
            sleep 0.01
        done
        exit $(cat $0.code)
    """

    def __init__(self, host, portable):
        self._host, self._portable = host, portable

    def runner(self, sink):
        return self._host.runner(sink, portable=self._portable)

    def launch(self):
        return self._host.launch(command=("sh", "-c", self._AGENT, f"run-{len(self._host.launches)}"))

    def say(self, launch, text):
        order = self._order(launch, "say", text)
        wait_for(lambda: not order.exists())

    def exit(self, launch, code):
        self._order(launch, "code", str(code))
        self._wait_for_wrapper(launch)

    def kill(self, launch):
        os.kill(wait_for(lambda: self._pids(launch))[0], signal.SIGKILL)
        self._wait_for_wrapper(launch)

    def states(self, launch):
        return {state(pid) for pid in self._pids(launch)[:2]}

    def _pids(self, launch):
        """The agent's, its child's and its wrapper's."""
        path = self._host.folder / f"{launch.run_id}.pids"
        lines = path.read_text().splitlines() if path.exists() else []
        assert len(lines) <= 1, "the run began twice"
        return [int(pid) for line in lines for pid in line.split()]

    def _wait_for_wrapper(self, launch):
        shell = wait_for(lambda: self._pids(launch))[2]
        wait_for(lambda: state(shell) == "gone")

    def _order(self, launch, kind, text):
        draft = self._host.folder / "draft"
        draft.write_text(text)
        return draft.rename(self._host.folder / f"{launch.run_id}.{kind}")


class TerminalHarness(ProcessHarness):
    starter = server, "spawn"


class DockerHarness:
    """A container's processes share its state, so the container stands for the descendants too."""

    can_freeze = can_finish = True
    restarts_itself = False
    starter = ContainerRun, "_start"

    def __init__(self, folder, engine):
        self.folder, self.engine, self.runners = folder, engine, []
        self._container, self._runs = None, 0

    def runner(self, sink, **options):
        options.setdefault("timing", Timing() if isinstance(self.engine, RealEngine) else _QUICK)
        self.runners.append(DockerRunner(self.folder / "runs", sink, self.engine.host, **options))
        return self.runners[-1]

    def launch(self, container=None):
        self._container = container or self._container or self.engine.create("alpha")
        self._runs += 1
        log = self.folder / "alpha.log"
        return Launch(
            "alpha", f"run-{self._runs}", log, timedelta(seconds=1), settings={"container": self._container}
        )

    def say(self, launch, text):
        self.engine.write_log(launch.settings["container"], text)

    def exit(self, launch, code):
        self.engine.exit(launch.settings["container"], code)

    def kill(self, launch):
        self.engine.kill(launch.settings["container"])

    def states(self, launch):
        states = {"created": set(), "running": {"alive"}, "paused": {"frozen"}, "exited": {"gone"}}
        if (status := self.engine.status(launch.settings["container"])) == "running":
            self.engine.wait_ready(launch.settings["container"])
        return states[status]


@contextmanager
def processes(folder, portable):
    host = Host(folder)
    try:
        yield ProcessHarness(host, portable)
    finally:
        host.clean_up()


@contextmanager
def terminals(folder):
    host = Host(folder, TerminalRunner)
    try:
        yield TerminalHarness(host, portable=sys.platform != "linux")
    finally:
        host.clean_up()


@contextmanager
def containers(folder, real):
    with RealEngine() if real else StandInEngine() as engine:
        harness = DockerHarness(folder, engine)
        try:
            yield harness
        finally:
            for runner in harness.runners:
                runner.close()


HARNESSES = [
    pytest.param(partial(processes, portable=False), id="process", marks=linux),
    pytest.param(partial(processes, portable=True), id="portable-process"),
    pytest.param(terminals, id="terminal"),
    pytest.param(partial(containers, real=False), id="docker-stand-in"),
    pytest.param(partial(containers, real=True), id="docker-real", marks=real_docker),
    *(
        pytest.param(
            partial(workloads, kind=kind), id=f"kubernetes-{kind}", marks=pytest.mark.real_kubernetes
        )
        for kind in ("deployment", "statefulset", "job")
    ),
]
