"""Operator actions from the command line."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import fields

from console.actions.catalog import ACTIONS
from console.actions.model import DONE, UNVERIFIED, Operator, Outcome, Request
from console.actions.performing import perform
from console.commands.main import complain
from console.commands.printing import say, say_json
from console.ingest.ingest import Ingest
from console.workspace.options import Options
from console.workspace.workspace import Workspace, operator_name
from store.text import clean


def act(options: Options, args: Namespace) -> int:
    given = {field.name: getattr(args, field.name, None) for field in fields(Request)}
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    request = Request(**{name: value for name, value in given.items() if value is not None})
    action = ACTIONS[args.action]
    with operator_for(options) as operator:
        return report(perform(operator, action, request), args.json, several=action.takes_several)


@contextmanager
def operator_for(options: Options) -> Iterator[Operator]:
    with closing(Workspace(options)) as workspace:
        yield Operator(Ingest(workspace), operator_name())


def report(outcomes: Iterable[Outcome], as_json: bool, several: bool = False) -> int:
    """Prints each outcome as it comes. Any refusal outranks what is merely unverified."""
    finals = []
    for outcome in outcomes:
        if outcome.final:
            finals.append(outcome)
        if outcome.code != DONE:
            complain(outcome.message)
        elif not as_json:
            say(clean(outcome.message) + ("" if outcome.final else "; waiting to verify it"))
            sys.stdout.flush()
    if as_json:
        shaped = [_shape(outcome) for outcome in finals]
        say_json(shaped if several else shaped[0])
    codes = {outcome.code for outcome in finals}
    return min(codes - {DONE, UNVERIFIED}, default=max(codes, default=DONE))


def _shape(outcome: Outcome) -> dict[str, object]:
    return {
        "target": outcome.target,
        "ok": outcome.code == DONE,
        "code": outcome.code,
        "message": outcome.message,
        "session_id": outcome.review_id,
        "reviewer_id": outcome.reviewer_id,
        **({"answer": outcome.answer} if outcome.answer else {}),
    }
