"""Reading what is written for people: threads, facts, reports, resolutions and failure notes."""

import re
from typing import Literal

from store.files import layout
from store.records.entries import Document, Reading
from store.text import clean, one_line
from store.workspace.fields import LONGEST_TITLE, Caveats, UnreadableFile, labelled, parse_time, time_in
from store.workspace.header import Header, has_header, parse_header
from store.workspace.markdown import find_mark, preamble
from store.workspace.task_fields import split_name
from store.workspace.threads import is_answered

DocumentKind = Literal["thread", "fact", "report", "resolution", "failure"]

_TASK_ID = re.compile(r"TASK-\d{1,12}")
_AGENT_IN_TITLE = re.compile(r"Agent ([\w.-]{1,64}) (?:反复崩溃|keeps crashing)")
_HEADING = re.compile(r"#{1,6}[ \t](.*)")
_STATUS_SECTION = re.compile(r"^#{2,3} Status[ \t]*\n\s*([^#\n].*)", re.IGNORECASE | re.MULTILINE)
_LINK = re.compile(r"\[([^][]*)\]\([^()]*\)")
_RECORDS_NUMBER = re.compile(r"^(?:ADR[- ]?\d{1,6}[.:]?|\d{1,6}[.:]) +(?:- )?", re.IGNORECASE)


def read_document(kind: DocumentKind, stem: str, text: str) -> Reading:
    header = parse_header(text) if kind == "thread" else optional_header(text)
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
    status = _thread_status(header) if kind == "thread" else None
    document = Document(
        kind=kind,
        id=one_line(header.value("id") or stem),
        title=one_line(title, LONGEST_TITLE),
        at=at,
        is_open=status == "open",
        agent_id=caveats.agent_id(header.value("agent_id") or _named_agent(kind, fields, title)),
        task_id=task[0] if task else None,
        incident_id=mark.incident_id if mark else None,
        status=status,
    )
    return Reading(document, clean(header.body), caveat=caveats.summary())


def read_decision(stem: str, text: str) -> Reading:
    """An architecture decision record, or any other Markdown among the decisions."""
    header = optional_header(as_plain_text(text))
    lines = preamble(header.body)
    named_id, named_title = split_name(stem)
    title = header.prose("title") or first_heading(lines) or named_title or stem
    document = Document(
        kind="fact",
        id=one_line(header.value("id") or named_id),
        title=_RECORDS_NUMBER.sub("", one_line(title, LONGEST_TITLE)),
        at=time_in(header.value("date") or labelled(lines).get("date") or ""),
        status=(stated_status(header) or "decision").lower(),
    )
    return Reading(document, header.body)


def as_plain_text(text: str) -> str:
    """What is pasted from a terminal or a web page would hide a heading or a label."""
    return clean(text).replace("\xa0", " ")


def stated_status(header: Header) -> str | None:
    """From the header, a `Status:` line under the title, or a section of that name."""
    stated = header.value("status") or header.value("state") or labelled(preamble(header.body)).get("status")
    if not stated and (section := _STATUS_SECTION.search(header.body)):
        stated = section[1]
    return one_line(_LINK.sub(r"\1", (stated or "")[:LONGEST_TITLE]).strip(" *_`-."), 60) or None


def _thread_status(header: Header) -> str:
    status = one_line(header.value("status") or "open", 60).lower()
    return "answered" if status == "open" and is_answered(header.body) else status


def first_heading(lines: list[str]) -> str | None:
    return next((match[1].strip() for line in lines if (match := _HEADING.match(line))), None)


def optional_header(text: str) -> Header:
    """Where a file needs no header, a `---` below its title is just a rule."""
    if text.startswith("+++\n"):
        raise UnreadableFile("its header is TOML: write 'key: value' lines between two '---'")
    if text.lstrip().startswith("---") and has_header(text):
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
