"""Makes a process kill itself between two steps of its work, where a timed kill would rarely land."""

import fcntl
import os
import re
import resource
import signal
from contextlib import suppress

from console.notify.send import Sender
from console.runners.process import wrapper
from store.db.database import Database

_kill = os.kill
_CALLS = {
    "commit": (Database, "commit"),
    "link": (os, "link"),  # gives a finished task or report its name
    "rename": (os, "rename"),
    "unlink": (os, "unlink"),
    "spawn": (wrapper, "spawn"),
    "signal": (os, "kill"),
    "lock": (fcntl, "flock"),
    "notice": (Sender, "send"),
}


def steps_around(*calls):
    return [f"{side} {call}" for call in calls or _CALLS for side in ("before", "after")]


def lay(step, passes, log):
    """SIGKILL on reaching the step, once it has been passed so many times."""
    side, name = step.split()
    real = getattr(*_CALLS[name])

    def reach(where):
        nonlocal passes
        if where == side and (passes := passes - 1) == -1:
            with suppress(OSError):
                os.write(log, f"\ntripped {step}\n".encode())
            _kill(os.getpid(), signal.SIGKILL)

    def call(*arguments, **options):
        reach("before")
        result = real(*arguments, **options)
        reach("after")
        return result

    setattr(*_CALLS[name], call)


def tripped_at(output):
    found = re.search(r"^tripped (.+)$", output, re.MULTILINE)
    return found and found[1]


def limit_files(pid, size):
    """Writes past this offset fail. None lifts the limit."""
    hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)[1]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size or hard, hard))
