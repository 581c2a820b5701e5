"""Workloads on a real API server, whose node is a stand-in: it serves logs, and we write pods' statuses."""

import json
import resource
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from benchmarks.bench import Bench, interleave, pause
from benchmarks.fleets import agent_name
from benchmarks.processes import (
    ENVIRONMENT,
    MIB,
    Failed,
    cpu_seconds,
    own,
    run,
    running,
    settle,
    since,
    wait_until,
)
from benchmarks.results import Figure
from benchmarks.terminal import Terminal
from tests.support.kube_api import KubeApi
from tests.support.kube_cluster import shipped_rules

_SMALL, _LARGE = 20, 2_000
_CRASHES_AT_ONCE = 200
_IDLE_SECONDS = 35  # past the renewal of every watch
_CHECKINS_EACH = 10
_CONFIG = '[policy]\nactivity_timeout = "1000h"\n\n[[kubernetes]]\nselector = "component=agent"\n'
_LOG = "starting\nERROR: Missing environment variable: `OPENAI_API_KEY`."
_CHECKIN = 'agent-console: {"type": "checkin", "coherence": 0.8, "risk": 0.1}\n'


class _Workloads:
    """So many running Deployments, in a namespace of their own."""

    def __init__(self, bench: Bench, api: KubeApi, size: int) -> None:
        self.root = bench.scratch / f"kubernetes-{size}"
        self.root.mkdir()
        (self.root / "agent-console.toml").write_text(_CONFIG)
        self.namespace = api.namespace()
        self.namespace.keep_deleted_pods()  # or the node would list its pods five times a second
        self.login = self.namespace.login(shipped_rules())
        self.victims = map(agent_name, reversed(range(size)))
        self.monitor = 0
        self._bench, self._size = bench, size
        for number in range(size):
            self.namespace.deployment(agent_name(number), labels={"component": "agent"})
        wait_until(self._has_pods, f"{size} pods", 600)
        listed = (pod["metadata"] for pod in self.namespace.list("pods"))
        self.pods = {pod["labels"]["app"]: pod["name"] for pod in listed}
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.namespace.run, self.pods.values()))

    def start_monitor(self, stack: ExitStack) -> float:
        """Seconds until every agent is working, and its log is followed."""
        start, env = time.monotonic(), ENVIRONMENT | {"KUBECONFIG": str(self.login.kubeconfig)}
        command = self._bench.tools.ours(self.root, "monitor")
        self.monitor = stack.enter_context(running(command, self.root.with_suffix(".out"), env))
        wait_until(self._follows_every_log, "every log's reader", 600)
        wait_until(self._is_working, f"{self._size} working agents", 600)
        return time.monotonic() - start

    def crash_to_screen(self, console: Terminal) -> float:
        # A selected victim would take the screen down the list with it once it has recovered.
        console.write(f"g:{agent_name(0)}\r")
        console.read_for(pause(0.6))
        name = next(self.victims)
        self.namespace.crash(self.pods[name], log=_LOG)
        elapsed = since(self.namespace.patched_at, console.expect(rf"{name}.{{0,200}}crashed"))
        self.namespace.run(self.pods[name])
        return elapsed

    def count(self, table: str) -> int:
        """By SQL, since asking with `status` would cost more than what is measured."""
        with closing(sqlite3.connect(self.root / ".agent-console/console.db")) as database:
            return int(database.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def _has_pods(self) -> bool:
        time.sleep(1)
        first = self.namespace.api.call("GET", self.namespace.path("pods"), limit=1)
        return bool(first["metadata"].get("remainingItemCount") == self._size - 1)

    def _follows_every_log(self) -> bool:
        time.sleep(1)
        return bool(self.login.requests().count("get pods/log") >= self._size)

    def _is_working(self) -> bool:
        status = json.loads(run(self._bench.tools.ours(self.root, "status", "--json"), codes=(0, 3)))
        return [agent["state"] for agent in status["agents"]] == ["working"] * self._size


def kubernetes(bench: Bench) -> Iterator[Figure]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # the monitor and the node hold one for each log
    with KubeApi() as api, ExitStack() as monitors:
        small, large = _Workloads(bench, api, _SMALL), _Workloads(bench, api, _LARGE)
        small.start_monitor(monitors)
        yield Figure(f"A new monitor to {_LARGE:,} working workloads", "s", [large.start_monitor(monitors)])
        settle([small.monitor, large.monitor])
        yield from _at_rest(large, _IDLE_SECONDS)
        with bench.console(small.root) as at_small, bench.console(large.root) as at_large:
            ours, baseline = interleave(
                bench.repeats(15),
                lambda: large.crash_to_screen(at_large),
                lambda: small.crash_to_screen(at_small),
            )
        yield Figure(
            f"A pod's crash to the screen, {_LARGE:,} workloads", "ms", ours, "ours at 20", baseline, 2
        )
        yield from _flat_out(large)


def _at_rest(fleet: _Workloads, seconds: float) -> Iterator[Figure]:
    asked, cpu = len(fleet.login.requests()), cpu_seconds([fleet.monitor])
    if not any(request.startswith("watch ") for request in fleet.login.requests()):
        raise Failed("the audit log shows no watch, so it cannot show other requests either")
    time.sleep(seconds)
    busy = (cpu_seconds([fleet.monitor]) - cpu) / seconds * 100
    others = [request for request in fleet.login.requests()[asked:] if not request.startswith("watch ")]
    work = f"Idle monitor, {_LARGE:,} workloads: requests but watches, in {seconds} s"
    yield Figure(work, "requests", [len(others)], limit=0)
    yield Figure("… CPU", "%", [busy])
    yield Figure("… memory (PSS)", "MiB", [own(fleet.monitor).memory_full_info().pss / MIB])


def _flat_out(fleet: _Workloads) -> Iterator[Figure]:
    """The monitor stands still while its work piles up, so that making the work is not timed."""

    def crash() -> int:
        for _ in range(_CRASHES_AT_ONCE):
            fleet.namespace.crash(fleet.pods.pop(next(fleet.victims)), log=_LOG)
        return _CRASHES_AT_ONCE

    def check_in() -> int:
        for pod in fleet.pods.values():
            fleet.namespace.say(pod, _CHECKIN * _CHECKINS_EACH)
        return len(fleet.pods) * _CHECKINS_EACH

    for work, table, pile_up in (("Check-ins", "samples", check_in), ("Crashes", "crashes", crash)):
        settle([fleet.monitor])
        own(fleet.monitor).suspend()
        before, count = fleet.count(table), pile_up()
        start, cpu = time.monotonic(), cpu_seconds([fleet.monitor])
        own(fleet.monitor).resume()
        wait_until(lambda: fleet.count(table) >= before + count, f"{count} {table}", 600)  # noqa: B023
        seconds, cpu = time.monotonic() - start, cpu_seconds([fleet.monitor]) - cpu
        settle([fleet.monitor])
        if (recorded := fleet.count(table) - before) != count:
            raise Failed(f"{count} {table} were made, but {recorded} are on record")
        yield Figure(f"{work} taken in from {count:,} at once", "a second", [count / seconds])
        yield Figure("… the monitor's CPU for each", "ms", [cpu / count * 1000])
