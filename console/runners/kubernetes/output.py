"""A workload's output: copied from its pods to the agent's log, and read back when a container dies."""

from __future__ import annotations

import asyncio
import json
import os
import re
import resource
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from console.runners.kubernetes.deaths import ContainerDeath, slot_of
from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.objects import Pod, PodContainer, path_of
from console.runners.kubernetes.reports import Stamped, without_reports
from console.runners.log_files import TAIL_BYTES, TAIL_LINES, last_lines, rotate
from console.runners.opening import open_shared

if TYPE_CHECKING:
    from console.runners.kubernetes.mail import PodMail
    from console.runners.kubernetes.namespace import NamespaceView

_SECOND = 10**9
_CATCH_UP_LINES = 10_000
_MOST_HELD_BYTES = 8 * 1024 * 1024
_READ_SECONDS = 5.0
_DRAIN_SECONDS = 0.5
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 60.0
_BETWEEN_OPENINGS = 0.01
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) ")


class StreamBudget:
    """Each followed log holds a connection, and the rest of the monitor needs descriptors too."""

    def __init__(self) -> None:
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.left = limit // 2 if limit > 0 else 10**6
        self._opening = asyncio.Lock()

    async def wait_to_open(self) -> None:
        """Thousands of handshakes at once would hold up the watches, and then time out.

        Each turn is timed from the last, so a monitor that is short of CPU slows down and piles none up.
        """
        await self._opening.acquire()
        asyncio.get_running_loop().call_later(_BETWEEN_OPENINGS, self._opening.release)


@dataclass
class _LogSource:
    """One container of one pod, through all its lives."""

    copied_until: int = 0
    follower: asyncio.Task[None] | None = None
    followed_id: str | None = None
    recent: deque[Stamped] = field(default_factory=lambda: deque(maxlen=TAIL_LINES))


def unstamped(lines: Iterable[bytes]) -> list[Stamped]:
    """A line with no stamp is the kubelet's own, such as `unable to retrieve container logs`."""
    return [
        (_seconds(found[1] + found[3]) * _SECOND + int((found[2] or b"").ljust(9, b"0")), line[found.end() :])
        for line in lines
        if (found := _STAMP.match(line))
    ]


