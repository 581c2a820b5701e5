"""A scripted coding session. It keeps records as Claude Code does, and asks through the real hook."""

import json
import os
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

_COMMAND = "git push origin orders-paging"
_ASKS_AFTER = 15
"""Seconds, so that the suspended agent is the first trouble that the operator meets."""


def private_homes(root: Path) -> dict[str, str]:
    """With these, the demo finds its own session, and reads and leaves nothing of the user's."""
    names = {"CLAUDE_CONFIG_DIR": "claude", "CODEX_HOME": "codex", "XDG_STATE_HOME": "state"}
    return {variable: str(root / ".home" / name) for variable, name in names.items()}


class ScriptedSession:
    def __init__(self, root: Path) -> None:
        self._root, self._id = root, str(uuid.uuid4())
        home = Path(private_homes(root)["CLAUDE_CONFIG_DIR"])
        self._record = home / f"sessions/{os.getpid()}.json"
        self._transcript = home / f"projects/demo/{self._id}.jsonl"
        for path in (self._record, self._transcript):
            path.parent.mkdir(parents=True, exist_ok=True)

    def play(self) -> None:
        self._write("user", {"type": "text", "text": "Push the paging branch once its tests pass."})
        self._write("assistant", {"type": "text", "text": "Running the tests first."})
        self._set_status("busy")
        time.sleep(_ASKS_AFTER)
        result, last_words = self._ask()
        self._write("user", {"type": "tool_result", "tool_use_id": "push", "content": result})
        self._write("assistant", {"type": "text", "text": last_words})
        self._set_status("idle")
        while True:
            time.sleep(3600)

    def _ask(self) -> tuple[str, str]:
        given = {"command": _COMMAND}
        self._write("assistant", {"type": "tool_use", "id": "push", "name": "Bash", "input": given})
        self._set_status("waiting")
        event = {
            "hook_event_name": "PermissionRequest",
            "session_id": self._id,
            "transcript_path": str(self._transcript),
            "tool_name": "Bash",
            "tool_input": given,
        }
        output = subprocess.check_output(
            [sys.executable, "-I", "-m", "console", "hook"],
            input=json.dumps(event).encode(),
            env={**os.environ, **private_homes(self._root), "CLAUDE_CODE_ENTRYPOINT": "cli"},
        )
        decision = json.loads(output)["hookSpecificOutput"]["decision"] if output else {}
        if decision.get("behavior") == "allow":
            return "Nothing ran: this is a demo.", "You approved, so the branch is pushed (scripted)."
        return decision.get("message", "No answer came."), "I have not pushed the branch (scripted)."

    def _set_status(self, status: str) -> None:
        record = {"pid": os.getpid(), "sessionId": self._id, "cwd": str(self._root), "entrypoint": "cli"}
        self._record.write_text(json.dumps({**record, "status": status}))

    def _write(self, speaker: str, block: dict[str, object]) -> None:
        row = {"type": speaker, "timestamp": datetime.now(UTC).isoformat(), "message": {"content": [block]}}
        with self._transcript.open("a") as transcript:
            print(json.dumps(row), file=transcript)


if __name__ == "__main__":
    ScriptedSession(Path.cwd()).play()
