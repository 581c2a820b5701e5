"""Restores, deletions, copies and second workspaces. They lose history, so they follow the audit."""

import os
import random
import shutil
import subprocess

import psutil

from store.files import layout
from tests.faults.audit import fresh_read
from tests.faults.rig import CRASHERS, TALKERS
from tests.support.waiting import wait_for

_AGENTS = (*CRASHERS, *TALKERS)


def lose_state(rig, seed, postgres):
    """Yields what it finds wrong. The agents are calm by now, so each run should live until it is stopped."""
    rig.view.stop()
    faults = [_delete_state, _delete_runs, *([_share] if postgres else [_restore, _delete_database, _copy])]
    random.Random(seed).shuffle(faults)
    _run(rig, "monitor", "--once")
    for fault in faults:
        yield from fault(rig)
        before = _runs(rig)
        _run(rig, "monitor", "--once")
        after = _runs(rig)
        for name in _AGENTS:
            if len(after[name]) > 1 or rig.truth_of(name, "twins"):
                yield f"{name} ran twice at once after {fault.__name__}"
                return
            if before[name] and before[name] != after[name]:
                yield f"the run of {name} was not adopted after {fault.__name__}"
    monitor = rig.start("monitor")
    wait_for(lambda: f"as pid {monitor.pid}\n" in monitor.output, lambda: monitor.output, 60)
    _run(rig, "monitor", "stop", "--agents")
    if left := [name for name, runs in _runs(rig).items() if runs]:
        yield f"`monitor stop --agents` left {left}"


def _run(rig, *arguments, expect=(0,), **options):
    fork = rig.start(*arguments, **options)
    assert fork.has_ended(within=60), f"a command hung: {fork.log}"
    assert expect is None or fork.code in expect, f"exit {fork.code}: {fork.output}"
    assert "Traceback" not in fork.output, fork.output
    return fork


def _runs(rig):
    """Each agent's sessions, by the system's account."""
    runs = {name: set() for name in _AGENTS}
    for process in rig.fleet.processes():
        try:
            if process.cmdline()[3:4] == ["agent-console-run"] and process.pid == os.getsid(process.pid):
                runs[process.environ()["AGENT_CONSOLE_AGENT"]].add(process.pid)
        except (psutil.Error, ProcessLookupError):
            continue
    return runs


def _restore(rig):
    backup = rig.root.parent / "backup.db"
    _run(rig, "backup", backup)
    _run(rig, "restart", TALKERS[0], "--no-wait", expect=(0, 5))
    _run(rig, "monitor", "--once")
    with fresh_read(rig) as workspace:
        if workspace.fleet.agents[TALKERS[0]].runs.current is None:
            yield f"{TALKERS[0]} did not restart"
    _remove_database(rig)
    _run(rig, "--db", backup, "copy-to", rig.root / layout.DATABASE)
    rig.tally["restores"] += 1


def _remove_database(rig):
    for path in rig.root.glob(f"{layout.DATABASE}*"):
        path.unlink()


def _delete_database(rig):
    _remove_database(rig)
    yield from _after_deletion(rig)


def _delete_runs(rig):
    shutil.rmtree(rig.root / layout.RUNS)
    yield from _after_deletion(rig)


def _delete_state(rig):
    shutil.rmtree(rig.root / layout.STATE)
    yield from _after_deletion(rig)


def _after_deletion(rig):
    rig.tally["deleted state"] += 1
    if _run(rig, "status", expect=None).code != 3:
        yield "status asked for no attention after state was deleted"


def _copy(rig):
    copy = rig.root.with_name("copy")
    subprocess.run(["cp", "-a", rig.root, copy], check=True)
    yield from _refused(rig, copy, "is a copy of")
    rig.tally["refused copies"] += 1


def _share(rig):
    second = rig.root.with_name("second")
    second.mkdir()
    (second / layout.CONFIG).touch()
    yield from _refused(rig, second, "AGENT_CONSOLE_HOST")
    rig.tally["refused second workspaces"] += 1


def _refused(rig, root, words):
    before = _runs(rig)
    monitor = _run(rig, "monitor", "--once", root=root, expect=None)
    if monitor.code != 1 or words not in monitor.output:
        yield f"a monitor in {root.name}/ was not refused: {monitor.output}"
    if _runs(rig) != before:
        yield f"a monitor in {root.name}/ changed the runs of the first workspace"
    shutil.rmtree(root)
