"""Our monitor, pm2 and supervisord, each running the same 100 processes."""

import json
import os
import select
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from benchmarks.fleets import agent_name
from benchmarks.processes import ENVIRONMENT, Command, Failed, end, own, run, running, since, wait_until
from benchmarks.tools import Tools

SIZE = 100
NAMES = tuple(map(agent_name, range(SIZE)))
_AGENT = 'echo "$1 $$" > "$2"\nexec sleep 86400\n'


class Supervised:
    """Each agent says through a pipe that it has started, and then sleeps."""

    def __init__(self, root: Path, stack: ExitStack) -> None:
        root.mkdir()
        self.root = root
        self.pid = 0
        self.client: Command = ()
        self.env = ENVIRONMENT
        self.agents: dict[str, int] = {}
        self.up_since = 0.0
        self.victims = reversed(NAMES)
        """Each is killed once, since a second crash is restarted only after a delay."""
        (root / "agent.sh").write_text(_AGENT)
        os.mkfifo(root / "started")
        self._pipe = stack.enter_context(open(root / "started", "r+b", buffering=0))  # noqa: SIM115

    def command(self, name: str) -> list[str]:
        return ["/bin/sh", str(self.root / "agent.sh"), name, str(self.root / "started")]

    def await_all(self) -> None:
        while len(self.agents) < SIZE:
            self.await_start()
        self.up_since = time.monotonic()

    def await_start(self) -> float:
        if not select.select([self._pipe], [], [], 60)[0]:
            raise Failed(f"no agent started in 60 s under {self.root.name}")
        at = time.perf_counter()
        for line in self._pipe.read(1 << 16).decode().splitlines():
            name, pid = line.split()
            self.agents[name] = int(pid)
        return at

    def kill(self, name: str) -> float:
        """Gives the moment."""
        process = own(self.agents.pop(name))
        start = time.perf_counter()
        os.kill(process.pid, 9)
        return start

    def time_restart(self) -> float:
        name = next(self.victims)
        elapsed = since(self.kill(name), self.await_start())
        if name not in self.agents:
            raise Failed(f"{self.root.name} started another agent than {name}")
        return elapsed

    def overhead(self) -> list[psutil.Process]:
        """The supervisor and its helpers, without the agents."""
        daemon = own(self.pid)
        family = [daemon, *daemon.children(recursive=True)]
        if not set(self.agents.values()) <= {process.pid for process in family}:
            raise Failed(f"{self.root.name} has lost agents")
        return [process for process in family if process.pid not in self.agents.values()]


@contextmanager
def monitor(tools: Tools, root: Path) -> Iterator[int]:
    log = root / ".agent-console/monitor.log"
    with running(tools.ours(root, "monitor"), Path(f"{root.name}.out")) as pid:
        wait_until(lambda: log.exists() and f"as pid {pid}\n" in log.read_text(), f"a monitor in {root}")
        yield pid


def start_ours(tools: Tools, root: Path, stack: ExitStack) -> Supervised:
    fleet = Supervised(root, stack)
    tables = (f"[agents.{name}]\ncommand = {json.dumps(fleet.command(name))}\n" for name in NAMES)
    (root / "agent-console.toml").write_text("".join(tables))
    # As `monitor --detach` does. A monitor that makes the database itself keeps Alembic in memory.
    run(tools.ours(root, "status"), codes=(0, 3))
    fleet.pid = stack.enter_context(monitor(tools, root))
    fleet.await_all()
    return fleet


def start_pm2(program: Path, root: Path, stack: ExitStack) -> Supervised:
    fleet = Supervised(root, stack)
    fleet.client = [program]
    offline = {"PM2_DISCRETE_MODE": "true", "PM2_DISABLE_VERSION_CHECK": "true"}
    fleet.env = ENVIRONMENT | offline | {"PM2_HOME": str(root / "home")}
    apps = [
        {"name": name, "script": "/bin/sh", "args": fleet.command(name)[1:], "interpreter": "none"}
        for name in NAMES
    ]
    (root / "apps.json").write_text(json.dumps({"apps": apps}))
    run([program, "start", root / "apps.json"], fleet.env)
    daemon = own(int((root / "home/pm2.pid").read_text()))
    fleet.pid = daemon.pid
    stack.callback(lambda: end(daemon.pid) if daemon.is_running() else None)
    fleet.await_all()
    if daemon.net_connections("inet"):
        raise Failed("pm2 has opened a network connection")
    return fleet


def start_supervisord(program: Path, root: Path, stack: ExitStack) -> Supervised:
    fleet, config = Supervised(root, stack), root / "supervisord.conf"
    sections = [
        f"[supervisord]\nnodaemon=true\nlogfile={root}/log\npidfile={root}/pid\nchildlogdir={root}",
        f"[unix_http_server]\nfile={root}/socket",
        f"[supervisorctl]\nserverurl=unix://{root}/socket",
        "[rpcinterface:supervisor]",
        "supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface",
        *(f"[program:{name}]\nautorestart=true\ncommand={' '.join(fleet.command(name))}" for name in NAMES),
    ]
    config.write_text("\n".join(sections))
    fleet.client = [program.with_name("supervisorctl"), "-c", config]
    fleet.pid = stack.enter_context(running([program, "-c", config], root / "out"))
    fleet.await_all()
    wait_until(lambda: (root / "log").read_text().count("entered RUNNING") >= SIZE, "supervisord's agents")
    return fleet
