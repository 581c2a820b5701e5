"""The generic JSON webhook. docs/notices.md documents its body."""

import hmac
import json
from datetime import UTC, datetime

from console.notify.inert import inert_anywhere
from console.notify.message import OutgoingNotice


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
