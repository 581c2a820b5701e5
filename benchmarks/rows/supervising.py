"""A hundred real processes: at rest, and killed."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.bench import FIRST_ROW, Bench, interleave, pause
from benchmarks.processes import MIB, Failed, cpu_seconds, run, running, since
from benchmarks.results import Figure
from benchmarks.supervisors import Supervised
from benchmarks.terminal import Replay, Terminal


def idle_monitor(bench: Bench) -> Iterator[Figure]:
    """Even with --quick the window spans the slowest round of each: pm2's half a minute, and our minute."""
    fleets = {"ours": bench.ours, "pm2": bench.pm2, "supervisord": bench.supervisord}
    bench.await_stable()
    _crashes(bench)  # a monitor keeps a second view once it has answered a `status`
    families = {name: fleet.overhead() for name, fleet in fleets.items() if fleet}
    pids = [[process.pid for process in family] for family in families.values()]
    busy = _busy(pids, time.sleep, 60 if bench.quick else 120)
    cpu = {name: [percent] for name, percent in zip(families, busy, strict=True)}
    pss = {name: [sum(p.memory_full_info().pss for p in family) / MIB] for name, family in families.items()}
    for peer, limit in (("supervisord", 1), ("pm2", 2)):
        work = "Idle monitor with its helpers, 100 agents: CPU"
        yield Figure(work, "%", cpu["ours"], peer, cpu.get(peer, ()), limit)
    yield Figure("… memory (PSS)", "MiB", pss["ours"], "pm2", pss.get("pm2", ()), 2)


def idle_console(bench: Bench) -> Iterator[Figure]:
    pm2, seconds = bench.pm2, bench.repeats(12)
    bench.await_stable()
    with bench.console(bench.ours.root) as console:
        replay = Replay(console)
        replay.catch_up()
        ours = _busy([[console.pid]], console.read_for, seconds)
    needless, shown = 0, replay.cells()
    while burst := replay.step():
        before, shown = shown, replay.cells()
        needless += len(burst[1]) * (shown == before)
    theirs = []
    if pm2:
        with ExitStack() as stack:
            monit = _monit(pm2, stack)
            theirs = _busy([[monit.pid]], monit.read_for, seconds / 2)
    yield Figure("Idle console, 100 agents: CPU", "%", ours, "`pm2 monit`", theirs, 1 / 40)
    yield Figure(f"… bytes that changed nothing shown, in {seconds} s", "B", [needless], limit=0)


def restart(bench: Bench) -> Iterator[Figure]:
    def restarter(fleet: Supervised | None) -> Callable[[], float] | None:
        def measure() -> float:
            assert fleet
            time.sleep(pause(0.15))
            return fleet.time_restart()

        return measure if fleet else None

    measures = [restarter(fleet) for fleet in (bench.ours, bench.pm2, bench.supervisord)]
    bench.await_stable()
    before = _crashes(bench)
    ours, pm2, supervisord = interleave(bench.repeats(11), *measures)
    with _asked_without_pause(bench):
        (asked,) = interleave(bench.repeats(11), measures[0])
    if (recorded := _crashes(bench) - before) != (killed := len(ours) + len(asked) + 2):
        raise Failed(f"{killed} agents were killed, but {recorded} crashes are on record")
    yield Figure("Kill to restarted, 100 agents", "ms", ours, "pm2", pm2, 1)
    yield Figure("Kill to restarted, 100 agents", "ms", ours, "supervisord", supervisord, 1 / 50)
    yield Figure("… while `status` is run without a pause", "ms", asked, "a quiet restart", ours)


@contextmanager
def _asked_without_pause(bench: Bench) -> Iterator[None]:
    loop = ["/bin/sh", "-c", 'while :; do "$@" >/dev/null; done', "sh"]
    with running([*loop, *bench.tools.ours(bench.ours.root, "status")], bench.scratch / "asking.out"):
        yield


def kill_to_screen(bench: Bench) -> Iterator[Figure]:
    """One program at a time, since `pm2 monit` alone keeps a core busy."""
    fleet, pm2, repeats = bench.ours, bench.pm2, bench.repeats(7)
    bench.await_stable()
    with bench.console(fleet.root) as console:

        def kill() -> float:
            console.read_for(pause(0.3))
            name = next(fleet.victims)  # off screen, until its crash puts it on top
            elapsed = since(fleet.kill(name), console.expect(rf"{name}.{{0,200}}crashed"))
            fleet.await_start()
            return elapsed

        (ours,) = interleave(repeats, kill)
    theirs = []
    if pm2:
        with ExitStack() as stack:
            monit = _monit(pm2, stack)
            replay = Replay(monit)
            theirs = [_kill_under_monit(pm2, monit, replay) for _ in range(repeats)]
    yield Figure("Kill to screen, 100 agents", "ms", ours, "`pm2 monit`", theirs, 1 / 20)


def _monit(pm2: Supervised, stack: ExitStack) -> Terminal:
    monit = stack.enter_context(Terminal([*pm2.client, "monit"], pm2.env))
    monit.expect("Restarts")
    monit.read_for(1)
    return monit


def _kill_under_monit(pm2: Supervised, monit: Terminal, replay: Replay) -> float:
    """It shows a kill as the selected row's count of restarts. One digit is no marker, so this replays."""

    def restarts() -> int:
        found = re.search(r"Restarts +(\d+)", "\n".join(replay.screen.display))
        return int(found[1]) if found else -1

    monit.read_for(pause(1))
    replay.catch_up()
    if (before := restarts()) < 0:
        raise Failed("pm2 monit shows no count of restarts")
    start = pm2.kill(FIRST_ROW)
    while since(start) < 30_000:
        monit.read_for(0.5)
        while burst := replay.step():
            if restarts() > before:
                pm2.await_start()
                return since(start, burst[0])
    pm2.await_start()
    raise Failed("pm2 monit did not show the restart in 30 s:\n" + "\n".join(replay.screen.display))


def _busy(groups: list[list[int]], wait: Callable[[float], object], seconds: float) -> list[float]:
    """Each group's CPU, in percent of one core."""
    start, before = time.monotonic(), [cpu_seconds(pids) for pids in groups]
    wait(seconds)
    used = [cpu_seconds(pids) - earlier for pids, earlier in zip(groups, before, strict=True)]
    return [each / (time.monotonic() - start) * 100 for each in used]


def _crashes(bench: Bench) -> int:
    status = json.loads(run(bench.tools.ours(bench.ours.root, "status", "--json"), codes=(0, 3)))
    return sum(agent["crashes"] for agent in status["agents"])
