"""Copies an agent's directive into each of its pods that has a mailbox, by exec."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.objects import Pod, path_of
from store.mailbox.folder import DIRECTIVE, Folder
from store.mailbox.outgoing import read_directive

if TYPE_CHECKING:
    from console.runners.kubernetes.api import ClusterApi

_SHORTEST_ROUND, _ROUND_FOR_EACH = 0.1, 0.0005
_EXEC_SECONDS = 10.0
_AT_ONCE = 8
_FIRST_RETRY, _LONGEST_RETRY = 0.5, 60.0
_QUIET_FAILURES = 2
"""Exec also fails in a container that has just died, which the watch is about to tell."""
_FORBIDDEN = 403
# The text comes on standard input, so no audit log has it. Removing older drafts ends a writer that stalled.
_WRITE = f"""set -e
folder=${{AGENT_CONSOLE_MAILBOX:?is empty}}
draft=$folder/.{DIRECTIVE}.$$
mkdir -p "$folder"
rm -f "$folder"/.{DIRECTIVE}.*
head -c "$1" >"$draft"
test "$(wc -c <"$draft")" -eq "$1"
mv -f "$draft" "$folder/{DIRECTIVE}"
"""


class DirectiveRounds:
    """Looks at every courier's file in one task. Any process may write one, and none tells the runner."""

    def __init__(self) -> None:
        self.turns = asyncio.Semaphore(_AT_ONCE)
        """Apart from the other requests' turns, so that pods which hang delay no suspension."""
        self._couriers: set[DirectiveCourier] = set()
        self._task: asyncio.Task[None] | None = None

    def join(self, courier: DirectiveCourier) -> None:
        self._couriers.add(courier)
        if self._task is None:
            self._task = asyncio.create_task(self._go_round())

    def leave(self, courier: DirectiveCourier) -> None:
        self._couriers.discard(courier)

    async def _go_round(self) -> None:
        while self._couriers:
            for courier in list(self._couriers):
                courier.look()
            await asyncio.sleep(max(_SHORTEST_ROUND, len(self._couriers) * _ROUND_FOR_EACH))
        self._task = None


@dataclass
class _Addressee:
    """One life of a container. The next may have lost the file."""

    pod: Pod
    has: bytes | None = None
    problem: str | None = None
    task: asyncio.Task[None] | None = None


class DirectiveCourier:
    def __init__(
        self,
        api: ClusterApi,
        namespace: str,
        mailbox: Path,
        rounds: DirectiveRounds,
        on_problem: Callable[[], None],
    ) -> None:
        """`on_problem` is called when `problem` may have changed."""
        self._api, self._namespace, self._mailbox = api, namespace, mailbox
        self._rounds, self._on_problem = rounds, on_problem
        self._path = str(mailbox / DIRECTIVE)
        self._addressees: dict[str, _Addressee] = {}
        self._signature: tuple[int, int] | None = None
        self._directive: bytes | None = None
        self._is_awaited = self._has_deaf_pod = False
        self._changed = asyncio.Event()

    @property
    def problem(self) -> str | None:
        if self._has_deaf_pod and self._is_awaited:
            return "its pod gets no directive; set AGENT_CONSOLE_MAILBOX in its container's `env`"
        return next((each.problem for each in self._addressees.values() if each.problem), None)

    def follow(self, pods: Collection[Pod], has_reported: bool) -> None:
        running = [pod for pod in pods if pod.is_live and pod.main.running_since]
        wanted = {pod.main.id: pod for pod in running if pod.main.has_mailbox}
        self._has_deaf_pod = has_reported and len(wanted) < len(running)
        for container_id in self._addressees.keys() - wanted.keys():
            if task := self._addressees.pop(container_id).task:
                task.cancel()
        for container_id in wanted.keys() - self._addressees.keys():
            addressee = self._addressees[container_id] = _Addressee(wanted[container_id])
            addressee.task = asyncio.create_task(self._keep_current(addressee))
        if wanted or self._has_deaf_pod:
            self._rounds.join(self)
            self.look()
        else:
            self._rounds.leave(self)

    def look(self) -> None:
        with suppress(OSError):  # the monitor has yet to write it
            status = os.stat(self._path)
            if (status.st_ino, status.st_mtime_ns) == self._signature:
                return
            with Folder(self._mailbox) as mailbox:
                self._directive = mailbox.read(DIRECTIVE)
            self._signature = status.st_ino, status.st_mtime_ns
            said = read_directive(self._mailbox)
            self._is_awaited = said["action"] == "hold" or said["review"] is not None
            self._changed.set()
            self._changed = asyncio.Event()
            self._on_problem()

    async def _keep_current(self, addressee: _Addressee) -> None:
        failures = 0
        while True:
            changed, directive, wait = self._changed, self._directive, None
            if directive is not None and directive != addressee.has:
                try:
                    addressee.has = None  # a write that failed may yet have been made
                    await self._write(addressee.pod, directive)
                    addressee.has, failures = directive, 0
                    self._note(addressee, None)
                except ClusterError as error:
                    wait = min(_FIRST_RETRY * 2 ** min(failures, 10), _LONGEST_RETRY)
                    failures += 1
                    if failures > _QUIET_FAILURES:
                        self._note(addressee, _undelivered(addressee.pod, error))
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), wait)

    def _note(self, addressee: _Addressee, problem: str | None) -> None:
        if problem != addressee.problem:
            addressee.problem = problem
            self._on_problem()

    async def _write(self, pod: Pod, directive: bytes) -> None:
        from console.runners.kubernetes.channels import PodChannel, connected

        query: dict[str, str | list[str]] = {"container": pod.main.name, "stdin": "true", "stderr": "true"}
        query["command"] = ["sh", "-c", _WRITE, "sh", str(len(directive))]
        path = path_of(self._namespace, f"pods/{pod.name}/exec")
        try:
            async with (
                self._rounds.turns,
                asyncio.timeout(_EXEC_SECONDS),
                connected(self._api, path, query) as connection,
            ):
                await connection.send(PodChannel.STDIN, directive)
                async for _ in connection.output():
                    pass
        except TimeoutError:
            raise ClusterError(f"no answer in {_EXEC_SECONDS:g} s") from None


def _undelivered(pod: Pod, error: ClusterError) -> str:
    if error.status == _FORBIDDEN:
        fix = "add that to its Role"
    else:
        fix = "its container needs `sh`, and a folder that it may write at AGENT_CONSOLE_MAILBOX"
    return f"its directive does not reach pod {pod.name}: {error}; {fix}"
