"""A container's output: copied to the agent's log, and read back when its run ends."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from console.runners.docker.engine import Engine
from console.runners.docker.frames import messages, unstamp
from console.runners.log_files import TAIL_BYTES, TAIL_LINES, last_lines, rotate
from console.runners.opening import open_shared
from store.errors import UserError

_CATCH_UP_LINES = 10_000
_DRAIN_TIMEOUT = 1.0


def _written_before(until: int | None, batch: list[bytes]) -> list[tuple[int, bytes]]:
    stamped = [(at or 0, text) for at, text in map(unstamp, batch)]
    return [(at, text) for at, text in stamped if until is None or at < until]


class ContainerOutput:
    def __init__(self, engine: Engine, log: Path, cursor: Path, cap: int) -> None:
        self._engine, self._log, self._cursor, self._cap = engine, log, cursor, cap
        self._lock = threading.Lock()
        self._follower: threading.Thread | None = None
        self._ended = False
        self._recent = b""
        self._copied_until = 0
        with suppress(OSError, ValueError):
            self._copied_until = int(cursor.read_text())

    def follow(self, container: str, tty: bool, began: int) -> None:
        if self._follower is None or not self._follower.is_alive():
            self._follower = threading.Thread(target=self._copy, args=(container, tty, began), daemon=True)
            self._follower.start()

    def finish(self, container: str, tty: bool, began: int, until: int | None) -> str:
        """Copy what is left, and give the run's last lines. `until` is when a later start came."""
        if self._follower and until is None:
            self._follower.join(_DRAIN_TIMEOUT)
        self._copy(container, tty, began, follow=False, until=until)
        with self._lock:
            self._ended = True
        tail = b""
        try:
            most = TAIL_LINES if until is None else _CATCH_UP_LINES
            for batch in messages(self._engine.logs(container, began, most=most, follow=False), tty=tty):
                own = (text for _, text in _written_before(until, batch))
                tail = (tail + b"".join(own))[-TAIL_BYTES:]
        except UserError:  # it was removed, or its logging driver cannot be read back
            tail = self._recent
        return last_lines(tail)

    def _copy(
        self, container: str, tty: bool, began: int, follow: bool = True, until: int | None = None
    ) -> None:
        since = max(began, self._copied_until + 1)
        with suppress(UserError):
            stream = self._engine.logs(container, since, most=_CATCH_UP_LINES, follow=follow)
            for batch in messages(stream, tty=tty):
                own = _written_before(until, batch)
                with self._lock:
                    # Once the run has ended, or been copied past this point, another reader has the log.
                    if self._ended or self._copied_until >= since:
                        return
                    if own:
                        self._copied_until = max(self._copied_until, *(at for at, _ in own))
                        since = max(since, self._copied_until + 1)
                        self._write(b"".join(text for _, text in own))

    def _write(self, text: bytes) -> None:
        self._recent = (self._recent + text)[-TAIL_BYTES:]
        with suppress(OSError):  # on a full disk, the engine still has the text
            with open(open_shared(self._log, os.O_WRONLY | os.O_APPEND), "ab") as log:
                if log.tell() > self._cap:
                    rotate(self._log, self._cap)
                log.write(text)
            with open(open_shared(self._cursor, os.O_WRONLY), "wb") as cursor:
                cursor.write(b"%020d" % self._copied_until)
