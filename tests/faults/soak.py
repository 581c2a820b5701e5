"""Kills the monitor, consoles and commands at work, then checks that nothing was lost or doubled."""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.faults.audit import audit, differences_of_view, fresh_read
from tests.faults.disk import Disk
from tests.faults.lost_state import lose_state
from tests.faults.many import run_many
from tests.faults.rig import CRASHERS, Rig
from tests.faults.storm import Storm
from tests.support.postgres import PostgresServer, why_absent
from tests.support.waiting import wait_for

DATABASES = ("sqlite", "postgres")


def soak(database, seed, kills, seconds, may_mount):
    """The figures, and what was found wrong. The folder is kept if anything was."""
    folder = Path(tempfile.mkdtemp(prefix="agent-console-soak-")).resolve()
    disk, began, problems = Disk(folder / "disk", may_mount), time.monotonic(), ["it did not finish"]
    try:
        with ExitStack() as stack:
            server = stack.enter_context(PostgresServer()) if database == "postgres" else None
            rig = Rig(folder, disk, server and server.new_database(), seed, stack)
            storm = Storm(rig, seed, server)
            storm.rage(kills, seconds)
            rig.problems += _calm_down(rig, storm)
            problems = [
                *rig.problems,
                *audit(rig),
                *(f"the live view failed: {e!r}" for e in rig.view.failures),
            ]
            if not problems:  # these lose history, and with it the evidence of anything found so far
                problems = ["the faults of state did not finish"]
                problems = list(lose_state(rig, seed, server))
    finally:
        disk.close(keep=bool(problems))
        if problems:
            print(f"The workspace, the agents' own records and all logs are in {folder}", file=sys.stderr)
        else:
            shutil.rmtree(folder)
    figures = {"database": database, "seed": seed, "full disk by": disk.method, "kills": storm.kills}
    figures |= {"seconds": round(time.monotonic() - began), **dict(sorted(rig.tally.items()))}
    return figures, problems


def _calm_down(rig, storm):
    """The agents stop making news, and one last monitor finishes what is left."""
    (rig.truth / "calm").touch()
    storm.age_drafts()
    spared = storm.suspended()[:1]  # so that an open incident is checked too

    def unfinished():
        storm.revive_monitor()
        with fresh_read(rig) as workspace:
            fleet = workspace.fleet
        down = [name for name in CRASHERS if not _is_settled(fleet.agents[name], name in spared)]
        for name in down:
            if fleet.agents[name].restraints.suspension:
                storm.command("resume", name)
        unfiled = [
            it for it in fleet.incidents.values() if not (it.noticed_at if it.is_open else it.wound_up)
        ]
        return [*down, *unfiled, *fleet.jobs.values(), *fleet.notices.values()]

    yield from _until_empty(lambda: [f"unfinished: {it}" for it in unfinished()], 40)
    monitor = storm.revive_monitor()
    wait_for(lambda: f"as pid {monitor.pid}\n" in monitor.output, lambda: monitor.output)
    stop = rig.start("monitor", "stop", "--agents")
    wait_for(lambda: stop.has_ended() and monitor.has_ended(), lambda: stop.output + monitor.output)
    if stop.code or monitor.code:
        yield f"the last monitor did not stop cleanly: {stop.output}"
    yield from _until_empty(lambda: list(differences_of_view(rig)), 10)


def _is_settled(agent, is_spared):
    if agent.restraints.suspension:
        return is_spared
    return (
        agent.runs.current
        and agent.runs.current.started_at
        and not (agent.recovery.resume or agent.crashes.down_since)
        and _lives(agent.runs.current)
    )


def _lives(run):
    """Longer than a crasher that has not seen the calm can."""
    return time.time() - run.started_at.timestamp() > 1.2


def _until_empty(look, seconds):
    """Gives up after so long without progress. On a busy machine a backlog of jobs takes a while."""
    deadline, fewest = time.monotonic() + seconds, float("inf")
    while (found := look()) and time.monotonic() < deadline:
        if len(found) < fewest:
            deadline, fewest = time.monotonic() + seconds, len(found)
        time.sleep(0.2)
    return found


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=1000, help="in all (default: 1000)")
    parser.add_argument("--database", choices=(*DATABASES, "both"), default="both")
    parser.add_argument("--seconds", type=float, default=3600, help="stop killing after so long")
    parser.add_argument("--no-mount", action="store_true", help="fail writes by RLIMIT_FSIZE, even as root")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--jobs", type=int, help="run short storms, so many side by side, and sum them")
    parser.add_argument("--each", type=int, default=250, help="kills in each of those (default: 250)")
    args = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the fault harness needs Linux")
    if args.database != "sqlite" and (reason := why_absent()):
        parser.error(f"{reason}; or give --database sqlite")
    if args.jobs is not None and min(args.jobs, args.each) < 1:
        parser.error("--jobs and --each must be at least 1")
    if args.jobs or args.database == "both":
        return run_many(args, DATABASES if args.database == "both" else (args.database,))
    for name in [name for name in os.environ if name.startswith("AGENT_CONSOLE_")]:
        if not name.startswith("AGENT_CONSOLE_TEST_"):
            del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        figures, problems = soak(args.database, args.seed, args.kills, args.seconds, not args.no_mount)
        if args.json:
            print(json.dumps({**figures, "problems": problems}))
        else:
            print("\n".join(f"{name:60}{value}" for name, value in figures.items()))
            print("\n".join(f"FAILED: {problem}" for problem in problems) or "Every check held.", end="\n\n")
        return bool(problems)
    return 130


if __name__ == "__main__":
    sys.exit(int(main()))
