"""Runs the real command line in forks of a process that has imported it, so that no kill hits an import."""

import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

from console.runners.process.table import open_pidfd
from tests.faults import tripwire

_PROJECT = Path(__file__).parents[2]
_LIBRARIES = ("watchfiles", "httpx", "sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql")
_SAMPLE_CONFIG = """
[policy]
[agents.sample]
command = ["true"]
[[notify]]
kind = "webhook"
url = "http://sample.invalid/"
"""


class Forks:
    """The server reaps a fork only when asked about it, so an id that we signal is never a stranger's."""

    def __init__(self, env):
        self._server = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=_PROJECT,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # it must outlive a Ctrl-C, to end its forks
        )

    def start(self, arguments, log, terminal=None, trip=None, file_limit=None):
        log = str(log)
        return Fork(self, self.ask("start", [*map(str, arguments)], log, terminal, trip, file_limit), log)

    def ask(self, *request):
        print(json.dumps(request), file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())

    def close(self):
        self._server.stdin.close()
        self._server.wait()
        self._server.stdout.close()


@dataclass
class Fork:
    forks: Forks
    pid: int
    log: str
    code: int | None = None

    def __post_init__(self):
        self._death = open_pidfd(self.pid)

    def has_ended(self, within=0):
        if self.code is None and select.select([self._death], [], [], within)[0]:
            self.kill()  # which only reaps it now
        return self.code is not None

    def kill(self):
        if self.code is None:
            self.code = self.forks.ask("kill", self.pid)
            os.close(self._death)

    @property
    def was_killed(self):
        return self.code == -signal.SIGKILL

    @property
    def output(self):
        return Path(self.log).read_text(errors="replace")


def _import_everything():
    for package in ("console", "store"):
        for module in pkgutil.walk_packages([str(_PROJECT / package)], f"{package}."):
            if not any(part in module.name for part in ("__main__", "migrations", "apprise", "mcp_server")):
                importlib.import_module(module.name)
    for name in _LIBRARIES:
        importlib.import_module(name)
    importlib.import_module("console.diagnosis.diagnose").warm_up()
    with tempfile.TemporaryDirectory() as folder:  # the first config that is read builds its validators
        Path(folder, "agent-console.toml").write_text(_SAMPLE_CONFIG)
        importlib.import_module("console.config.load").load_config(Path(folder))


def _become(arguments, log, terminal, trip, file_limit):
    from console.commands.main import main

    os.setsid()
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    streams = (
        [os.open(terminal, os.O_RDWR)] * 3 if terminal else [os.open(os.devnull, os.O_RDONLY), output, output]
    )
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    if trip:
        tripwire.lay(*trip, output)
    if file_limit:
        tripwire.limit_files(0, file_limit)
    sys.argv[1:] = arguments
    main()


def _start(arguments, log, *options):
    Path(log).touch()
    if pid := os.fork():
        return pid
    try:
        _become(arguments, log, *options)
    except BaseException:
        traceback.print_exc()
    os._exit(70)


def _serve():
    _import_everything()
    gc.freeze()  # or each fork's first collection would copy every page
    living = set()
    try:
        for line in sys.stdin:
            verb, *details = json.loads(line)
            if verb == "start":
                living.add(answer := _start(*details))
            else:
                os.kill(details[0], signal.SIGKILL)
                pid, status = os.waitpid(details[0], 0)
                living.discard(pid)
                answer = os.waitstatus_to_exitcode(status)
            print(json.dumps(answer), flush=True)
    finally:
        for pid in living:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


if __name__ == "__main__":
    _serve()
