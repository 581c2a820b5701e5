"""Those who watch the fleet: a live view that is never killed, and consoles that are."""

import fcntl
import os
import struct
import termios
import threading
from contextlib import suppress

from console.ui.live import LiveView

PARTS = ("agents", "tasks", "documents", "incidents", "reviews")


class Follower:
    """Knows only what a console is told: the updates, applied one after another."""

    def __init__(self, options):
        self.failures = []
        self.events = []
        self.summary = None
        self._parts = {part: {} for part in PARTS}
        self._lock = threading.Lock()
        self._live = LiveView(options)
        self._live.start(self._apply, self.failures.append)

    def __getitem__(self, part):
        with self._lock:
            return {key: value for key, value in self._parts[part].items() if value is not None}

    def stop(self):
        self._live.stop()

    def _apply(self, update):
        with self._lock:
            self.summary = update.summary
            self.events += update.events
            for part, known in self._parts.items():
                known.update(getattr(update, part))


class Screen:
    """A pseudo-terminal that is read as fast as it is written."""

    def __init__(self):
        self.output = b""
        self._master, self._slave = os.openpty()
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 120, 0, 0))
        self.path = os.ttyname(self._slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def press(self, key):
        os.write(self._master, key.encode())

    def close(self):
        """Once its program has ended."""
        os.close(self._slave)
        self._reader.join()
        os.close(self._master)

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._master, 65536):
                self.output += data
