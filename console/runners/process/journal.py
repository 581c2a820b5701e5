"""The file that proves what became of a run. Runner and wrapper append lines to it.

The runner locks it before it spawns the wrapper, which inherits the lock and holds it for life. So a
free lock and no `claimed` line prove that the agent has not begun, and that nobody is about to begin it.
"""

import fcntl
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.runners.ending import Ending
from console.runners.logs import LogPosition
from console.runners.opening import open_shared


@dataclass(slots=True)
class Entries:
    boot: str = ""
    mark: int = 0
    began: float = 0.0
    place: LogPosition | None = None
    pids: tuple[int, int] | None = None
    """The PIDs of the wrapper and the agent. `births` has their start times."""
    births: tuple[str, str] | None = None
    failure: tuple[str, int] | None = None
    """The step that failed, and its errno."""
    status: int | None = None
    remark: str = ""
    """What the shell said, such as "Cannot fork"."""
    ending: Ending | None = None
    terminated: bool = False
    """The wrapper got SIGTERM, which we never send it. A shutdown does, and so does an agent's `kill 0`."""
    left_running: str | None = None
    left_successor: bool = False
    socket: str | None = None
    server: int | None = None
    """The PID of the tmux server at `socket`, for a run in a terminal."""
    hung_up: bool = False


def parse(text: str) -> Entries:
    entries = Entries()
    for line in text.split("\n")[:-1]:
        word, _, rest = line.partition(" ")
        with suppress(ValueError, TypeError):  # a line torn by a full disk says nothing
            match word, rest.split(" "):
                case "begin", [boot, mark, began]:
                    entries = Entries(boot, int(mark), float(began))
                case "log", [offset, carried]:
                    entries.place = LogPosition(int(offset), int(carried))
                case "claimed", [wrapper, agent]:
                    entries.pids = int(wrapper), int(agent)
                case "born", [wrapper, agent]:
                    entries.births = wrapper, agent
                case "failed", [step, number]:
                    entries.failure = step, int(number)
                case "status", [status]:
                    entries.status = int(status)
                case "terminated", _:
                    entries.terminated = True
                case "left" | "successor", _:
                    entries.left_running, entries.left_successor = rest, word == "successor"
                case "socket", _:
                    entries.socket = rest
                case "server", [server]:
                    entries.server = int(server)
                case "hangup", _:
                    entries.hung_up = True
                case "ended", _:
                    entries.ending = Ending.from_json(rest)
                case _:
                    entries.remark = line or entries.remark
    return entries


class Journal:
    def __init__(self, runs: Path, run_id: str) -> None:
        self.path = runs / f"{run_id}.run"
        self.stop_path = runs / f"{run_id}.stop"

    def lock(self) -> int | None:
        """A descriptor that holds the lock, or None while a wrapper has it."""
        descriptor = open_shared(self.path, os.O_WRONLY | os.O_APPEND, is_lock=True)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return None
            raise
        return descriptor

    def read(self) -> Entries:
        try:
            return parse(self.path.read_bytes().decode(errors="replace"))
        except (FileNotFoundError, NotADirectoryError):
            return Entries()

    def is_blank(self) -> bool:
        """Whether no runner can have spawned a wrapper for this run."""
        try:
            return not self.path.stat().st_size
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    def note(self, line: str) -> None:
        """Append a line if the disk allows. Supervision does not depend on it."""
        with suppress(OSError), open(open_shared(self.path, os.O_WRONLY | os.O_APPEND), "wb", 0) as file:
            file.write(f"\n{line}\n".encode())

    def note_place(self, place: LogPosition) -> None:
        self.note(f"log {place.offset} {place.carried}")

    def note_stop(self) -> None:
        with suppress(OSError):
            os.close(open_shared(self.stop_path, os.O_WRONLY))

    def stop_asked_at(self) -> float | None:
        return _changed_at(self.stop_path)

    def changed_at(self) -> float | None:
        return _changed_at(self.path)

    def remove(self) -> None:
        for path in (self.stop_path, self.path):
            with suppress(OSError):
                path.unlink()


def _changed_at(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None
