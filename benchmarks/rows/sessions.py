"""Coding sessions. Their files are shaped like Claude Code's, and a `sleep` stands for each process."""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.bench import Bench, interleave, pause
from benchmarks.fleets import MAILBOXES, agent_name, check_in
from benchmarks.processes import ENVIRONMENT, Failed, run, running, since
from benchmarks.results import Figure
from benchmarks.terminal import Terminal

_LIVE, _OLD, _PROJECTS = 20, 5000, 100
_MEGABYTE = 1_000_000


class _RecordedSession:
    def __init__(self, home: Path, cwd: Path, pid: int) -> None:
        self._fields = {"pid": pid, "sessionId": str(uuid.uuid4()), "cwd": str(cwd), "entrypoint": "cli"}
        folder = "".join(char if char.isalnum() else "-" for char in str(cwd))
        self._record = home / f".claude/sessions/{pid}.json"
        self.transcript = home / f".claude/projects/{folder}/{self._fields['sessionId']}.jsonl"
        for path in (self._record, self.transcript):
            path.parent.mkdir(parents=True, exist_ok=True)
        self.say("begun")

    def say(self, words: str) -> None:
        with self.transcript.open("a") as file:
            file.write(_turn(words))
        self._record.write_text(json.dumps({**self._fields, "status": "idle"}))


def _turn(words: str) -> str:
    at = datetime.now(UTC).isoformat()
    rows = (("user", "go on"), ("assistant", words))
    return "".join(
        json.dumps({"type": kind, "timestamp": at, "message": {"content": text}}) + "\n"
        for kind, text in rows
    )


@contextmanager
def _home(
    bench: Bench, name: str, live: int = 1
) -> Iterator[tuple[Path, dict[str, str], list[_RecordedSession]]]:
    """A workspace, the environment of a user who has sessions in it, and those sessions."""
    home = bench.scratch / name
    (home / "project/.agent-console").mkdir(parents=True)
    with ExitStack() as stack:
        pids = [stack.enter_context(running(["/bin/sleep", "3600"], home / "out")) for _ in range(live)]
        sessions = [_RecordedSession(home, home / "project", pid) for pid in pids]
        yield home / "project", {**ENVIRONMENT, "HOME": str(home)}, sessions


def sessions(bench: Bench) -> Iterator[Figure]:
    yield _change_to_screen(bench)
    yield _open_conversation(bench)
    yield _discover(bench)


def _change_to_screen(bench: Bench) -> Figure:
    numbers = count(11)
    with _home(bench, "changing") as (root, env, (session,)):
        (root / MAILBOXES / agent_name(0)).mkdir(parents=True)
        check_in(root, 0, risk=0.1)
        with Terminal(bench.tools.ours(root), env) as console:
            console.expect("begun")
            console.read_for(1)

            def of_session() -> float:
                console.read_for(pause(0.3))
                words, start = f"Words{next(numbers)}", time.perf_counter()
                session.say(words)
                return since(start, console.expect(words))

            def of_checkin() -> float:
                console.read_for(pause(0.3))
                risk, start = next(numbers), time.perf_counter()
                check_in(root, 0, risk=risk / 100)
                return since(start, console.expect(rf"{agent_name(0)}.{{0,400}}0\.{risk}"))

            ours, checkins = interleave(bench.repeats(11), of_session, of_checkin)
    return Figure("A session's change to the screen, with no hook", "ms", ours, "a check-in's", checkins, 2)


def _open_conversation(bench: Bench) -> Figure:
    def opened(root: Path, env: dict[str, str]) -> float:
        with Terminal(bench.tools.ours(root), env) as console:
            console.expect("TheEnd")
            console.read_for(1)
            return console.press("l", "● TheEnd")

    with _home(bench, "long") as long, _home(bench, "short") as short:
        turn = _turn("word " * 100)
        for (_, _, (session,)), megabytes in ((long, 200), (short, 1)):
            with session.transcript.open("a") as file:
                file.writelines([turn * (_MEGABYTE // len(turn))] * megabytes)
            session.say("TheEnd")
        large, small = interleave(bench.repeats(7), partial(opened, *long[:2]), partial(opened, *short[:2]))
    return Figure("Open the conversation of a 200 MB transcript", "ms", large, "of a 1 MB one", small, 2)


def _discover(bench: Bench) -> Figure:
    def status(root: Path, env: dict[str, str]) -> float:
        start = time.perf_counter()
        printed = run(bench.tools.ours(root, "status"), env)
        if printed.count("begun") != _LIVE:
            raise Failed(f"`status` did not list {_LIVE} sessions:\n{printed}")
        return since(start)

    with _home(bench, "old", _LIVE) as old, _home(bench, "new", _LIVE) as new:
        for number in range(_OLD):
            path = old[0].parent / f".claude/projects/-project-{number % _PROJECTS}/{uuid.uuid4()}.jsonl"
            path.parent.mkdir(exist_ok=True)
            path.write_text(_turn("long ago"))
        among, alone = interleave(bench.repeats(7), partial(status, *old[:2]), partial(status, *new[:2]))
    return Figure(
        f"`status`, {_LIVE} live sessions among {_OLD:,} old transcripts",
        "ms",
        among,
        "among none",
        alone,
        1.5,
    )
