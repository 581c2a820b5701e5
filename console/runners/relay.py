"""Copies what an agent writes on a pseudo-terminal to its log, with or without a monitor.

A relay is a shell and a `cat` in a session of their own, so no signal for the agent reaches them. It ends
when the last writer has gone. Its lock on a small record beside the log proves that it lives.
"""

import fcntl
import os
import signal
import subprocess
import termios
import tty
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.runners.opening import open_shared

_ROWS, _COLUMNS = 50, 120
# $1 is the log. Input is the terminal, output the log, and errors go to the record. SIGALRM ends `cat`, so
# that the log is opened again. `cat` fails alike at the terminal's end and on a full disk: `dd` tells which,
# and goes on reading, so that the agent is never blocked.
_SCRIPT = """\
trap '' HUP INT QUIT TERM USR1 USR2 PIPE XFSZ
trap : ALRM
exec 3>&2 2>/dev/null
while :; do
    echo "relay $$" >&3
    cat
    if [ $? -le 128 ]; then
        echo idle >&3
        while :; do
            more=$(trap '' ALRM; dd bs=65536 count=1 && echo .)
            [ $? -gt 128 ] && break
            [ -n "${more%.}" ] || { echo ended >&3; exit 0; }
            printf '\\n%s\\n%s' 'agent-console: some output is missing here' "${more%.}" && break
        done
    fi
    [ -f "$1" ] && [ ! -h "$1" ] && command exec >>"$1"
done
"""
_TOOLS = f"{os.defpath}:{os.environ.get('PATH', '')}"


@dataclass(slots=True)
class RelayRecord:
    inode: int | None = None
    """Of the file that the run's output goes to, whatever its name is by now."""
    pid: int | None = None
    is_idle: bool = False
    """It has nothing more to copy, or no room for it. This is known a moment before `has_ended`."""
    has_ended: bool = False
    is_alive: bool = False

    @property
    def was_killed(self) -> bool:
        return self.pid is not None and not self.is_alive and not self.has_ended


class Relay:
    """The relay of one log's latest run, whichever monitor started it."""

    def __init__(self, log: Path) -> None:
        self._log = log.absolute()
        self._record = self._log.with_name(f".{log.name}.relay")
        self._child: subprocess.Popen[bytes] | None = None
        self._earlier_children: list[subprocess.Popen[bytes]] = []

    def start(self, terminal: int, log: int) -> None:
        record = self._new_record(log)
        try:
            fcntl.flock(record, fcntl.LOCK_EX)
            self._child = subprocess.Popen(
                ["sh", "-c", _SCRIPT, "agent-console-log", str(self._log)],
                executable="/bin/sh",
                env={"PATH": _TOOLS},
                cwd="/",
                stdin=terminal,
                stdout=log,
                stderr=record,
                start_new_session=True,
            )
        finally:
            os.close(record)

    def do_without(self, log: int) -> None:
        """Record that the run writes straight to this file."""
        os.close(self._new_record(log))

    def read(self) -> RelayRecord:
        found = RelayRecord()
        with suppress(OSError, ValueError):
            descriptor = os.open(self._record, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with open(descriptor, "rb", buffering=0) as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    found.is_alive = True
                for line in file.readall().splitlines():
                    match line.split():
                        case [b"file", inode]:
                            found.inode = int(inode)
                        case [b"relay", pid]:
                            found.pid, found.is_idle = int(pid), False
                        case [b"idle"]:
                            found.is_idle = True
                        case [b"ended"]:
                            found.has_ended = True
        if self._child:  # which needs no record, in case that was deleted
            status = self._child.poll()
            found.is_alive = found.is_alive or status is None
            found.has_ended = found.has_ended or status == 0
            found.pid = found.pid or (None if status is None else self._child.pid)
        return found

    def is_own_and_alive(self) -> bool:
        """A cheaper question than `read`, for the idle monitor."""
        return self._child is not None and self._child.poll() is None

    def reopen(self, inode: int) -> bool:
        """Make it write to this file, which now has the log's name. False if there is no relay to ask."""
        found = self.read()
        pid = self._child.pid if self._child else found.pid
        if not (found.is_alive and pid):
            return False
        try:
            os.killpg(pid, signal.SIGALRM)
        except OSError:  # it is another operator's
            return False
        with suppress(OSError), open(open_shared(self._record, os.O_WRONLY | os.O_APPEND), "wb") as record:
            record.write(b"file %d\n" % inode)
        return True

    def forget(self) -> None:
        """It may work on, for a process that escaped from the run."""
        if self._child:
            self._earlier_children.append(self._child)
        self._child = None
        with suppress(OSError):
            self._record.unlink()

    def reap(self) -> None:
        self._earlier_children = [child for child in self._earlier_children if child.poll() is None]

    def _new_record(self, log: int) -> int:
        self.forget()
        record = open_shared(self._record, os.O_WRONLY | os.O_APPEND, is_lock=True)
        with suppress(OSError):
            os.write(record, b"file %d\n" % os.fstat(log).st_ino)
        return record


def log_name_of(name: str) -> str:
    """Of the log that a file beside it is the relay's record of. Any other name is returned as it is."""
    return name[1:].removesuffix(".relay") if name.startswith(".") else name


def open_terminal(owner: int | None) -> tuple[int, int]:
    """The end that a relay reads, and the end that an agent writes. Bytes pass through unchanged."""
    ours, theirs = os.openpty()
    try:
        tty.setraw(theirs, termios.TCSANOW)
        termios.tcsetwinsize(theirs, (_ROWS, _COLUMNS))
        os.fchmod(theirs, 0o600)
        # A pager that runs in spite of PAGER takes its keys from here. It finds only the one that quits.
        os.write(ours, b"q" * 1000)
        output = os.open(os.ttyname(theirs), os.O_WRONLY | os.O_NOCTTY)
        if owner is not None:  # so that it may reopen /dev/stdout
            with suppress(PermissionError):
                os.fchown(theirs, owner, -1)
    except (OSError, termios.error) as error:
        os.close(ours)
        raise OSError(*error.args) from None
    finally:
        os.close(theirs)
    return ours, output
