"""Reading what is written for people: threads, facts, reports, resolutions and failure notes."""

import re
from typing import Literal

from store.files import layout
from store.records.entries import Document, Reading
from store.text import clean, one_line
from store.workspace.fields import Caveats, labelled, parse_time, time_in
from store.workspace.header import Header, has_header, parse_header
from store.workspace.markdown import find_mark, preamble

DocumentKind = Literal["thread", "fact", "report", "resolution", "failure"]

LONGEST_TITLE = 300
_TASK_ID = re.compile(r"TASK-\d{1,12}")
_AGENT_IN_TITLE = re.compile(r"Agent ([\w.-]{1,64}) (?:反复崩溃|keeps crashing)")
_HEADING = re.compile(r"#{1,6}[ \t](.*)")


def read_document(kind: DocumentKind, stem: str, text: str) -> Reading:
    header = _header(kind, text)
    caveats = Caveats()
    lines = preamble(header.body)
    fields = labelled(lines)
    title = header.prose("topic") or header.prose("title") or first_heading(lines) or stem
    key = next((key for key in ("started_at", "created_at", "time", "date") if header.value(key)), "")
    written = fields.get("时间") or fields.get("time", "")
    at = caveats.time(key, header.value(key)) or parse_time(written) or time_in(written)
    if at is None and kind in ("report", "resolution"):
        at = time_in(stem)
    task = _TASK_ID.search(f"{stem} {title[:LONGEST_TITLE]}") if kind in ("thread", "failure") else None
    mark = find_mark(header.body) if kind == "report" else None
    document = Document(
        kind=kind,
        id=one_line(header.value("id") or stem),
        title=one_line(title, LONGEST_TITLE),
        at=at,
        is_open=kind == "thread" and (header.value("status") or "open").lower() == "open",
        agent_id=caveats.agent_id(header.value("agent_id") or _named_agent(kind, fields, title)),
        task_id=task[0] if task else None,
        incident_id=mark.incident_id if mark else None,
    )
    return Reading(document, clean(header.body), caveat=caveats.summary())


def first_heading(lines: list[str]) -> str | None:
    return next((match[1].strip() for line in lines if (match := _HEADING.match(line))), None)


def _header(kind: DocumentKind, text: str) -> Header:
    """The header, which only a thread must have. Elsewhere a `---` below the title is just a rule."""
    if kind == "thread" or (text.lstrip().startswith("---") and has_header(text)):
        return parse_header(text)
    return Header({}, text.lstrip("\n"), 0, 0)


def _named_agent(kind: DocumentKind, fields: dict[str, str], title: str) -> str | None:
    if kind in ("thread", "fact"):
        return None
    written = fields.get("agent") or fields.get("agent id", "")
    named = re.split(r"[(（]", written, maxsplit=1)[0].strip(" `*").replace("\\_", "_")
    if layout.agent_id_fault(named) and (match := _AGENT_IN_TITLE.search(title)):
        return match[1]
    return named
