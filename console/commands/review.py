"""`review`: a transcript, or a move by the operator or an agent."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from console.actions.catalog import ACTIONS
from console.actions.model import DONE, FAILED, UNVERIFIED, Outcome, Request
from console.actions.performing import perform
from console.commands import shapes
from console.commands.actions import operator_for, report
from console.commands.printing import moment, say, say_fields, say_json
from console.commands.snapshot import snapshot
from console.config.load import load_config
from console.config.rehearsal import refuse_rehearsal
from console.fleet.briefs import message_parts
from console.fleet.lookup import find_review
from console.fleet.review_detail import detail_for_operator
from console.fleet.review_wording import (
    eligible,
    scene_facts,
    spell_due,
    spell_move,
    spell_objections,
    spell_trouble,
    verdict_step,
    ways_on,
)
from console.fleet.views import ReviewDetail, ReviewView
from console.fleet.wording import some
from console.workspace.options import Options
from store.db.opening import can_write
from store.durations import short_age
from store.errors import NotFoundError, UsageError, UserError
from store.files import layout
from store.mailbox.folder import NO_SUCH_REVIEW
from store.mailbox.identity import assigned_agent, own_mailbox
from store.mailbox.lines import parse_argument
from store.mailbox.outgoing import append_line, read_directive, stated_time
from store.records.cases import OPERATOR
from store.records.vocabulary import Phase

_FATE_SECONDS = 5.0


def show(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        review = find_review(look.workspace.fleet, args.session)
        look.fleet.update()  # a settled one has only now been read
        view, detail, now = (
            look.fleet.reviews[review.id],
            detail_for_operator(look.workspace, review),
            look.workspace.now(),
        )
    if args.json:
        say_json(shapes.of_review(view) | shapes.of_review_detail(review, detail))
        return 0
    say_fields(
        (
            ("Review", f"{review.id} on {review.agent_id}, opened {moment(review.opened_at)} UTC"),
            ("Why", f"{spell_trouble(review, detail.scene)} ({review.reason})"),
            *scene_facts(detail.scene),
            *(("Seen before", f"{moment(fix.note.at)}  {fix.words}") for fix in detail.fixes),
            *_standing(view, detail, now),
        )
    )
    for message in detail.messages:
        by = "drafted by" if message.drafted else "by"
        say(f"\n{spell_move(message).capitalize()}, {by} {message.author}, {moment(message.at)}")
        say_fields(message_parts(message))
    return 0


def _standing(view: ReviewView, detail: ReviewDetail, now: datetime) -> Iterator[tuple[str, str | None]]:
    """Where the review stands, and what the operator can do about it."""
    review, candidates = view.review, detail.candidates
    yield "Reviewer", review.reviewer_id
    if not review.is_open:
        yield "Outcome", f"{review.phase}: {review.outcome}"
    elif candidates is None:
        left = f", {short_age(view.deadline - now)} left" if view.deadline else ""
        yield "Waits for", f"{spell_due(review.stage)}, from {view.turn}{left}"
        if review.reviewer_id == OPERATOR:
            yield "Next", verdict_step(review)
    else:
        yield "Waits for", f"you (escalated): {review.escalation}"
        if ready := eligible(candidates):
            yield "Can review", some(ready)
        else:
            yield from (("Ineligible", objection) for objection in spell_objections(candidates))
        yield from (("Next", way) for way in ways_on(review, candidates))


def move(options: Options, args: Namespace) -> int:
    fields = _fields_of(args)
    try:
        argument = parse_argument(fields)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if args.agent or assigned_agent():
        return report([_move_by_mail(options, args, fields)], args.json)
    request = Request((args.session,), phase=Phase(args.step), argument=argument)
    with operator_for(options) as operator:
        return report(perform(operator, ACTIONS["verdict"], request), args.json)


def _fields_of(args: Namespace) -> dict[str, object]:
    conditions: dict[str, str] = {}
    for condition in args.condition:
        kind, has_value, value = condition.partition("=")
        kind = kind.strip().replace("-", "_")
        if not has_value or (kind in conditions and kind != "instruction"):
            raise UsageError(
                f"--condition {condition[:40]!r}: write each kind once, as KIND=VALUE, like max_risk=0.5"
            )
        conditions[kind] = f"{conditions[kind]}\n{value}" if kind in conditions else value
    said = {"root_cause": args.root_cause, "reasoning": args.reasoning, "verdict": args.verdict}
    return {name: text for name, text in said.items() if text} | {
        "concerns": args.concern,
        "conditions": conditions,
    }


def _move_by_mail(options: Options, args: Namespace, fields: dict[str, object]) -> Outcome:
    """An agent needs only its mailbox: the move goes in the inbox, and its fate comes in the directive."""
    if options.read_only:
        raise UserError("a move writes to a mailbox; run it without --read-only")
    if options.now:
        refuse_rehearsal(load_config(options.root))
    agent_id, folder = own_mailbox(str(options.root), args.agent)
    _ingest_if_we_may(options)
    before = read_directive(folder)["last_move"]
    at = stated_time(options.now.isoformat() if options.now else None)
    try:
        append_line(
            folder, {"type": "move", "session_id": args.session, "phase": args.step, "at": at, **fields}
        )
    except ValueError as error:
        raise UsageError(str(error)) from None
    _ingest_if_we_may(options)
    deadline = time.monotonic() + _FATE_SECONDS
    while (fate := read_directive(folder)["last_move"]) == before and time.monotonic() < deadline:
        time.sleep(0.02)
    outcome = Outcome(
        agent_id, DONE, f"the {args.step} in {args.session} was accepted", review_id=args.session
    )
    if fate is None or fate == before:
        return replace(
            outcome, code=UNVERIFIED, message="the move waits in the mailbox; is a monitor running?"
        )
    if fate.get("accepted"):
        return outcome
    cause = str(fate.get("cause"))
    return replace(
        outcome, code=NotFoundError.exit_code if cause.startswith(NO_SUCH_REVIEW) else FAILED, message=cause
    )


def _ingest_if_we_may(options: Options) -> None:
    default = options.root / layout.DATABASE
    if options.database or (os.path.exists(default) and can_write(default)):
        with suppress(UserError), operator_for(options) as operator:
            operator.workspace.prepare_to_write()
            operator.ingest.everything()
