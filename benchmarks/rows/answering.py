"""Approving a request in the console. The session is only its records; the hook is the real one."""

import json
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import Bench, interleave, pause
from benchmarks.processes import ENVIRONMENT
from benchmarks.results import Figure
from benchmarks.terminal import Terminal


def approval(bench: Bench) -> Iterator[Figure]:
    ours, python = interleave(bench.repeats(5), lambda: _approve(bench), _start_python)
    yield Figure("`y` on an approval to the hook's exit", "ms", ours, "`python -c pass`", python, 3)


def _approve(bench: Bench) -> float:
    with TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        (root / "tasks/available").mkdir(parents=True)
        environment = {**ENVIRONMENT, "HOME": str(root), "CLAUDE_CODE_ENTRYPOINT": "cli"}
        command = bench.tools.ours(root)
        with _waiting_hook(bench, root, environment) as hook, Terminal(command, environment) as console:
            console.expect("permission for")
            console.press("Y", "Later")
            console.read_for(pause(1))
            start = time.perf_counter()
            console.write("y")
            if not hook.stdout or b'"allow"' not in hook.stdout.read():
                raise RuntimeError("the hook left without the approval")
            hook.wait()
            return (time.perf_counter() - start) * 1000


def _start_python() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True, env=ENVIRONMENT)
    return (time.perf_counter() - start) * 1000


@contextmanager
def _waiting_hook(bench: Bench, root: Path, environment: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    conversation, given = "benchmark", {"command": "make deploy"}
    call = {"type": "tool_use", "id": uuid.uuid4().hex, "name": "Bash", "input": given}
    record = {"sessionId": conversation, "cwd": str(root), "entrypoint": "cli", "status": "waiting"}
    transcript = root / f".claude/projects/project/{conversation}.jsonl"
    event = {"hook_event_name": "PermissionRequest", "session_id": conversation, "tool_name": "Bash"}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as program:
        files = {
            root / ".claude/sessions/1.json": {**record, "pid": program.pid},
            transcript: {"type": "assistant", "message": {"content": [call]}},
            root / "event.json": {**event, "tool_input": given, "transcript_path": str(transcript)},
        }
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(content) + "\n")
        command = [*bench.tools.ours(root), "hook"]
        with (
            (root / "event.json").open() as stdin,
            subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, env=environment) as hook,
        ):
            try:
                yield hook
            finally:
                hook.kill()
