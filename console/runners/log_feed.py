"""The way of a run's output into its log: through a relay, which is replaced if it is killed, or straight."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from console.runners.opening import if_spare, open_shared
from console.runners.relay import Relay, open_terminal

_logger = logging.getLogger(__name__)


class LogFeed:
    """Of one log's latest run. It is used under that log's lock."""

    def __init__(self, path: Path) -> None:
        self.has_relay = False
        self._path = path
        self._relay = Relay(path)
        self._terminal: int | None = None
        """The end that the relay reads, kept so that another can take its place."""

    def open(self, log: int, on_terminal: bool, owner: int | None) -> int:
        """A descriptor for a new run to write to: a relayed terminal if one can be had, or the log itself."""
        if on_terminal and (output := self._open_relayed(log, owner)) is not None:
            return output
        self._relay.do_without(log)
        return open_shared(self._path, os.O_WRONLY | os.O_APPEND)

    def adopt(self) -> int | None:
        """Take over from an earlier monitor. Gives the inode of the file that the run writes, if known."""
        record = self._relay.read()
        self.has_relay = record.is_alive or record.pid is not None
        return record.inode

    def is_drained(self) -> bool:
        if not self.has_relay:
            return True
        record = self._relay.read()
        if record.was_killed and self._terminal is not None:
            with suppress(OSError):
                self._replace_relay(self._terminal)
                return False
        return record.is_idle or not record.is_alive

    def mend(self) -> bool:
        """Replace a relay that was killed. False, once, if that cannot be done."""
        if not self.has_relay or self._relay.is_own_and_alive() or not self._relay.read().was_killed:
            return True
        if self._terminal is None:
            self.has_relay = False
            return False
        self._replace_relay(self._terminal)
        return True

    def redirect(self, inode: int) -> bool:
        """Ask for output to go to this file, which now has the log's name. False if none can be asked."""
        return self.has_relay and self._relay.reopen(inode)

    def reap(self) -> None:
        self._relay.reap()

    def release(self) -> None:
        """The relay works on, for the next monitor to adopt."""
        if self._terminal is not None:
            os.close(self._terminal)
        self._terminal, self.has_relay = None, False

    def forget(self) -> None:
        self._relay.forget()

    def _open_relayed(self, log: int, owner: int | None) -> int | None:
        try:
            terminal, output = open_terminal(owner)
        except OSError as error:
            _logger.warning("No terminal for %s, so its lines may come late: %s", self._path.name, error)
            return None
        try:
            self._relay.start(terminal, log)
        except OSError:
            os.close(output)
            raise
        finally:
            self._terminal = if_spare(terminal)
        self.has_relay = True
        return output

    def _replace_relay(self, terminal: int) -> None:
        _logger.warning("The relay of %s was killed; starting another", self._path.name)
        with open(open_shared(self._path, os.O_WRONLY | os.O_APPEND), "ab") as log:
            self._relay.start(terminal, log.fileno())
