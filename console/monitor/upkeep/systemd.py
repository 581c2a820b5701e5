"""Tell systemd how the monitor is doing. Outside a `Type=notify` service, nothing is sent."""

import math
import os
import socket
import time
from collections.abc import Mapping


class Systemd:
    def __init__(self, environ: Mapping[str, str]) -> None:
        address = environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._ping_every = _ping_interval(environ)
        self._next_ping = 0.0

    def ready(self) -> None:
        self._send(b"READY=1")

    def alive(self) -> None:
        """Call this from the supervision loop itself, so that a hung loop is noticed and restarted."""
        now = time.monotonic()
        if self._ping_every is not None and now >= self._next_ping and self._send(b"WATCHDOG=1"):
            self._next_ping = now + self._ping_every

    @property
    def patience(self) -> float:
        """The longest that the loop may wait between two calls of `alive`."""
        return self._ping_every or math.inf

    def stopping(self) -> None:
        self._send(b"STOPPING=1")

    def _send(self, state: bytes) -> bool:
        if not self._address:
            return False
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.settimeout(0.1)  # a busy systemd must not stall supervision
                sender.sendto(state, self._address)
        except OSError:
            return False
        return True


def _ping_interval(environ: Mapping[str, str]) -> float | None:
    microseconds = environ.get("WATCHDOG_USEC", "")
    ours = str(os.getpid())
    if not microseconds.isdecimal() or not int(microseconds) or environ.get("WATCHDOG_PID", ours) != ours:
        return None
    return int(microseconds) / 1e6 / 4
