"""Send through Apprise, in a process of its own.

That bounds its time whatever a plugin does, and keeps its memory and its logs, which can hold the URL,
out of the monitor.
"""

import json
import re
import sys
from dataclasses import asdict, replace
from datetime import timedelta
from enum import StrEnum, auto
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from console.effects.run_command import run_command
from console.notify.fitting import TEXT_LIMIT, cut, fit_lines
from console.notify.inert import inert_anywhere
from console.notify.message import Failure, OutgoingNotice
from console.notify.posting import status_failure
from console.notify.protocol import Adapter, Destination
from store.errors import how_to_add_extra
from store.records.outbox import NoticeKind

_TYPES = {"incident": "failure", "host": "failure", "recovery": "success", "test": "info"}
_START_UP = 2  # times the limit: it starts a process and loads every plugin
_LONGEST_SUMMARY = 1024
"""PagerDuty's limit, which Apprise does not declare."""


class _Delivery(StrEnum):
    """What the child process prints, unless it has an HTTP status to tell."""

    SENT = auto()
    BAD_URL = auto()
    FAILED = auto()


class AppriseAdapter:
    keys: ClassVar[frozenset[str]] = frozenset()
    takes_http_url: ClassVar[bool] = False
    expects_secret: ClassVar[bool] = False

    def deliver(self, message: OutgoingNotice, to: Destination) -> Failure | None:
        if find_spec("apprise") is None:
            return Failure(f"Apprise is not installed; {how_to_add_extra('apprise')}", retry=False)
        lines = tuple(map(inert_anywhere, message.lines or (message.title,)))
        message = replace(message, title=inert_anywhere(message.title), lines=lines)
        seconds = to.time_limit * _START_UP
        finished = run_command(
            (sys.executable, "-I", "-m", __name__),
            stdin=json.dumps({"url": to.url, **asdict(message)}),  # arguments would show the URL in `ps`
            cwd=Path("/"),  # a temporary folder would fail on a full disk
            env=to.environ,
            timeout=timedelta(seconds=seconds),
        )
        outcome = finished.stdout.strip().rpartition("\n")[2]
        if outcome == _Delivery.SENT:
            return None
        if outcome == _Delivery.BAD_URL:
            return Failure(
                "Apprise does not understand the url; try it with `apprise -vv -b test URL`", False
            )
        if outcome.isdecimal():
            return status_failure(int(outcome))
        return Failure(
            f"Apprise did not deliver within {seconds:g}s; `apprise -vv -b test URL` shows why", True
        )


ADAPTER: type[Adapter] = AppriseAdapter


def notify_services(url: str, **fields: Any) -> str:
    """The child process's work. Returns what it prints."""
    import apprise
    from apprise.plugins.pagerduty import NotifyPagerDuty

    services = apprise.Apprise()
    if not services.add(url):
        return _Delivery.BAD_URL
    message = OutgoingNotice(**fields)
    for service in list(services):
        if isinstance(service, NotifyPagerDuty) and not _tie_to_alert(service, message):
            continue
        title, body = _fitted(service, message)
        result = apprise.Apprise(service).notify(
            body=body, title=title, notify_type=_TYPES.get(message.kind, "warning"), body_format="text"
        )
        if not result:
            status = re.search(r"error=([345][0-9]{2})\b", " ".join(entry.message for entry in result.logs()))
            return status[1] if status else _Delivery.FAILED
    return _Delivery.SENT


def _tie_to_alert(pagerduty: Any, message: OutgoingNotice) -> bool:
    """Make an alarm, its reminders and its recovery one alert. False if there is nothing to send yet."""
    pagerduty.body_maxlen = _LONGEST_SUMMARY
    pagerduty.dedup = pagerduty.dedup or message.alert or message.key or None
    if message.kind != NoticeKind.RECOVERY:
        return True
    pagerduty.action = "resolve"
    return message.ends_alert


def _fitted(service: Any, message: OutgoingNotice) -> tuple[str, str]:
    """The title and the body, within the service's limits. Some count bytes, so we always do."""
    room = min(service.body_maxlen, TEXT_LIMIT)
    if service.overflow_mode == "split":  # the URL asks for several messages
        room = TEXT_LIMIT
    title = message.title
    if service.title_maxlen > 0:
        title = cut(title, service.title_maxlen, len)
    if service.title_maxlen <= 0 or service.overflow_amalgamate_title:  # it takes the body's room
        title = cut(title, room // 2, _size)
        room -= _size(title)
    lines = fit_lines(message, room, _size)
    return title, (" " if service.body_max_line_count else "\n").join(lines)


def _size(line: str) -> int:
    return len(line.encode()) + len("\r\n")


if __name__ == "__main__":
    print(notify_services(**json.load(sys.stdin)))
