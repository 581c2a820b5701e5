"""Requests to one cluster. The library logs in; the calls are ours, as it has no log of a dead container."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2
from lightkube import ConfigError, SingleConfig
from lightkube.config.client_adapter import ConnectionParams

from console.runners.kubernetes.errors import ClusterError, SilenceError
from console.runners.kubernetes.login import find_login
from console.runners.kubernetes.objects import JOB, Json, Workload, path_of

FIELD_MANAGER = "agent-console"
PATIENCE = 10.0
_AT_ONCE = 8
_LONGEST_LINE = 4 * 1024 * 1024
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_KEEP_ALIVE_SECONDS = 60


class ClusterApi:
    def __init__(self, context: str | None) -> None:
        """Raises ClusterError. It stays with the context that it first finds, whichever is current later."""
        self._use(find_login(context))
        self.context, self.namespace = self._login.context_name, self._login.namespace
        self.turns = asyncio.Semaphore(_AT_ONCE)
        """Held for each short request, so that a thousand crashes do not ask at once."""

    def log_in_again(self, was_refused: bool) -> None:
        """Take up a token or an address that has changed in the kubeconfig."""
        with suppress(ClusterError):
            login = find_login(self.context)
            if was_refused or login != self._login:
                self._use(login)

    def client(self, silence: float | None = PATIENCE) -> httpx2.AsyncClient:
        """One for each request: a shared pool slows down with every stream that it holds open."""
        options: dict[str, Any] = self._options | {"timeout": httpx2.Timeout(PATIENCE, read=silence)}
        return httpx2.AsyncClient(**options)

    async def get(self, path: str, **query: str | int) -> Json:
        return await self._ask("GET", path, params=query)

    async def post(self, path: str, body: Json) -> Json:
        return await self._ask("POST", path, json=body)

    async def scale(self, namespace: str, workload: Workload, replicas: int) -> None:
        """A Job is suspended or resumed. The uid keeps us off a namesake that has taken its place."""
        name, body = workload.name, dict[str, Any](metadata={"uid": workload.uid})
        body["spec"] = {"suspend": replicas == 0} if name.kind == JOB else {"replicas": replicas}
        await self._ask(
            "PATCH",
            path_of(namespace, f"{name.kind}s/{name.name}" + ("" if name.kind == JOB else "/scale")),
            json=body,
            params={"fieldManager": FIELD_MANAGER},
            headers={"Content-Type": "application/merge-patch+json"},
        )

    @asynccontextmanager
    async def lines(
        self, path: str, query: Mapping[str, str | int], silence: float | None = PATIENCE
    ) -> AsyncIterator[AsyncIterator[list[bytes]]]:
        """A reply's lines with their ends, in batches as they arrive. A line past 4 MiB is cut."""
        async with self._request("GET", path, silence, params=query) as reply:
            _keep_alive(reply)
            yield _batches(reply)

    async def _ask(self, method: str, path: str, **options: Any) -> Json:
        async with self.turns, self._request(method, path, PATIENCE, **options) as reply:
            body = await reply.aread()
        with suppress(ValueError):
            if isinstance(answer := json.loads(body), dict):
                return answer
        raise ClusterError(f"{self._server} does not answer as Kubernetes does; check context {self.context}")

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, silence: float | None, **options: Any
    ) -> AsyncIterator[httpx2.Response]:
        try:
            async with self.client(silence) as client, client.stream(method, path, **options) as reply:
                if not reply.is_success:
                    raise self._refusal(reply.status_code, await reply.aread())
                yield reply
        except httpx2.TimeoutException:
            raise SilenceError(f"Kubernetes does not answer at {self._server}") from None
        except httpx2.HTTPError as error:
            why = str(error) or type(error).__name__
            raise ClusterError(f"Kubernetes cannot be reached at {self._server}: {why}") from None
        except (ConfigError, OSError) as error:
            raise ClusterError(f"the login of context {self.context} failed: {error}") from None

    def _refusal(self, status: int, body: bytes) -> ClusterError:
        if status == httpx2.codes.UNAUTHORIZED:
            return ClusterError(f"Kubernetes refuses the login of context {self.context}; renew it", status)
        try:
            message = json.loads(body)["message"]
        except (ValueError, KeyError, TypeError):
            message = f"{self._server} answered {status}"
        return ClusterError(str(message), status)

    def _use(self, login: SingleConfig) -> None:
        try:
            is_local = httpx2.URL(login.cluster.server).host in _LOOPBACK  # no proxy applies, as in kubectl
            self._options = ConnectionParams(trust_env=not is_local).httpx_params(login)
        except (ConfigError, OSError, ValueError, httpx2.InvalidURL) as error:
            raise ClusterError(f"the login of context {login.context_name} cannot be used: {error}") from None
        self._login, self._server = login, login.cluster.server


def _keep_alive(reply: httpx2.Response) -> None:
    """A quiet log would be cut off unnoticed by a load balancer."""
    with suppress(OSError):
        connection = reply.extensions["network_stream"].get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEP_ALIVE_SECONDS)


async def _batches(reply: httpx2.Response) -> AsyncIterator[list[bytes]]:
    rest = b""
    async for chunk in reply.aiter_bytes():
        *whole, rest = (rest + chunk).split(b"\n")
        rest = rest[:_LONGEST_LINE]
        if whole:
            yield [line[:_LONGEST_LINE] + b"\n" for line in whole]
    if rest:
        yield [rest]
