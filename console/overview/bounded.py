"""Running a command that may hang, or never stop printing."""

import os
import selectors
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

_KEPT_ERRORS = 4096


class TooMuchOutput(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Printed:
    code: int
    output: str
    errors: str
    """Only their end."""


class BoundedRuns:
    """Any thread may run a command. `end` stops those that are under way."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._has_ended = False

    def run(self, command: list[str], env: dict[str, str], seconds: float, limit: int) -> Printed:
        """Raises TimeoutError, or TooMuchOutput past `limit` bytes. It has no terminal to ask anything at."""
        with self._guard:
            if self._has_ended:
                raise TimeoutError
            process = subprocess.Popen(
                command,
                cwd="/",
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
            self._running.add(process)
        with process:
            try:
                return _printed_by(process, time.monotonic() + seconds, limit)
            finally:
                with self._guard:
                    self._running.discard(process)
                    _kill(process)

    def end(self) -> None:
        with self._guard:
            self._has_ended = True
            for process in self._running:
                _kill(process)


def _printed_by(process: subprocess.Popen[bytes], deadline: float, limit: int) -> Printed:
    assert process.stdout and process.stderr
    output, errors, size = bytearray(), bytearray(), 0
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, output)
        pipes.register(process.stderr, selectors.EVENT_READ, errors)
        while pipes.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            for pipe, _ in pipes.select(left):
                if not (more := os.read(pipe.fd, 1 << 16)):
                    pipes.unregister(pipe.fileobj)
                pipe.data.extend(more)
                size += len(more)
            del errors[:-_KEPT_ERRORS]
            if size > limit:
                raise TooMuchOutput
    try:
        code = process.wait(max(0.0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    return Printed(code, output.decode(errors="replace"), errors.decode(errors="replace"))


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its group, which holds the proxy of an ssh. Until it is waited for, its id is still its own."""
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
