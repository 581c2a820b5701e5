"""The fleet under test, and our own record of what was asked of it."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from console.workspace.options import Options
from tests.faults.forks import Forks
from tests.faults.onlookers import Follower
from tests.support.feishu import LoopbackServer
from tests.support.fleet import CommandLineFleet

CRASHERS = tuple(f"crasher-{number}" for number in range(1, 5))
TALKERS = ("talker-1", "talker-2")
CALLER = "caller"
"""It checks in by `agent-console checkin`."""
CRASH_LIMIT = 2

_POLICY = f"""
[policy]
crash_limit = {CRASH_LIMIT}
crash_window = "1d"
stable_after = "400ms"
stop_timeout = "1s"
"""


@dataclass(frozen=True)
class Asked:
    """One command. Its token, a reason or a figure, is what we find it by."""

    verb: str
    target: str
    token: str
    was_accepted: bool


class Rig:
    def __init__(self, folder, disk, database, seed, stack):
        self.disk = disk
        self.fleet = CommandLineFleet(disk.folder / "fleet", db=database)
        self.fleet.env["XDG_STATE_HOME"] = str(folder / "state")  # a monitor lists its workspace there
        self.root = self.fleet.root
        self.options = Options(self.root, database)
        self.truth, self.logs = folder / "truth", folder / "logs"
        self.asked = []
        self.problems = []
        self.tally = Counter()
        self._numbers = count(1)
        for each in (self.truth, self.logs, self.root / "tasks/available", self.root / "decisions"):
            each.mkdir(parents=True)
        self.webhook = stack.enter_context(LoopbackServer())
        self.fleet.configure(self._config(seed))
        stack.callback(self.fleet.close)
        self._forks = Forks(os.environ | self.fleet.env | {"TERM": "xterm-256color"})
        stack.callback(self._forks.close)
        self.view = Follower(self.options)
        stack.callback(self.view.stop)

    def number(self):
        return next(self._numbers)

    def start(self, *arguments, root=None, **options):
        log = self.logs / f"{self.number():05}-{arguments[0] if arguments else 'console'}.log"
        command = ["-C", root or self.root, *arguments]
        return self._forks.start(command, log, file_limit=self.disk.file_limit, **options)

    def truth_of(self, agent, kind):
        path = self.truth / f"{agent}.{kind}"
        return path.read_text().splitlines() if path.exists() else []

    def _config(self, seed):
        text = f'{_POLICY}\n[[notify]]\nkind = "webhook"\nurl = "{self.webhook.url}"\n'
        for index, name in enumerate((*CRASHERS, *TALKERS)):
            script, role = Path(__file__).with_name("agent.sh"), name.partition("-")[0]
            command = ["sh", str(script), role, str(self.truth), str(seed % 10_000 * 10 + index)]
            text += f"\n[agents.{name}]\ncommand = {json.dumps(command)}\n"
        return text
