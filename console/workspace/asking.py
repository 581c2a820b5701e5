"""Asks a workspace's running monitor for what it already knows. Light to import: that is its purpose.

The monitor greets, the caller sends one line of JSON, and the monitor sends one back or declines by hanging
up. Each side speaks only to its own Unix user, whom only Linux names reliably.
"""

import _socket  # `socket` is slow to import
import json
import os
import sys
import time

from store.files import layout
from store.known_secrets import known

SOCKET = "monitor.sock"
GREETING = b"agent-console 1\n"
IS_SUPPORTED = sys.platform == "linux"

_GREETING_SECONDS = 0.25
_ANSWER_SECONDS = 3.0
_DECIDING_VARIABLES = (
    *("HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"),  # whose coding sessions are found
    *("TZ", "AGENT_CONSOLE_HOST", "DOCKER_HOST", "KUBECONFIG"),
)


class Inquiry:
    """One question to the monitor of `root`, which is a real path. Close it when done."""

    def __init__(self, root: str, database: str | None = None) -> None:
        self._root, self._database = root, database
        self._connection: _socket.socket | None = None
        self._is_unheard = False

    def ask(self, query: str, **details: object) -> dict[str, object] | None:
        """The answer, or None if the caller must do the work itself. It never raises, nor waits long."""
        if not IS_SUPPORTED:
            return None
        try:
            connection = self._connection = _socket.socket(_socket.AF_UNIX)
            connection.settimeout(_GREETING_SECONDS)
            self._connect(connection)
            if peer_uid(connection) != os.geteuid() or connection.recv(len(GREETING)) != GREETING:
                return None
            caller = circumstances(self._root, self._database)
            asked = {"query": query, "details": details, "caller": caller, "secrets": list(known.values)}
            connection.sendall(json.dumps(asked).encode() + b"\n")
            answer = json.loads(read_line(connection, _ANSWER_SECONDS))
        except (TimeoutError, BlockingIOError):  # the second when its queue of callers is full
            self._is_unheard = True
            return None
        except (OSError, ValueError):
            return None
        return answer if isinstance(answer, dict) else None

    @property
    def is_ignored(self) -> bool:
        """Whether a monitor has still not stirred. Look late, since one on a busy machine is only slow."""
        if not (self._is_unheard and self._connection):
            return False
        self._connection.setblocking(False)
        try:
            self._connection.recv(1, _socket.MSG_PEEK)
        except ConnectionError:
            return False
        except OSError:
            return True
        return False

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _connect(self, connection: _socket.socket) -> None:
        """Through a descriptor, since an address holds about 100 bytes and a link could lead anywhere."""
        file = os.open(os.path.join(self._root, layout.STATE, SOCKET), os.O_PATH | os.O_NOFOLLOW)
        try:
            connection.connect(f"/proc/self/fd/{file}")
        finally:
            os.close(file)


def circumstances(root: str, database: str | None) -> dict[str, object]:
    """All that a look at the fleet takes from the process that looks. A monitor answers only its like."""
    names = list(_DECIDING_VARIABLES)
    if database and (file := layout.sqlite_file(database)):
        database = file
    elif database:
        names += [name for name in os.environ if name.startswith("PG")]
    return {
        "root": root,
        "database": database,
        "may_write": os.access(os.path.join(root, layout.STATE), os.W_OK),
        "code": os.path.realpath(__file__),
        "groups": sorted({os.getegid(), *os.getgroups()}),
        "machine": [os.uname().nodename, os.readlink("/proc/self/ns/pid")],
        "zone": [time.timezone, time.altzone, *time.tzname],
        "variables": {name: os.environ.get(name) for name in names},
    }


def peer_uid(connection: _socket.socket) -> int:
    pid_uid_gid = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(pid_uid_gid[4:8], sys.byteorder)


def read_line(connection: _socket.socket, seconds: float, limit: int = sys.maxsize) -> bytearray:
    """Raises OSError unless a whole line comes in time."""
    deadline, line = time.monotonic() + seconds, bytearray()
    while not line.endswith(b"\n"):
        connection.settimeout(max(deadline - time.monotonic(), 0.0))
        if len(line) > limit or not (more := connection.recv(1 << 18)):
            raise ConnectionAbortedError
        line += more
    return line
