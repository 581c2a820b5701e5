"""The monitor's end of `workspace/asking.py`. Its threads share nothing with the loop but the interpreter."""

import json
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from console.monitor.log import log
from console.workspace.asking import GREETING, IS_SUPPORTED, SOCKET, circumstances, peer_uid, read_line
from console.workspace.options import Options
from store.errors import UserError
from store.files import layout
from store.known_secrets import KnownSecrets, known

Answer = Callable[[str, dict[str, Any]], dict[str, object] | None]
"""From a query and its details to the answer, or to None, which declines. It is called for one at a time."""

_MOST_CALLERS = 16
_LONGEST_QUESTION = 1 << 20
_PATIENCE_SECONDS = 2.0
_SWITCH_SECONDS = 0.0001
"""While an answer is made, so long the loop waits at most each time that it wants the interpreter."""


@contextmanager
def answering(options: Options, answer: Answer) -> Iterator[None]:
    """Only the holder of the monitor's lock may enter. Without a socket, commands are merely slower."""
    if not IS_SUPPORTED:
        yield
        return
    path = options.root / layout.STATE / SOCKET
    with socket.socket(socket.AF_UNIX) as listener:
        ours = None
        try:
            ours = _bind(listener, path)
            accept = _Answerer(options, answer).accept
            threading.Thread(target=accept, args=(listener,), name="callers", daemon=True).start()
        except OSError as error:
            log.warning("cannot listen at %s (%s), so `status` will be slower", path, error)
        try:
            yield
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            with suppress(OSError):
                if ours and os.path.samestat(ours, path.lstat()):
                    path.unlink()


def _bind(listener: socket.socket, path: Path) -> os.stat_result:
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        path.unlink(missing_ok=True)  # a dead monitor's
        os.fchmod(listener.fileno(), 0o600)  # the file is made with this mode
        listener.bind(f"/proc/self/fd/{folder}/{path.name}")
    finally:
        os.close(folder)
    listener.listen()
    return path.lstat()


class _Answerer:
    def __init__(self, options: Options, answer: Answer) -> None:
        self._answer = answer
        self._circumstances = circumstances(str(options.root), options.database)
        self._sources = _source_files()
        self._version = _version_of(self._sources)
        self._places = threading.Semaphore(_MOST_CALLERS)
        self._turn = threading.Lock()
        self._fault: str | None = None

    def accept(self, listener: socket.socket) -> None:
        try:
            while True:
                connection, _ = listener.accept()
                if peer_uid(connection) == os.geteuid() and self._places.acquire(blocking=False):
                    threading.Thread(
                        target=self._serve, args=(connection,), name="answer", daemon=True
                    ).start()
                else:
                    connection.close()
        except (OSError, RuntimeError):  # we are stopping, or have no descriptors or threads to spare
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)  # so that nobody waits for us

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError, ValueError, RecursionError):
                connection.sendall(GREETING)
                asked = json.loads(read_line(connection, _PATIENCE_SECONDS, _LONGEST_QUESTION))
                if self._is_from_our_like(asked) and (answer := self._answer_in_turn(asked)):
                    connection.settimeout(_PATIENCE_SECONDS)
                    connection.sendall(json.dumps(answer).encode() + b"\n")
        finally:
            self._places.release()

    def _is_from_our_like(self, asked: object) -> bool:
        """After an upgrade in place, the caller runs other code from the same files."""
        is_alike = isinstance(asked, dict) and asked.get("caller") == self._circumstances
        return is_alike and _version_of(self._sources) == self._version

    def _answer_in_turn(self, asked: dict[str, Any]) -> dict[str, object] | None:
        if not self._turn.acquire(timeout=_PATIENCE_SECONDS):
            return None
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            with _masking(asked["secrets"]):
                return self._answer(asked["query"], asked["details"])
        except (UserError, OSError):
            return None  # the caller will meet it too, and say so
        except Exception as error:
            if self._fault != repr(error):
                log.exception("a question could not be answered")
            self._fault = repr(error)
            return None
        finally:
            sys.setswitchinterval(usual)
            self._turn.release()


@contextmanager
def _masking(secrets: list[str]) -> Iterator[None]:
    """Mask the caller's secrets too, but only on this thread and for this answer."""
    theirs, thread = KnownSecrets(), threading.get_ident()
    theirs.learn(secrets)
    known.consult("caller", lambda text: theirs.spans_in(text) if threading.get_ident() == thread else ())
    try:
        yield
    finally:
        known.consult("caller", lambda _: ())


def _source_files() -> list[str]:
    top = Path(layout.__file__).parents[2]
    found = (path for package in ("console", "store") for path in (top / package).rglob("*.*"))
    return [str(path) for path in found if path.suffix in (".py", ".toml")]


def _version_of(sources: list[str]) -> int:
    return hash(tuple(os.stat(path).st_ctime_ns for path in sources))
