"""Deliver one notice to one channel. Retrying is the outbox's job."""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace

from console.config.model import Channel, ChannelKind
from console.config.secrets import channel_secrets
from console.config.variables import expand
from console.notify import feishu
from console.notify.fitting import fit_lines
from console.notify.message import Failure, OutgoingNotice
from console.notify.pacing import Pacer
from console.notify.posting import post_json, status_failure
from console.notify.webhook import webhook_body, webhook_headers
from store.errors import UsageError
from store.known_secrets import known
from store.text import clean, one_line

_LONGEST_PAUSE = 1.0
_APPRISE_START_UP = 2  # times the limit: it starts a process and loads every plugin


class Sender:
    """Keep one for each channel: it remembers what it sent, to stay under the rate limits."""

    def __init__(self, channel: Channel, environ: Mapping[str, str], *, time_limit: float = 15.0) -> None:
        self._channel = channel
        self._environ = environ
        self._time_limit = time_limit
        known.learn(channel_secrets(channel, environ))
        self._pacer = Pacer(feishu.RATE_LIMITS)
        self._turn = threading.Lock()

    def send(self, message: OutgoingNotice) -> Failure | None:
        """Send it, and return None if the service accepted it. Blocks for a bounded time; never raises."""
        try:
            with self._turn:
                failure = self._deliver(self._presentable(message))
        except UsageError as error:
            failure = Failure(str(error), retry=False)
        except Exception as error:  # its text may hold the URL, so only its type is told
            failure = Failure(f"sending failed unexpectedly ({type(error).__name__})", retry=True)
        return failure and replace(failure, cause=one_line(self._cleaned(failure.cause), 300))

    def _presentable(self, message: OutgoingNotice) -> OutgoingNotice:
        lines = fit_lines([self._cleaned(line) for line in message.lines])
        return replace(message, title=one_line(self._cleaned(message.title), 150), lines=lines)

    def _cleaned(self, text: str) -> str:
        return clean(text.encode(errors="replace").decode())

    def _deliver(self, message: OutgoingNotice) -> Failure | None:
        channel = self._channel
        url = self._setting("url", channel.url)
        secret = self._setting("secret", channel.secret) if channel.secret else None
        if channel.kind == ChannelKind.FEISHU:
            return self._to_feishu(url, secret, message)
        if channel.kind == ChannelKind.WEBHOOK:
            return self._to_webhook(url, secret, message)
        from console.notify.through_apprise import send_through_apprise

        return send_through_apprise(url, message, self._environ, self._time_limit * _APPRISE_START_UP)

    def _setting(self, key: str, text: str) -> str:
        if value := expand(text, self._environ).strip():
            return value
        raise UsageError(f"the variable in `{key}` is empty; give it a value and restart the monitor")

    def _to_feishu(self, url: str, secret: str | None, message: OutgoingNotice) -> Failure | None:
        wait = self._pacer.wait_at(time.monotonic())
        if wait > _LONGEST_PAUSE:
            return Failure("waiting, to stay under Feishu's 100 notices a minute", True, wait)
        time.sleep(wait)
        body = feishu.feishu_body(message, secret, self._channel.mention, time.time())
        reply = post_json(url, body, {}, self._time_limit, read_reply=True)
        self._pacer.record(time.monotonic())  # after the answer: Feishu counted it no later than this
        return reply if isinstance(reply, Failure) else feishu.feishu_failure(reply)

    def _to_webhook(self, url: str, secret: str | None, message: OutgoingNotice) -> Failure | None:
        if feishu.HOOK_PATH in url:  # it would refuse inside an HTTP 200, and that would count as sent
            return Failure('the url is a Feishu bot\'s; set kind = "feishu"', retry=False)
        body = webhook_body(message, time.time())
        reply = post_json(url, body, webhook_headers(body, secret), self._time_limit, read_reply=False)
        if isinstance(reply, Failure):
            return reply
        return None if 200 <= reply.status < 300 else status_failure(reply.status, reply.retry_after)
