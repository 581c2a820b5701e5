"""Feishu and Lark custom bots: the signed card that we send, and what their answers mean."""

import base64
import hmac
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from console.notify.fitting import fit_lines
from console.notify.inert import inert_in_feishu
from console.notify.message import Failure, OutgoingNotice
from console.notify.pacing import Pacer
from console.notify.posting import Reply, post_json, status_failure
from console.notify.protocol import Adapter, Destination
from store.records.outbox import NoticeKind

RATE_LIMITS = ((5, 1.0), (100, 60.0))
HOOK_PATH = "/open-apis/bot/v2/hook/"

_COLOURS = {"incident": "red", "host": "red", "recovery": "green", "test": "blue"}
_THROTTLED = 11232
_BAD_REQUEST = 9499
_LONGEST_PAUSE = 1.0
_WITHOUT_MENTIONS = "Feishu refused this notice with its mentions; check `mention` under [[notify]]."
_REFUSALS = {
    19001: "Feishu does not know this webhook; copy its url again from the bot's settings",
    19007: "the Feishu bot is disabled; enable it in the group's settings",
    19021: "Feishu rejected the signature; check `secret` against the bot's, and this host's clock",
    19022: "Feishu does not allow this host's IP address; add it to the bot's allowed list",
    19024: "the notice lacks the bot's keyword; add agent-console to the bot's keywords",
    _BAD_REQUEST: "Feishu could not read the notice; check that the url is a custom bot's",
}


class FeishuAdapter:
    keys: ClassVar[frozenset[str]] = frozenset({"secret", "mention"})
    takes_http_url: ClassVar[bool] = True
    expects_secret: ClassVar[bool] = True

    def __init__(self) -> None:
        self._pacer = Pacer(RATE_LIMITS)

    def deliver(self, message: OutgoingNotice, to: Destination) -> Failure | None:
        message = replace(message, lines=fit_lines(message))
        reply = self._post(message, to)
        if to.mention and isinstance(reply, Reply) and _may_blame_mentions(reply):
            # One member who has left the group must not cost everyone the alarm.
            message = replace(message, lines=(*message.lines, _WITHOUT_MENTIONS))
            reply = self._post(message, replace(to, mention=()))
        return reply if isinstance(reply, Failure) else feishu_failure(reply)

    def _post(self, message: OutgoingNotice, to: Destination) -> Reply | Failure:
        wait = self._pacer.wait_at(time.monotonic())
        if wait > _LONGEST_PAUSE:
            return Failure("waiting, to stay under Feishu's 100 notices a minute", True, wait)
        time.sleep(wait)
        body = feishu_body(message, to.secret, to.mention, time.time())
        reply = post_json(to.url, body, {}, to.time_limit, read_reply=True)
        self._pacer.record(time.monotonic())  # after the answer: Feishu counted it no later than this
        return reply


ADAPTER: type[Adapter] = FeishuAdapter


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


def _answer_in(reply: Reply) -> tuple[int | None, str]:
    """Feishu's code and message. There is no code in anyone else's answer."""
    try:
        answer = json.loads(reply.body)
    except (ValueError, RecursionError):
        return None, ""
    if not isinstance(answer, dict) or type(answer.get("code")) is not int:
        return None, ""
    return answer["code"], str(answer.get("msg", ""))


def _is_throttled(reply: Reply) -> bool:
    code, said = _answer_in(reply)
    return code == _THROTTLED or reply.status == 429 or (code == _BAD_REQUEST and "too many" in said.lower())


def _may_blame_mentions(reply: Reply) -> bool:
    """Feishu documents no code for a bad mention, so it is any refusal that has no other known meaning."""
    code, _ = _answer_in(reply)
    if not code or _is_throttled(reply) or reply.status >= 500:
        return False
    return code == _BAD_REQUEST or code not in _REFUSALS


def feishu_failure(reply: Reply) -> Failure | None:
    """The failure that a reply tells of. Refusals usually come with HTTP 200, so only `code` 0 is success."""
    code, said = _answer_in(reply)
    if not code:
        if not 200 <= reply.status < 300:
            return status_failure(reply.status, reply.retry_after)
        if code == 0:
            return None
        return Failure("the answer is not Feishu's; check the url, and any proxy on the way", retry=True)
    if _is_throttled(reply):
        return Failure(f"Feishu is throttling this bot (code {code})", True, reply.retry_after)
    if code in _REFUSALS and reply.status < 500:
        return Failure(f"{_REFUSALS[code]} (code {code})", retry=False)
    # A code that we do not know may pass, and giving up could lose an alarm.
    return Failure(
        f"Feishu refused the notice with code {code}; check the bot's settings. It said: {said}", True
    )
