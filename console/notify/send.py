"""Deliver one notice to one channel. Retrying is the outbox's job."""

import threading
from collections.abc import Mapping
from dataclasses import replace

from console.config.model import Channel
from console.config.secrets import channel_secrets
from console.config.variables import expand
from console.notify.message import Failure, OutgoingNotice
from console.notify.protocol import Destination
from console.notify.registry import adapter_of
from store.errors import UsageError
from store.known_secrets import known
from store.text import clean, one_line


class Sender:
    """Keep one for each channel: its adapter may remember what it sent, to stay under a rate limit."""

    def __init__(self, channel: Channel, environ: Mapping[str, str], *, time_limit: float = 15.0) -> None:
        self._channel = channel
        self._environ = environ
        self._time_limit = time_limit
        self._adapter = adapter_of(channel.kind)()
        self._turn = threading.Lock()
        known.learn(channel_secrets(channel, environ))

    def send(self, message: OutgoingNotice) -> Failure | None:
        """Send it, and return None if the service accepted it. Blocks for a bounded time; never raises."""
        message = replace(message, title=one_line(message.title, 150), lines=tuple(map(clean, message.lines)))
        try:
            with self._turn:
                failure = self._adapter.deliver(message, self._destination())
        except UsageError as error:
            failure = Failure(str(error), retry=False)
        except Exception as error:  # its text may hold the URL, so only its type is told
            failure = Failure(f"sending failed unexpectedly ({type(error).__name__})", retry=True)
        return failure and replace(failure, cause=one_line(failure.cause, 300))

    def _destination(self) -> Destination:
        channel = self._channel
        url = self._setting("url", channel.url)
        secret = self._setting("secret", channel.secret) if channel.secret else None
        return Destination(url, secret, channel.mention, self._environ, self._time_limit)

    def _setting(self, key: str, text: str) -> str:
        if value := expand(text, self._environ).strip():
            return value
        raise UsageError(f"the variable in `{key}` is empty; give it a value and restart the monitor")