class PodOutput:
    def __init__(
        self,
        view: NamespaceView,
        log: Path,
        cursors: Path,
        cap: int,
        budget: StreamBudget,
        mail: PodMail,
        on_change: Callable[[], None],
    ) -> None:
        """After `on_change`, look at `problem`."""
        self.mail, self._on_change = mail, on_change
        self._shortage: str | None = None
        self._refusal: str | None = None
        self._view, self._log, self._cursors, self._cap, self._budget = view, log, cursors, cap, budget
        self._sources: dict[str, _LogSource] = {}
        self._speaker: str | None = None
        self._is_crowded = self._is_line_open = False
        with suppress(OSError, ValueError, AttributeError, TypeError):
            self._sources = {
                slot: _LogSource(int(at)) for slot, at in json.loads(cursors.read_bytes()).items()
            }

    @property
    def problem(self) -> str | None:
        """Why some pod's log is not followed."""
        return self._refusal or self._shortage

    def follow(self, pods: Collection[Pod]) -> None:
        """Follow the main container of each of these that runs, and no other."""
        self._is_crowded, self._shortage = len(pods) > 1, None
        uids = {pod.uid for pod in pods}
        for slot in [slot for slot in self._sources if slot.partition("/")[0] not in uids]:
            self._let_drain(self._sources.pop(slot))
        for pod in pods:
            source = self._source(pod, pod.main)
            if not (pod.node and pod.main.running_since) or source.followed_id == pod.main.id:
                continue
            self._unfollow(source)
            if self._budget.left <= 0:
                self._shortage = (
                    "its log is read only when it crashes or stops; raise the monitor's `ulimit -n`"
                )
                continue
            self._budget.left -= 1
            source.followed_id, source.follower = pod.main.id, asyncio.create_task(self._follow(pod, source))

    def pause(self) -> None:
        """Until the next `follow`."""
        for source in self._sources.values():
            self._unfollow(source)
        self.mail.pause()

    async def save(self, pods: Iterable[Pod]) -> None:
        """Copy what is not yet in the log, since it goes with the pod."""
        await asyncio.gather(*(self._catch_up(pod) for pod in pods if pod.node and pod.main.id))

    async def last_words(self, death: ContainerDeath) -> str:
        """Copy what is left of the life that ended, and give its last lines."""
        pod, container, end = death.pod, death.container, death.end
        source = self._source(pod, container)
        if source.followed_id == end.container_id or death.is_inferred:
            self._unfollow(source)
        # The status can lag, so either request may give another life. Its times are whole seconds.
        first, last = int(end.started.timestamp()) * _SECOND, (int(end.finished.timestamp()) + 1) * _SECOND
        own: list[Stamped] = []
        is_previous = container.ended != end
        for previous in (is_previous, not is_previous) if pod.node and not death.is_inferred else ():
            lines = await self._read(pod, container, {"previous": str(previous).lower()})
            if own := [(at, text) for at, text in lines if first - _SECOND <= at < last + _SECOND]:
                self._write(pod, container, own, source.copied_until, source)
                break
        own = without_reports(own) or [(at, text) for at, text in source.recent if first <= at < last]
        return last_lines(b"".join(text for _, text in own[-TAIL_LINES:]) or end.message.encode())

    def _source(self, pod: Pod, container: PodContainer) -> _LogSource:
        return self._sources.setdefault(slot_of(pod, container), _LogSource())

    def _unfollow(self, source: _LogSource) -> None:
        if source.follower:
            source.follower.cancel()
            self._budget.left += 1
        source.follower = source.followed_id = None

    def _let_drain(self, source: _LogSource) -> None:
        """The news that a pod is gone can overtake its last lines."""
        asyncio.get_running_loop().call_later(_DRAIN_SECONDS, self._unfollow, source)

    async def _follow(self, pod: Pod, source: _LogSource) -> None:
        """A stream also ends when the kubelet restarts or rotates the log, and is then opened again."""
        wait = _FIRST_RETRY
        while True:
            await self._budget.wait_to_open()
            since = source.copied_until
            with suppress(ClusterError):
                path, query = self._request(pod, pod.main, since)
                async with self._lines(path, query | {"follow": "true"}, None) as batches:
                    async for batch in batches:
                        self._write(pod, pod.main, unstamped(batch), since, source)
            wait = _FIRST_RETRY if source.copied_until > since else min(wait * 2, _LONGEST_RETRY)
            await asyncio.sleep(wait)

    async def _catch_up(self, pod: Pod) -> None:
        source = self._source(pod, pod.main)
        self._unfollow(source)
        lines = await self._read(pod, pod.main, {}, source.copied_until)
        self._write(pod, pod.main, lines, source.copied_until, source)

    async def _read(
        self, pod: Pod, container: PodContainer, options: dict[str, str], since: int = 0
    ) -> list[Stamped]:
        """The end of a log, or as much of it as came."""
        held: deque[Stamped] = deque()
        size, api = 0, self._view.api
        path, query = self._request(pod, container, since)
        with suppress(ClusterError, TimeoutError):
            async with (
                api.turns,
                asyncio.timeout(_READ_SECONDS),
                self._lines(path, query | options, _READ_SECONDS) as batches,
            ):
                async for batch in batches:
                    for line in unstamped(batch):
                        held.append(line)
                        size += len(line[1])
                    while size > _MOST_HELD_BYTES:
                        size -= len(held.popleft()[1])
        return list(held)

    @asynccontextmanager
    async def _lines(
        self, path: str, query: dict[str, str], silence: float | None
    ) -> AsyncIterator[AsyncIterator[list[bytes]]]:
        """Other failures pass by themselves, but a refusal would leave every crash without a log."""
        try:
            async with self._view.api.lines(path, query, silence) as batches:
                self._set_refusal(None)
                yield batches
        except ClusterError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                self._set_refusal("its log may not be read; add `get pods/log` to the monitor's Role")
            raise

    def _set_refusal(self, refusal: str | None) -> None:
        if refusal != self._refusal:
            self._refusal = refusal
            self._on_change()

    def _request(self, pod: Pod, container: PodContainer, since: int) -> tuple[str, dict[str, str]]:
        query = {"container": container.name, "timestamps": "true", "tailLines": str(_CATCH_UP_LINES)}
        if since:
            query["sinceTime"] = f"{datetime.fromtimestamp(since // _SECOND, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return path_of(self._view.name, f"pods/{pod.name}/log"), query

    def _write(
        self, pod: Pod, container: PodContainer, lines: list[Stamped], after: int, source: _LogSource
    ) -> None:
        """Every line passes here once."""
        if not (lines := [line for line in lines if line[0] > after]):
            return
        source.copied_until = max(source.copied_until, *(at for at, _ in lines))
        lines = self.mail.take(slot_of(pod, container), lines)
        source.recent.extend((at, text[:TAIL_BYTES]) for at, text in lines[-TAIL_LINES:])
        with suppress(OSError):  # on a full disk, the node still has the text
            if lines:
                self._append(pod, container, lines)
            with open(open_shared(self._cursors, os.O_WRONLY), "w") as cursors:
                json.dump({slot: each.copied_until for slot, each in self._sources.items()}, cursors)
                cursors.truncate()

    def _append(self, pod: Pod, container: PodContainer, lines: list[Stamped]) -> None:
        output = b"\n" if self._is_line_open else b""
        speaker = pod.name if container.name == pod.main.name else f"{pod.name}, container {container.name}"
        if speaker != self._speaker and (self._is_crowded or self._speaker or speaker != pod.name):
            output += f"==> pod {speaker} <==\n".encode()
        output += b"".join(text for _, text in lines)
        self._speaker, self._is_line_open = speaker, not output.endswith(b"\n")
        with open(open_shared(self._log, os.O_WRONLY | os.O_APPEND), "ab") as log:
            if log.tell() > self._cap:
                rotate(self._log, self._cap)
            log.write(output)


@lru_cache(maxsize=64)
def _seconds(stamp: bytes) -> int:
    return int(datetime.fromisoformat(stamp.decode()).timestamp())
