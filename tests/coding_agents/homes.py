"""Each program's folder in small, with a real process behind each session."""

import json
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime

_HOLDS_LOCKS = """
import fcntl, sys
files = [open(path, "w") for path in sys.argv[1:]]
for file in files:
    fcntl.flock(file, fcntl.LOCK_EX)
print(flush=True)
sys.stdin.read()
"""


class WrittenSession:
    def __init__(self, cwd, environment, locks=()):
        self.cwd = cwd
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", _HOLDS_LOCKS, *locks],
            cwd=cwd,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.process.stdout.readline()

    def write(self, kind, **fields):
        row = {"type": kind, "timestamp": datetime.now(UTC).isoformat(), **fields}
        self.write_text(json.dumps(row) + "\n")

    def write_text(self, text):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            file.write(text)

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()

    def quit(self):
        self.record.unlink()
        self.kill()


class WrittenClaude(WrittenSession):
    def __init__(self, home, cwd, environment):
        super().__init__(cwd, environment)
        self.id = str(uuid.uuid4())
        self.transcript = home / ".claude/projects/any" / f"{self.id}.jsonl"
        self.record = home / ".claude/sessions" / f"{self.process.pid}.json"
        self.record.parent.mkdir(parents=True, exist_ok=True)
        self._status("idle")

    def _status(self, status):
        record = {"pid": self.process.pid, "sessionId": self.id, "cwd": str(self.cwd), "status": status}
        self.record.write_text(json.dumps(record))

    def _model_says(self, block):
        self.write("assistant", message={"model": "small", "content": [block]})

    def prompt(self, text):
        self.write("user", message={"content": text}, gitBranch="topic")
        self._status("busy")

    def call(self, call_id, command):
        self._model_says({"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}})

    def fail_call(self, call_id, output):
        result = {"type": "tool_result", "tool_use_id": call_id, "content": f"Exit code 1\n{output}"}
        self.write("user", message={"content": [{**result, "is_error": True}]})

    def finish(self, words):
        self._model_says({"type": "text", "text": words})
        self.write("system", subtype="turn_duration")
        self._status("idle")

    def interrupt(self):
        self.write("user", message={"content": "[Request interrupted by user]"})
        self._status("idle")

    def fail(self, message):
        self.write("assistant", isApiErrorMessage=True, message={"content": message})
        self._status("idle")


class WrittenCodex(WrittenSession):
    def __init__(self, home, cwd, environment):
        self.id = str(uuid.UUID(f"{int(time.time() * 1000):012x}{uuid.uuid4().hex[12:]}"))
        self.transcript = home / f".codex/sessions/{datetime.now(UTC):%Y/%m/%d}/rollout-then-{self.id}.jsonl"
        self.record = home / ".codex/thread-writer-locks" / f"{self.id}.lock"
        self.record.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(cwd, environment, [self.record])

    def event(self, kind, **fields):
        self.write("event_msg", payload={"type": kind, **fields})

    def item(self, kind, **fields):
        self.write("response_item", payload={"type": kind, **fields})

    def prompt(self, text, source="cli"):
        if not self.transcript.exists():
            head = {"cwd": str(self.cwd), "source": source, "git": {"branch": "topic"}}
            self.write("session_meta", payload=head)
        self.event("task_started")
        self.write("turn_context", payload={"model": "small"})
        self.item("message", role="user", content=[{"text": "<environment_context/>"}])
        self.item("message", role="user", content=[{"text": text}])
        self.event("item_completed", item={"type": "UserMessage", "content": [{"text": text}]})

    def call(self, call_id, command):
        self.item(
            "function_call", name="exec_command", call_id=call_id, arguments=json.dumps({"cmd": command})
        )

    def fail_call(self, call_id, output):
        header = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n"
        self.item("function_call_output", call_id=call_id, output=header + output)

    def finish(self, words):
        self.item("message", role="assistant", content=[{"text": words}])
        self.write("token_usage_record", payload={"model": "small"})
        self.event("task_complete", last_agent_message=words)

    def interrupt(self):
        self.event("turn_aborted", reason="interrupted")

    def fail(self, message):
        self.event("task_complete", error={"message": message})


WRITERS = {"claude": WrittenClaude, "codex": WrittenCodex}
