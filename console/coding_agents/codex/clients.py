"""A running Codex process, and the title that it gives its tmux pane."""

import os
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from console.coding_agents import processes
from console.coding_agents.codex.arguments import without_names
from store.files.proc import stat_of

_SERVERS = {"app-server", "mcp-server", "exec-server", "remote-control"}
_HEADLESS = {"exec", "e", "review"}
_ERRANDS = {"queue", "login", "mcp", "sandbox", "doctor", "archive", "delete", "update"}
_PANE_FACTS = "#{pane_id}\t#{pane_tty}\t#{session_name}:#{window_id}.#{pane_id}\t#{pane_title}"


@dataclass(frozen=True, slots=True)
class CodexProcess:
    pid: int
    cwd: str
    arguments: frozenset[str]
    terminal: str | None
    environment: Mapping[str, str] = field(repr=False)

    @property
    def is_server(self) -> bool:
        return bool(self.arguments & _SERVERS)

    @property
    def is_interactive(self) -> bool:
        return self.terminal is not None and not self.arguments & (_SERVERS | _HEADLESS | _ERRANDS)


def read_process(pid: int) -> CodexProcess | None:
    try:
        cwd, output = os.readlink(f"/proc/{pid}/cwd"), os.readlink(f"/proc/{pid}/fd/1")
    except OSError:
        return None
    words = processes.arguments_of(pid)
    for flag, value in pairwise(words):
        if flag in ("-C", "--cd"):
            cwd = os.path.realpath(os.path.join(cwd, value))
    terminal = output if output.startswith(("/dev/pts/", "/dev/tty")) else None
    return CodexProcess(pid, cwd, frozenset(without_names(words)), terminal, processes.environment_of(pid))


def may_run_a_command_since(pid: int, since: float) -> bool:
    """Whether it has a child that began then or later. True if the system does not tell."""
    lists = list(Path(f"/proc/{pid}/task").glob("*/children"))
    booted_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    for path in lists:
        with suppress(OSError):  # it has just ended
            for child in path.read_text().split():
                status = stat_of(int(child))
                if status and booted_at + (status.start_ticks + 1) / os.sysconf("SC_CLK_TCK") >= since:
                    return True
    return not lists


@dataclass(frozen=True, slots=True)
class TitledPane:
    name: str
    title: str

    @property
    def needs_an_answer(self) -> bool:
        first = self.title.partition(" | ")[0]
        return first.startswith("[") and first.endswith("] Action Required")


class PaneTitles:
    """One question to a tmux server answers for all its panes."""

    def __init__(self) -> None:
        self._servers: dict[str, tuple[float, dict[tuple[str, str], TitledPane]]] = {}

    def pane_of(self, process: CodexProcess, fresh_within: float) -> TitledPane | None:
        """None also if it merely inherited the variables of some pane."""
        socket = processes.tmux_socket(process.environment)
        if not (socket and process.terminal):
            return None
        asked_at, panes = self._servers.get(socket, (None, {}))
        if asked_at is None or time.monotonic() > asked_at + fresh_within:
            panes = _list_panes(socket) or panes
            self._servers[socket] = time.monotonic(), panes
        return panes.get((process.environment.get("TMUX_PANE", ""), process.terminal))


def _list_panes(socket: str) -> dict[tuple[str, str], TitledPane]:
    command = ["tmux", "-u", "-S", socket, "list-panes", "-a", "-F", _PANE_FACTS]
    try:
        listed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=1).stdout
    except (OSError, subprocess.TimeoutExpired):
        return {}
    rows = (line.split("\t", 3) for line in listed.decode("utf-8", "replace").split("\n"))
    return {(row[0], row[1]): TitledPane(row[2], row[3]) for row in rows if len(row) == 4}
