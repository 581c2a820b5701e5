"""The commands that print a list."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from console.commands import shapes
from console.commands.main import complain
from console.commands.printing import moment, say, say_json, say_table
from console.commands.snapshot import Snapshot, snapshot
from console.commands.times import since_of
from console.fleet.briefs import incident_detail
from console.fleet.lookup import find_incident, find_outage, is_outage
from console.fleet.wording import spell_diagnosis
from console.workspace.options import Options
from store.db.queries import history, search_notes, standing_corrections
from store.durations import short_age
from store.files.layout import UPSTREAM
from store.records.history import Event
from store.workspace.places import DECISION_TREES, TASK_TREES

T = TypeVar("T")


def tasks(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        views = sorted(look.fleet.tasks.values(), key=lambda view: view.order)
    _name_unread(look, TASK_TREES)
    return _list(
        args,
        views,
        shapes.of_task,
        ("TASK", "STATUS", "ROLE", "AGENT", "WAITS ON", "TITLE"),
        lambda view: (
            view.id,
            (view.task.stated_status or view.task.status) + (" (reply pending)" if view.pending else ""),
            view.task.role,
            view.task.agent_id or view.task.assignee,
            ", ".join(view.waits_on) or None,
            view.task.title,
        ),
        "No tasks. They are Markdown files in tasks/ or backlog/, and `agent-console task add` writes one.",
    )


def decisions(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        views = sorted(look.fleet.documents.values(), key=lambda view: view.order)
    _name_unread(look, DECISION_TREES)
    return _list(
        args,
        views,
        shapes.of_document,
        ("ID", "STATUS", "DATE (UTC)", "TITLE"),
        lambda view: (
            view.id,
            view.document.standing,
            view.document.at and view.document.at.date(),
            view.document.title,
        ),
        "No decisions. They are Markdown files in decisions/ or docs/adr/.",
    )


def _name_unread(look: Snapshot, trees: Sequence[str]) -> None:
    """On standard error, so that a list never looks complete when it is not."""
    folders = tuple(f"{tree}/" for tree in (*trees, UPSTREAM))
    for warning in look.summary.warnings:
        if warning.path.startswith(folders):
            complain(f"{warning.path}: {warning.message}")


def incidents(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        if args.incident and is_outage(look.workspace.fleet, args.incident):
            found = find_outage(look.workspace.fleet, args.incident)
        elif args.incident:
            found = [find_incident(look.workspace.fleet, args.incident)]
            if not args.json:
                say(incident_detail(look.workspace, found[0].id).report)
                return 0
        else:
            found = sorted(look.workspace.fleet.incidents.with_settled(), key=lambda each: _number(each.id))
    return _list(
        args,
        found,
        shapes.of_incident,
        ("INCIDENT", "AGENT", "STATUS", "OUTAGE", "OPENED (UTC)", "CAUSE"),
        lambda i: (i.id, i.agent_id, i.status, i.outage, moment(i.opened_at), spell_diagnosis(i.diagnosis)),
        "No incidents.",
    )


def corrections(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        found = standing_corrections(look.workspace.store)
    return _list(
        args,
        found,
        asdict,
        ("INCIDENT", "BY", "AT (UTC)", "CAUSE", "FOR LINES LIKE"),
        lambda each: (each.incident_id, each.actor, moment(each.at), each.cause, each.evidence),
        "No corrections. `agent-console correct INCIDENT --cause TEXT` records one.",
    )


def reviews(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        look.workspace.fleet.reviews.load()
        look.fleet.update()
        views = sorted(look.fleet.reviews.values(), key=lambda view: _number(view.id))
        now = look.workspace.now()
    return _list(
        args,
        views,
        shapes.of_review,
        ("SESSION", "AGENT", "REVIEWER", "PHASE", "TURN", "LEFT", "WHY"),
        lambda view: (
            view.id,
            view.review.agent_id,
            view.review.reviewer_id,
            view.review.phase,
            view.turn,
            view.deadline and short_age(view.deadline - now),
            view.review.outcome or "; ".join(filter(None, (view.review.evidence, view.review.escalation))),
        ),
        "No reviews. One opens when an agent is stuck and unsafe.",
    )


def notes(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        found = search_notes(look.workspace.store, " ".join(args.text), args.limit or None)
    return _list(
        args,
        found,
        shapes.of_note,
        ("AT (UTC)", "TAGS", "NOTE"),
        lambda note: (moment(note.at), ", ".join(note.tags), note.summary),
        "No note holds all those words." if args.text else "No notes. Every intervention leaves one.",
    )


def events(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        only: dict[str, Any] = {"agent_id": args.agent} if args.agent else {}
        since = since_of(args.since, look.workspace.now())
        found = history(look.workspace.store, Event, args.limit or None, since=since, **only)
    return _list(
        args,
        found,
        asdict,
        ("AT (UTC)", "KIND", "AGENT", "BY", "WHAT"),
        lambda event: (moment(event.at), event.kind, event.agent_id, event.actor, event.summary),
        "Nothing has happened since then." if since else "Nothing has happened yet.",
    )


def _list(
    args: Namespace,
    items: Sequence[T],
    shape: Callable[[T], shapes.Json],
    header: Sequence[str],
    row: Callable[[T], Sequence[object]],
    when_empty: str,
) -> int:
    if args.json:
        say_json([shape(item) for item in items])
    elif items:
        say_table(header, map(row, items))
    else:
        say(when_empty)
    return 0


def _number(case_id: str) -> int:
    return int(case_id.partition("-")[2])
