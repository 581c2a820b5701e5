"""A workspace that is driven only through an installed program and the documented files."""

import contextlib
import json
import subprocess

import psutil

from tests.support.waiting import wait_for

NEEDS_ATTENTION = 3


class InstalledWorkspace:
    """Use it in a `with` block, which ends every process that was started for it."""

    def __init__(self, folder, program, database=None):
        self.root = folder / "fleet"
        self.program = program
        self.root.mkdir()
        (folder / "home").mkdir()
        self.env = {
            "HOME": str(folder / "home"),
            "PATH": f"{program.parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TMUX_TMPDIR": str(folder / "home"),
            "DOCKER_HOST": f"unix://{folder}/no-engine.sock",
        }
        if database:
            self.env["AGENT_CONSOLE_DB"] = database

    def __enter__(self):
        return self

    def __exit__(self, *_):
        def none_left():
            left = self._processes()
            for process in left:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            return not left

        wait_for(none_left, "this workspace's processes to end")

    def _processes(self):
        """Only what we started, and its descendants, can have our temporary HOME."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("HOME") == self.env["HOME"]:
                    found.append(process)
        return found

    def attempt(self, command, stdin=""):
        return subprocess.run(
            command, input=stdin, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=120
        )

    def execute(self, command, stdin="", codes=(0,)):
        """Run any program in the workspace, and give its output."""
        ran = self.attempt(command, stdin)
        assert ran.returncode in codes, f"{command} gave {ran.returncode}\n{ran.stdout}{ran.stderr}{self.log}"
        return ran.stdout

    def run(self, *arguments, **options):
        return self.execute([self.program, *arguments], **options)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def status(self, *flags):
        return self.json(*flags, "status", codes=(0, NEEDS_ATTENTION))

    def agents(self):
        return {agent["id"]: agent for agent in self.status()["agents"]}

    def wait_agent(self, name, state=None, where=lambda agent: True):
        seen = {}

        def reached():
            seen.update(self.agents().get(name, {}))
            return seen and state in (None, seen["state"]) and where(seen)

        wait_for(reached, lambda: f"{name} ({state}), which is {seen}\n{self.log}", timeout=60)
        return seen

    @property
    def log(self):
        """The end of the monitor's log, for a failure's message."""
        path = self.root / ".agent-console/monitor.log"
        return path.read_text()[-4000:] if path.exists() else ""

    def write(self, path, text):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8")

    def mail(self, agent, *lines):
        folder = self.root / ".agent-console/mailboxes" / agent
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "inbox.jsonl", "a") as inbox:
            inbox.writelines(json.dumps(line) + "\n" for line in lines)
