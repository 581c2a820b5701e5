"""A workspace, driven as an operator and as agents would drive it."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from console.commands.main import execute
from tests.support.waiting import wait_for

PROGRAM = str(Path(sys.executable).with_name("agent-console"))
T0 = datetime(2026, 3, 1, 12, tzinfo=UTC)
MISSING_KEY = "starting\nERROR: Missing environment variable: `OPENAI_API_KEY`.\n"


def at(minutes=0.0):
    return T0 + timedelta(minutes=minutes)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class CommandLineFleet:
    def __init__(self, root, db=None, host=None):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = {
            name: value for name, value in (("AGENT_CONSOLE_DB", db), ("AGENT_CONSOLE_HOST", host)) if value
        }
        self.monitors = []

    # Commands

    def run(self, *arguments, now=None, env=None):
        """The real command line, in this process, which saves half a second a call."""
        flags = ["-C", str(self.root), *(["--now", now.isoformat()] if now else [])]
        out, err, before = io.StringIO(), io.StringIO(), dict(os.environ)
        os.environ.update(self.env | (env or {}))
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                code = execute([*flags, *map(str, arguments)])
        finally:
            os.environ.clear()
            os.environ.update(before)
        return Ran(code, out.getvalue(), err.getvalue())

    def ok(self, *arguments, **options):
        ran = self.run(*arguments, **options)
        assert ran.code == 0, ran
        return ran

    def spawn(self, *arguments, env=None, **options):
        """The installed program, as its own process."""
        command = [PROGRAM, "-C", str(self.root), *map(str, arguments)]
        return subprocess.Popen(command, env=os.environ | self.env | (env or {}), **options)

    def status(self, **options):
        return self.run("status", "--json", **options).json

    def agents(self, **options):
        return {agent["id"]: agent for agent in self.status(**options)["agents"]}

    def agent(self, name, **options):
        return self.agents(**options).get(name)

    def states(self, **options):
        return {name: agent["state"] for name, agent in self.agents(**options).items()}

    def list(self, *command, **options):
        return self.ok(*command, "--json", **options).json

    def events(self, kind, **options):
        return [event for event in self.list("events", **options) if event["kind"] == kind]

    def once(self, minutes):
        return self.list("monitor", "--once", now=at(minutes))

    def wait_state(self, name, *states):
        def reached():
            agent = self.agent(name)
            return agent if agent and agent["state"] in states else None

        return wait_for(reached, lambda: f"{name} to be {states}: {self.agent(name)}\n{self.monitor_log()}")

    def wait_pid(self, name, other_than=None):
        def pid():
            found = (self.agent(name) or {}).get("pid")
            return found if found != other_than else None

        return wait_for(pid, lambda: f"{name} to run: {self.agent(name)}\n{self.monitor_log()}")

    # The monitor

    def start_monitor(self, env=None):
        monitor = self.spawn("monitor", env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.monitors.append(monitor)

        def has_started():
            assert monitor.poll() is None, f"the monitor exited {monitor.returncode}:\n{self.monitor_log()}"
            return f"as pid {monitor.pid}\n" in self.monitor_log()

        wait_for(has_started, lambda: f"the monitor to start:\n{self.monitor_log()}")
        wait_for(lambda: self.status()["monitors"][0]["state"] == "running", self.monitor_log)
        return monitor

    def monitor_log(self):
        path = self.root / ".agent-console/monitor.log"
        return path.read_text() if path.exists() else ""

    def processes(self):
        """Whatever runs in this workspace's name: only our own monitors can have started it."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_monitor = process.cmdline()[-3:] == ["-C", str(self.root), "monitor"]
                mailbox = process.environ().get("AGENT_CONSOLE_MAILBOX", "")
                if is_monitor or mailbox.startswith(f"{self.root}/"):
                    found.append(process)
        return found

    def close(self):
        for monitor in self.monitors:
            monitor.kill()
            monitor.wait()
        while (self.root / ".agent-console/monitor.log").exists() and (left := self.processes()):
            for process in left:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(signal.SIGKILL)

    # Files

    def write(self, path, text):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = self.root / ".partial"
        partial.write_text(text, encoding="utf-8")
        return partial.replace(target)

    def configure(self, text):
        self.write("agent-console.toml", text)

    def script(self, name, source):
        """A Python program, as a command for the config."""
        return json.dumps([sys.executable, "-u", str(self.write(f"{name}.py", source))])

    def task(self, number, status="available", title="Do the work", body="Details.", **header):
        fields = {"id": f"TASK-{number:03}", "title": title, "role": "implementer", "priority": 1, **header}
        lines = "".join(f"{key}: {value}\n" for key, value in fields.items())
        return self.write(f"tasks/{status}/TASK-{number:03}.md", f"---\n{lines}---\n\n{body}\n")

    def lock(self, number, agent, since):
        task = f"TASK-{number:03}"
        header = f"key: manual/{task}\nagent_id: {agent}\nstarted_at: {since.isoformat()}"
        header += f"\nintent: {task}: Do the work"
        return self.write(f"current_tasks/manual/{task}.md", f"---\n{header}\n---\n")

    def crash_task(self, number, agent, times, log=MISSING_KEY):
        records = "".join(
            f"### 崩溃 #{index}\n- **时间**: {time.isoformat()}\n- **原因**: container_dead\n"
            f"- **任务**: N/A\n- **日志尾部**:\n```\n{log}\n```\n\n"
            for index, time in enumerate(times, 1)
        )
        body = f"**Agent ID**: {agent}\n**Role**: {agent.rpartition('-')[0]}\n\n"
        body += f"## 崩溃记录\n\n{records}## Assistant 任务\n"
        return self.task(
            number, "blocked", f"[系统故障] Agent {agent} 反复崩溃 - 需要用户介入", body, role="assistant"
        )

    def crash_history(self, agent, crashes, suspended, others=()):
        """`crashes` holds times, or pairs of a time and a log."""
        pairs = [crash if isinstance(crash, tuple) else (crash, MISSING_KEY) for crash in crashes]
        records = [
            {"timestamp": time.isoformat(), "reason": "container_dead", "log_tail": log}
            for time, log in pairs
        ]
        entry = {
            "agent_id": agent,
            "role": agent.rpartition("-")[0],
            "crashes": records,
            "is_suspended": suspended,
        }
        return self.write(".agent-crash-history.json", json.dumps({"histories": [entry, *others]}))

    def mail(self, agent, line, minutes=None):
        """One line into an inbox, as `echo >>` would put it."""
        folder = self.root / ".agent-console/mailboxes" / agent
        folder.mkdir(parents=True, exist_ok=True)
        if isinstance(line, dict):
            line = json.dumps(line | ({} if minutes is None else {"at": at(minutes).isoformat()}))
        with open(folder / "inbox.jsonl", "a", encoding="utf-8") as inbox:
            inbox.write(line + "\n")

    def checkin(self, agent, minutes=None, **fields):
        self.mail(agent, {"type": "checkin", **fields}, minutes)

    def directive(self, agent):
        path = self.root / ".agent-console/mailboxes" / agent / "directive.json"
        return json.loads(path.read_text()) if path.exists() else {}
