"""A process that runs in a pane, and lives as long as its tmux server."""

import subprocess
from dataclasses import replace

from console.runners.ending import Ending
from console.runners.process.run import ProcessRun
from console.runners.process.runner import ProcessRunner
from console.runners.process.table import Process
from console.runners.protocol import RunEvent
from console.runners.terminal import server

_HANGUP = "agent-console: its tmux server died"


class TerminalRun(ProcessRun):
    _server: Process | None = None

    def _start(self, lock: int, mark: int) -> subprocess.Popen[bytes]:
        return server.spawn(self.launch, self._journal, lock, mark, self._log)

    def _adopt(self, pids: tuple[int, int], wrapper_lives: bool) -> None:
        if wrapper_lives and self._entries.server:  # the server holds the lock, which vouches for its PID
            self._server = self._table.find(self._entries.server)
        super()._adopt(pids, wrapper_lives)

    def _lifelines(self) -> tuple[Process | None, ...]:
        """The server ends with its pane. An agent that outlives it is out of reach, and is swept away."""
        return (self._server,)

    def _record(self, ending: Ending) -> None:
        if self._journal.read().hung_up and not ending.requested:
            ending = replace(ending, log_tail=f"{ending.log_tail}\n{_HANGUP}".lstrip("\n"))
        super()._record(ending)

    def _report(self, event: RunEvent) -> None:
        if self.ended and (socket := self._socket()):
            server.remove_socket(socket)
        super()._report(event)

    def _socket(self) -> str | None:
        try:
            return self._journal.read().socket
        except OSError:
            return None


class TerminalRunner(ProcessRunner):
    run_type = TerminalRun
