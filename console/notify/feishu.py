"""Feishu and Lark custom bots: the signed card that we send, and what their answers mean."""

import base64
import hmac
import json
from collections.abc import Sequence
from typing import Any

from console.notify.inert import inert_in_feishu
from console.notify.message import Failure, OutgoingNotice
from console.notify.posting import Reply, status_failure
from store.records.outbox import NoticeKind

RATE_LIMITS = ((5, 1.0), (100, 60.0))
HOOK_PATH = "/open-apis/bot/v2/hook/"

_COLOURS = {"incident": "red", "host": "red", "recovery": "green", "test": "blue"}
_THROTTLED = 11232
_BAD_REQUEST = 9499
_REFUSALS = {
    19001: "Feishu does not know this webhook; copy its url again from the bot's settings",
    19007: "the Feishu bot is disabled; enable it in the group's settings",
    19021: "Feishu rejected the signature; check `secret` against the bot's, and this host's clock",
    19022: "Feishu does not allow this host's IP address; add it to the bot's allowed list",
    19024: "the notice lacks the bot's keyword; add agent-console to the bot's keywords",
    _BAD_REQUEST: "Feishu could not read the notice; check that the url is a custom bot's, and `mention`",
}


def sign(timestamp: int, secret: str) -> str:
    """Feishu's signature: an HMAC of the empty message, whose key is the timestamp and the secret."""
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()


def feishu_body(message: OutgoingNotice, secret: str | None, mention: Sequence[str], now: float) -> bytes:
    """A schema 1.0 card, which old clients show too."""
    elements: list[dict[str, Any]] = []
    if message.lines:
        elements.append({"tag": "div", "text": _plain("\n".join(message.lines))})
    if mention and message.kind != NoticeKind.RECOVERY:
        tags = " ".join(f"<at id={member}></at>" for member in mention)
        elements.append({"tag": "div", "text": {"tag": "lark_md", "content": tags}})
    # A word in every notice, for bots that are guarded by a keyword.
    elements.append({"tag": "note", "elements": [_plain("agent-console")]})
    header = {"template": _COLOURS.get(message.kind, "orange"), "title": _plain(message.title)}
    body: dict[str, Any] = {"msg_type": "interactive", "card": {"header": header, "elements": elements}}
    if secret:
        body |= {"timestamp": str(int(now)), "sign": sign(int(now), secret)}
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


def _plain(text: str) -> dict[str, str]:
    return {"tag": "plain_text", "content": inert_in_feishu(text)}


def feishu_failure(reply: Reply) -> Failure | None:
    """The failure that a reply tells of. Refusals usually come with HTTP 200, so only `code` 0 is success."""
    try:
        answer = json.loads(reply.body)
    except (ValueError, RecursionError):
        answer = None
    code = answer.get("code") if isinstance(answer, dict) else None
    if type(code) is not int or code == 0:
        if not 200 <= reply.status < 300:
            return status_failure(reply.status, reply.retry_after)
        if type(code) is int:
            return None
        return Failure("the answer is not Feishu's; check the url, and any proxy on the way", retry=True)
    said = str(answer.get("msg", ""))
    if code == _THROTTLED or reply.status == 429 or (code == _BAD_REQUEST and "too many" in said.lower()):
        return Failure(f"Feishu is throttling this bot (code {code})", True, reply.retry_after)
    if code in _REFUSALS and reply.status < 500:
        return Failure(f"{_REFUSALS[code]} (code {code})", retry=False)
    # A code that we do not know may pass, and giving up could lose an alarm.
    return Failure(
        f"Feishu refused the notice with code {code}; check the bot's settings. It said: {said}", True
    )
