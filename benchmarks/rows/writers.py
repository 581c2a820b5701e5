"""Where one writer at a time stops: hosts that do nothing but commit, on one PostgreSQL."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.bench import Bench
from benchmarks.processes import ENVIRONMENT, Command, Failed, running, wait_until
from benchmarks.results import Figure
from tests.support.postgres import PostgresServer, why_absent

_HOSTS = 4
_FAR_MS = 10
_SOCKET = ".s.PGSQL.5432"


def writers(bench: Bench) -> Iterator[Figure]:
    if reason := why_absent():
        raise Failed(reason)
    with PostgresServer("fsync=on") as server:
        for where, delay in (("on the same machine", 0), (f"{_FAR_MS} ms away", _FAR_MS / 1000)):
            several, one = (_commits_a_second(bench, server, hosts, delay) for hosts in (_HOSTS, 1))
            work = f"Commits of {_HOSTS} hosts together, PostgreSQL {where}"
            yield Figure(work, "a second", several, "one host", one)


def _commits_a_second(bench: Bench, server: PostgresServer, hosts: int, delay: float) -> list[float]:
    folder = Path(mkdtemp(dir=bench.scratch))
    direct = url = server.new_database()

    def committed() -> int:
        return int(server.execute(direct, "SELECT count(*) FROM samples")[0][0])

    with ExitStack() as stack:
        if delay:
            relay = bench.tools.script("distance", folder / _SOCKET, server.folder / _SOCKET, str(delay))
            stack.enter_context(_started(relay, folder / "relay.out", ENVIRONMENT))
            url = direct.replace(str(server.folder), str(folder))
        for name in (f"host-{number}" for number in range(hosts)):
            writer = bench.tools.script("writer", folder / name, url)
            env = ENVIRONMENT | {"AGENT_CONSOLE_HOST": name}
            stack.enter_context(_started(writer, folder / f"{name}.out", env))
        rates = []
        for _ in range(bench.repeats(5)):
            before, start = committed(), time.monotonic()
            time.sleep(2)
            rates.append((committed() - before) / (time.monotonic() - start))
    if not all(rates):
        raise Failed(f"{hosts} hosts committed nothing in 2 s")
    return rates


@contextmanager
def _started(command: Command, log: Path, env: Mapping[str, str]) -> Iterator[None]:
    with running(command, log, env):
        wait_until(log.read_text, f"a first line in {log.name}")
        if not log.read_text().startswith("READY"):
            raise Failed(f"{log.stem} did not start: {log.read_text()[-500:]}")
        yield
