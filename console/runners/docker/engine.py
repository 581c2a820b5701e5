"""The few calls that we make to a Docker engine, over its Unix socket."""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx

from console.runners.faults import CannotStartError
from console.runners.measuring import Measurement
from store.errors import UserError
from store.known_secrets import known
from store.secret_choice import secrets_among

STANDARD_SOCKET = "/var/run/docker.sock"
_NEWEST_KNOWN = (1, 56)
_TIMEOUT = 10.0
_NANO = 10**9


class EngineAwayError(UserError):
    """The engine does not answer, or not as an engine would."""


class RefusedError(UserError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, slots=True)
class Container:
    """Times are the engine's nanoseconds since 1970, and 0 for never."""

    id: str
    status: str
    pid: int
    exit_code: int
    out_of_memory: bool
    started: int
    finished: int
    tty: bool
    restart_policy: str
    auto_remove: bool
    writable_mounts: tuple[str, ...]
    failed_check: str | None
    """While it is unhealthy, what its health check last printed."""
    image: str = ""
    """Its name and short id: a tag may move."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def alive(self) -> bool:
        return self.status in ("running", "paused")


@dataclass(frozen=True, slots=True, order=True)
class EngineEvent:
    at: int
    container: str
    action: str
    exit_code: int | None
    signal: str = ""
    name: str = ""


@dataclass(frozen=True, slots=True)
class EngineFacts:
    live_restore: bool
    """Its containers outlive it."""
    is_podman: bool


def socket_path(docker_host: str | None) -> str:
    if not docker_host:
        return STANDARD_SOCKET
    path = docker_host.removeprefix("unix://")
    if path.startswith("/"):
        return path
    scheme, separator, _ = docker_host.partition("://")
    kind = f"a Docker host at {scheme}://" if separator else "a Docker context"
    raise CannotStartError(
        "unsupported Docker host",
        f"Cannot use {kind}: only a local socket is supported.",
        "Run the monitor on the engine's machine, with DOCKER_HOST=unix:///path/to/docker.sock "
        "(`docker context inspect` shows the path).",
    )


def nanoseconds(stamp: str) -> int:
    """Parse an RFC 3339 time, keeping the nine fraction digits that a datetime would cut to six."""
    rest = stamp[19:].removeprefix(".")
    zone = rest.lstrip("0123456789")
    whole = datetime.fromisoformat(stamp[:19] + zone)
    fraction = rest[: len(rest) - len(zone)][:9].ljust(9, "0")
    return int(whole.timestamp()) * _NANO + int(fraction) if whole.year >= 1970 else 0


def as_query(at: int) -> str:
    return f"{at // _NANO}.{at % _NANO:09}"


def _container(found: Any) -> Container:
    state, host = found["State"], found["HostConfig"]
    mounts = found.get("Mounts") or ()
    assignments = (text.partition("=") for text in found["Config"].get("Env") or ())
    variables = {name: value for name, _, value in assignments}
    known.learn(secrets_among(variables))  # before any of its output
    image_id = found.get("Image", "").removeprefix("sha256:")[:12]
    return Container(
        id=found["Id"],
        status=state["Status"],
        pid=state["Pid"],
        exit_code=state["ExitCode"],
        out_of_memory=state["OOMKilled"],
        started=nanoseconds(state["StartedAt"]),
        finished=nanoseconds(state["FinishedAt"]),
        tty=bool(found["Config"].get("Tty")),
        restart_policy=(host.get("RestartPolicy") or {}).get("Name") or "no",
        auto_remove=bool(host.get("AutoRemove")),
        writable_mounts=tuple(one["Source"] for one in mounts if one.get("Type") == "bind" and one.get("RW")),
        failed_check=_failed_check(state.get("Health") or {}),
        image=f"{found['Config'].get('Image', '')} ({image_id})",
        variables=variables,
    )


def _failed_check(health: Any) -> str | None:
    if health.get("Status") != "unhealthy":
        return None
    checks = health.get("Log")
    return str(checks[-1].get("Output") or "").strip() if checks else ""


def _events(lines: Iterator[str]) -> Iterator[EngineEvent]:
    for line in lines:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            found = json.loads(line)
            actor = found["Actor"]
            details = actor.get("Attributes") or {}
            code, signal, name = (str(details.get(key, "")) for key in ("exitCode", "signal", "name"))
            exit_code = int(code) if code.isdecimal() else None
            yield EngineEvent(int(found["timeNano"]), actor["ID"], found["Action"], exit_code, signal, name)


class Engine:
    """A client of one engine, safe to share between threads."""

    def __init__(self, docker_host: str | None, timeout: float = _TIMEOUT) -> None:
        self._path, self._timeout = socket_path(docker_host), timeout
        # No connection is kept or shared: one stream per container would soon fill a pool.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        transport = httpx.HTTPTransport(uds=self._path, limits=limits, verify=False)
        self._client = httpx.Client(transport=transport, base_url="http://docker", trust_env=False)
        self._prefix: str | None = None
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()
        self._closed = False

    def inspect(self, name: str) -> Container | None:
        try:
            with self._call("GET", name, "json") as response:
                return _container(json.loads(response.read()))
        except RefusedError as error:
            if error.status == 404:
                return None
            raise EngineAwayError(f"Docker cannot inspect {name}: {error}") from error

    def usage(self, name: str) -> Measurement | None:
        """None unless it runs. As in `docker stats`, cached files that can be dropped are not counted."""
        query = {"stream": "0", "one-shot": "1"}
        with suppress(RefusedError), self._call("GET", name, "stats", query, self._timeout) as response:
            found = json.loads(response.read())
            memory, processes = found["memory_stats"], found["pids_stats"].get("current")
            if "usage" in memory:
                details = memory.get("stats") or {}
                cached = details.get("total_inactive_file", details.get("inactive_file", 0))
                cpu_seconds = found["cpu_stats"]["cpu_usage"]["total_usage"] / _NANO
                return Measurement(time.monotonic(), cpu_seconds, max(0, memory["usage"] - cached), processes)
        return None

    def act(self, container: str, action: str, *, patience: float = 0, **query: str) -> None:
        with self._call("POST", container, action, query, _TIMEOUT + patience):
            pass

    @contextmanager
    def events(self) -> Iterator[Iterator[EngineEvent]]:
        """Open a stream of the events that the engine remembers, followed by new ones."""
        actions = ["start", "kill", "oom", "die", "stop", "destroy", "pause", "unpause", "rename"]
        actions += ["health_status", "died"]  # the last is what Podman's filter calls `die`
        query = {"since": "1", "filters": json.dumps({"type": ["container"], "event": actions})}
        with self._call("GET", None, "events", query, None) as response:
            yield _events(response.iter_lines())

    def past_events(self) -> list[EngineEvent]:
        """All that the engine remembers, of every kind. It remembers nothing from before its own start."""
        with self._call("GET", None, "events", {"since": "1", "until": as_query(time.time_ns())}) as response:
            return list(_events(response.iter_lines()))

    def facts(self) -> EngineFacts:
        with self._call("GET", None, "info") as response:
            live_restore = json.loads(response.read()).get("LiveRestoreEnabled")
            return EngineFacts(bool(live_restore), response.headers.get("Server", "").startswith("Libpod"))

    def listens_since(self) -> int:
        """When its socket was made. Under systemd, that can be long before the engine's latest start."""
        try:
            return os.stat(self._path).st_mtime_ns
        except OSError:
            return 0

    def logs(self, container: str, since: int, *, most: int, follow: bool) -> Iterator[bytes]:
        query = {"stdout": "1", "stderr": "1", "timestamps": "1", "since": as_query(since)}
        query |= {"tail": str(most), "follow": str(int(follow))}
        with self._call("GET", container, "logs", query, None if follow else _TIMEOUT) as response:
            yield from response.iter_bytes()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for stream in self._sockets:
                with suppress(OSError):
                    stream.shutdown(socket.SHUT_RDWR)  # closing alone would not wake its reader

    @contextmanager
    def _call(
        self,
        method: str,
        container: str | None,
        action: str,
        query: Mapping[str, str] | None = None,
        read_timeout: float | None = _TIMEOUT,
    ) -> Iterator[httpx.Response]:
        path = action if container is None else f"containers/{quote(container, safe='')}/{action}"
        timeout = httpx.Timeout(_TIMEOUT, read=read_timeout)
        try:
            url = f"{self._version()}/{path}"
            with (
                self._client.stream(method, url, params=query, timeout=timeout) as response,
                self._interruptible(response),
            ):
                if response.is_error:
                    raise RefusedError(response.status_code, json.loads(response.read())["message"])
                yield response
        except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
            self._prefix = None  # it may come back as another version
            raise EngineAwayError(
                f"Docker does not answer at {self._path}: {str(error) or type(error).__name__}.\n"
                "Check that it runs and that this user may use its socket."
            ) from error

    @contextmanager
    def _interruptible(self, response: httpx.Response) -> Iterator[None]:
        stream = response.extensions["network_stream"].get_extra_info("socket")
        with self._lock:
            if self._closed:
                raise EngineAwayError("The connection to Docker was closed.")
            self._sockets.add(stream)
        try:
            yield
        finally:
            with self._lock:
                self._sockets.discard(stream)

    def _version(self) -> str:
        if self._closed:
            raise EngineAwayError("The connection to Docker was closed.")
        if (prefix := self._prefix) is None:
            spoken = self._client.get("/_ping", timeout=self._timeout).headers["Api-Version"]
            major, minor = min(tuple(map(int, spoken.split("."))), _NEWEST_KNOWN)
            prefix = self._prefix = f"/v{major}.{minor}"
        return prefix
