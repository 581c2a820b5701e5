"""The generic JSON webhook. docs/notices.md documents its body."""

import hmac
import json
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import ClassVar

from console.notify.channels.feishu import HOOK_PATH
from console.notify.fitting import fit_lines
from console.notify.inert import inert_anywhere
from console.notify.message import Failure, OutgoingNotice
from console.notify.posting import post_json, status_failure
from console.notify.protocol import Adapter, Destination


class WebhookAdapter:
    keys: ClassVar[frozenset[str]] = frozenset({"secret"})
    takes_http_url: ClassVar[bool] = True
    expects_secret: ClassVar[bool] = False

    def deliver(self, message: OutgoingNotice, to: Destination) -> Failure | None:
        if HOOK_PATH in to.url:  # it would refuse inside an HTTP 200, and that would count as sent
            return Failure('the url is a Feishu bot\'s; set kind = "feishu"', retry=False)
        body = webhook_body(replace(message, lines=fit_lines(message)), time.time())
        reply = post_json(to.url, body, webhook_headers(body, to.secret), to.time_limit, read_reply=False)
        if isinstance(reply, Failure):
            return reply
        return None if 200 <= reply.status < 300 else status_failure(reply.status, reply.retry_after)


ADAPTER: type[Adapter] = WebhookAdapter


def webhook_body(message: OutgoingNotice, now: float) -> bytes:
    body = {
        "kind": message.kind,
        "key": message.key,
        "title": message.title,
        "lines": message.lines,
        "text": inert_anywhere("\n".join((message.title, *message.lines))),
        "agent_ids": message.agent_ids,
        "incident_ids": message.incident_ids,
        "sent_at": datetime.fromtimestamp(int(now), UTC).isoformat(),
    }
    return json.dumps(body, ensure_ascii=False).encode()


def webhook_headers(body: bytes, secret: str | None) -> dict[str, str]:
    if not secret:
        return {}
    return {"X-Agent-Console-Signature": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()}
