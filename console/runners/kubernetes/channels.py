"""Exec and attach: a WebSocket to a container. Each message begins with the number of its channel."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from enum import IntEnum

import httpx2
from httpx2.websockets import AsyncWebSocketSession, HTTPXWSException, WebSocketUpgradeError
from lightkube import ConfigError

from console.runners.kubernetes.api import ClusterApi
from console.runners.kubernetes.errors import ClusterError

_PROTOCOLS = ["v5.channel.k8s.io", "v4.channel.k8s.io"]
_MOST_KEPT = 500


class PodChannel(IntEnum):
    STDIN = 0
    STDOUT = 1
    STDERR = 2
    STATUS = 3
    RESIZE = 4


class PodConnection:
    def __init__(self, socket: AsyncWebSocketSession) -> None:
        self._socket = socket

    async def send(self, channel: PodChannel, data: bytes) -> None:
        await self._socket.send_bytes(bytes([channel]) + data)

    async def output(self) -> AsyncIterator[bytes]:
        """Standard output and error, until the program ends. Raises ClusterError if it failed."""
        last_words = b""
        while True:
            message = await self._socket.receive_bytes()
            if not (data := message[1:]):
                continue
            if message[0] == PodChannel.STATUS:
                break
            last_words = (last_words + data)[-_MOST_KEPT:] if message[0] == PodChannel.STDERR else last_words
            yield data
        status = json.loads(data)
        if status.get("status") != "Success":
            why = last_words.decode(errors="replace").strip() or str(status.get("message"))
            raise ClusterError(why[-_MOST_KEPT:])


@asynccontextmanager
async def connected(
    api: ClusterApi, path: str, query: Mapping[str, str | list[str]]
) -> AsyncIterator[PodConnection]:
    """Raises ClusterError."""
    try:
        async with (
            api.client(None) as client,
            client.websocket(path, params=query, subprotocols=_PROTOCOLS) as socket,
        ):
            yield PodConnection(socket)
    except* (ClusterError, HTTPXWSException, httpx2.HTTPError, ConfigError, OSError, ValueError) as errors:
        raise _plain(errors, api.context, path.rpartition("/")[2]) from None


def _plain(error: BaseException, context: str, verb: str) -> ClusterError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ClusterError):
        return error
    if not isinstance(error, WebSocketUpgradeError):
        return ClusterError(f"the connection broke ({str(error) or type(error).__name__})")
    status = error.response.status_code
    if status == httpx2.codes.FORBIDDEN:
        return ClusterError(f"context {context} may not get and create pods/{verb}", status)
    return ClusterError(f"Kubernetes answered {status} {error.response.reason_phrase}", status)
