"""Send through Apprise, in a process of its own.

That bounds its time whatever a plugin does, and keeps its memory and its logs, which can hold the URL,
out of the monitor.
"""

import json
import re
import sys
from collections.abc import Mapping
from datetime import timedelta
from enum import StrEnum, auto
from importlib.util import find_spec
from pathlib import Path

from console.effects.run_command import run_command
from console.notify.inert import inert_anywhere
from console.notify.message import Failure, OutgoingNotice
from console.notify.posting import status_failure

_TYPES = {"incident": "failure", "host": "failure", "recovery": "success", "test": "info"}


class _Delivery(StrEnum):
    """What the child process prints, unless it has an HTTP status to tell."""

    SENT = auto()
    BAD_URL = auto()
    FAILED = auto()


def send_through_apprise(
    url: str, message: OutgoingNotice, environ: Mapping[str, str], seconds: float
) -> Failure | None:
    if find_spec("apprise") is None:
        return Failure('Apprise is not installed; run `pip install ".[apprise]"` in a clone', retry=False)
    request = {
        "url": url,
        "title": inert_anywhere(message.title),
        "body": inert_anywhere("\n".join(message.lines) or message.title),
        "notify_type": _TYPES.get(message.kind, "warning"),
    }
    finished = run_command(
        (sys.executable, "-I", "-m", __name__),
        stdin=json.dumps(request),  # arguments would show the URL in `ps`
        cwd=Path("/"),  # a temporary folder would fail on a full disk
        env=environ,
        timeout=timedelta(seconds=seconds),
    )
    outcome = finished.stdout.strip().rpartition("\n")[2]
    if outcome == _Delivery.SENT:
        return None
    if outcome == _Delivery.BAD_URL:
        return Failure("Apprise does not understand the url; try it with `apprise -vv -b test URL`", False)
    if outcome.isdecimal():
        return status_failure(int(outcome))
    return Failure(f"Apprise did not deliver within {seconds:g}s; `apprise -vv -b test URL` shows why", True)


def _deliver(url: str, title: str, body: str, notify_type: str) -> str:
    import apprise

    services = apprise.Apprise()
    if not services.add(url):
        return _Delivery.BAD_URL
    result = services.notify(body=body, title=title, notify_type=notify_type, body_format="text")
    if result:
        return _Delivery.SENT
    status = re.search(r"error=([345][0-9]{2})\b", " ".join(entry.message for entry in result.logs()))
    return status[1] if status else _Delivery.FAILED


if __name__ == "__main__":
    print(_deliver(**json.load(sys.stdin)))
