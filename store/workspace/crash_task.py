"""Reading a crash task, in either language.

Fleets paste log tails between three backticks without escaping them, so a tail can hold fences,
headings, even an older crash task. Only a whole marker in its right place ends one.
"""

import re
from dataclasses import dataclass

from store.records.entries import RecordedCrash
from store.text import clean
from store.workspace.fields import Caveats, labelled, optional_name, parse_time

_TITLE = re.compile(
    r"[\[【](?:系统故障|System fault)[\]】] ?Agent (.{1,200}?) ?(?:反复崩溃|keeps crashing)", re.IGNORECASE
)
_CRASH = re.compile(
    r"^### (?:崩溃|Crash) #(\d{1,9})\s*+((?:[-*] [^\n]*+\s*+){1,8}+)(`{3,}+)[^\n`]*+\n", re.MULTILINE
)
_INSTRUCTIONS = re.compile(r"^```\s*+## Assistant (?:任务|task)[ \t]*+$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _Heading:
    number: int
    fields: dict[str, str]
    fence: str
    start: int
    tail_start: int

    def field(self, chinese: str, english: str) -> str:
        return self.fields.get(chinese) or self.fields.get(english, "")


def crashed_agent(title: str) -> str | None:
    """The agent that a crash task's title names. None for any other title."""
    match = _TITLE.match(title)
    return match[1] if match else None


def read_crashes(body: str, is_ours: bool, caveats: Caveats) -> tuple[RecordedCrash, ...]:
    headings = [
        _Heading(int(match[1]), labelled(match[2].split("\n")), match[3], match.start(), match.end())
        for match in _CRASH.finditer(body)
    ]
    crashes = []
    tails = _fenced_tails(body, headings) if is_ours else _pasted_tails(body, headings)
    for heading, tail in tails:
        time = heading.field("时间", "time")
        if tail is None:
            caveats.add(f"crash #{heading.number} is cut short and left out: close its log with ```")
        elif at := caveats.time(f"the time of crash #{heading.number}", time or "(none)"):
            reason, task = heading.field("原因", "reason"), heading.field("任务", "task")
            crashes.append(RecordedCrash(at, clean(tail), optional_name(reason), optional_name(task)))
    return tuple(sorted(crashes, key=lambda crash: crash.at))


def _fenced_tails(body: str, headings: list[_Heading]) -> list[tuple[_Heading, str | None]]:
    """The log tails of a task that we wrote. No tail holds its own fence, so the first one closes it."""
    tails: list[tuple[_Heading, str | None]] = []
    end = 0
    for heading in headings:
        if heading.start >= end:
            end = body.find(f"\n{heading.fence}", heading.tail_start - 1)
            tails.append((heading, body[heading.tail_start : end] if end >= 0 else None))
            if end < 0:
                break
    return tails


def _pasted_tails(body: str, headings: list[_Heading]) -> list[tuple[_Heading, str | None]]:
    real = headings[:1]
    for heading in headings[1:]:
        if _follows(heading, real[-1], body):
            real.append(heading)
    if not real:
        return []
    instructions = [match.start() for match in _INSTRUCTIONS.finditer(body, real[-1].tail_start)]
    limits = [heading.start for heading in real[1:]] + [instructions[-1] + 3 if instructions else len(body)]
    tails: list[tuple[_Heading, str | None]] = []
    for heading, limit in zip(real, limits, strict=True):
        end = body.rfind("\n```", heading.tail_start - 1, limit)
        tails.append((heading, body[heading.tail_start : end] if end >= 0 else None))
    return tails


def _follows(heading: _Heading, previous: _Heading, body: str) -> bool:
    """Whether the heading begins the next crash, rather than an older one that a log quotes."""
    if heading.number != previous.number + 1:
        return False
    if not body[max(heading.start - 40, 0) : heading.start].rstrip().endswith("\n```"):
        return False
    at, before = (parse_time(each.field("时间", "time")) for each in (heading, previous))
    return at is None or before is None or at >= before
