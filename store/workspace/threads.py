"""The messages of a thread. Each opens with a line such as `[2026-02-17 16:13 agent/monitor]`."""

import re
from datetime import UTC, datetime

from store.text import one_line

_OPENING = re.compile(r"^\[\d{4}-\d\d-\d\d[ T][\d:]{4,8} ([^\]\n]{1,100})\]", re.MULTILINE)
_PEOPLE = ("user", "human", "operator")
_TOPIC = re.compile(r"Task \S{1,64}: (.+)")


def message_text(person: str, at: datetime, text: str) -> str:
    """A line of the text that looks like an opening is indented, so that it speaks for nobody else."""
    name = "-".join(one_line(person, 60).replace("]", "").split())
    body = _OPENING.sub(r" \g<0>", text)
    return f"[{at.astimezone(UTC):%Y-%m-%d %H:%M} {_PEOPLE[0]}/{name}]\n{body}\n"


def is_answered(body: str) -> bool:
    """Whether a person had the last word."""
    speakers = _OPENING.findall(body)
    return bool(speakers) and speakers[-1].partition("/")[0].lower() in _PEOPLE


def is_about(topic: str, task_title: str) -> bool:
    """False if the topic quotes another title, since task ids get reused."""
    if not (match := _TOPIC.fullmatch(topic)):
        return True
    quoted = match[1].rstrip("….")
    return task_title.startswith(quoted) or quoted.startswith(task_title)
