"""Restarts a real Docker engine, and kills its monitor. Every agent must come back, uncounted."""

import argparse
import random
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.fleet import CommandLineFleet
from tests.support.private_engine import IMAGE, PrivateDocker
from tests.support.waiting import wait_for

_AGENTS = ("first", "second")
_PROGRAM = "trap 'exit 0' TERM; echo began; sleep 600 & wait"


def storm(engine, fleet, restarts, dice):
    """Yields what it finds wrong."""
    for name in _AGENTS:
        engine.cli("create", "--name", name, "--network", "none", IMAGE, "sh", "-c", _PROGRAM)
    fleet.env["DOCKER_HOST"] = engine.host
    fleet.configure("".join(f'[agents.{name}]\ncontainer = "{name}"\n' for name in _AGENTS))
    monitor = fleet.start_monitor()
    moments = ["never", "before", "during"]
    dice.shuffle(moments)
    for number in range(restarts):
        _wait_until_back(engine, fleet)
        killed = moments[number % len(moments)]
        print(f"restart {number + 1}; the monitor is killed: {killed}", flush=True)
        if killed == "before":
            monitor.kill()
        engine.stop(signal.SIGTERM)
        if killed == "during":
            monitor.kill()
        engine.start()
        if killed != "never":
            monitor.wait()
            monitor = fleet.start_monitor()
    _wait_until_back(engine, fleet)
    for name in _AGENTS:
        if (starts := engine.cli("logs", name).count("began")) != restarts + 1:
            yield f"{name} began {starts} times in {restarts} restarts"
    yield from (f"a restart was counted as a crash: {event}" for event in fleet.events("crashed"))
    if "Traceback" in fleet.monitor_log():
        yield f"there is a traceback:\n{fleet.monitor_log()}"


def _wait_until_back(engine, fleet):
    def is_back():
        pids = engine.cli("inspect", "--format", "{{.State.Pid}}", *_AGENTS).split()
        return "0" not in pids and set(fleet.states().values()) == {"working"}

    wait_for(is_back, lambda: f"the agents to come back: {fleet.states()}\n{fleet.monitor_log()}", 60)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.engine_storm", description=__doc__)
    parser.add_argument("--restarts", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory() as folder,
        PrivateDocker() as engine,
        closing(CommandLineFleet(Path(folder, "fleet"))) as fleet,
    ):
        fleet.env["XDG_STATE_HOME"] = folder  # a monitor lists its workspace there
        problems = list(storm(engine, fleet, args.restarts, random.Random(args.seed)))
    print("\n".join(f"FAILED: {problem}" for problem in problems) or "Every check held.")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(int(main()))
