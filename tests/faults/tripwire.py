"""Makes a process kill itself between two steps of its work, where a timed kill would rarely land."""

import os
import re
import resource
import signal
import sys
from contextlib import suppress

from store.database import Database

COMMIT_STEPS = ("before commit", "after commit")
FREQUENT_STEPS = (*COMMIT_STEPS, "os.chmod", "fcntl.flock")
MONITOR_STEPS = (
    *FREQUENT_STEPS,
    "os.link",
    "os.rename",
    "os.remove",
    "os.posix_spawn",
    "os.kill",
    "socket.connect",
)
"""But for commits, these are Python's audit events, each raised just before the call."""


def lay(step, passes, log):
    """SIGKILL on reaching the step, once it has been passed so many times."""

    def reach(event, _=None):
        nonlocal passes
        if event == step and (passes := passes - 1) == -1:
            with suppress(OSError):
                os.write(log, f"\ntripped at {step}\n".encode())
            os.kill(os.getpid(), signal.SIGKILL)

    real_commit = Database.commit

    def commit(database, connection):
        reach("before commit")
        real_commit(database, connection)
        reach("after commit")

    Database.commit = commit
    sys.addaudithook(reach)


def tripped_at(output):
    found = re.search(r"^tripped at (.+)$", output, re.MULTILINE)
    return found and found[1]


def limit_files(pid, size):
    """Writes past this offset fail. None lifts the limit."""
    hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)[1]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size or hard, hard))
