"""`correct`: the operator's word on why a run failed, for that failure from now on."""

from collections.abc import Iterator

from console.actions import steps
from console.actions.model import DONE, Operator, Outcome, Request
from console.fleet.lookup import find_first_incident
from console.fleet.wording import counted
from console.rules.overrides import failure_of
from console.transitions.journal import because, record
from console.transitions.overrides import put_correction
from store.db.queries import correction_for
from store.errors import UsageError, UserError
from store.records.cases import Incident
from store.records.diagnosis import LONGEST_CAUSE, LONGEST_FIX, MOST_FIXES
from store.records.events import EventKind
from store.records.history import Correction
from store.records.vocabulary import Category
from store.text import one_line


def effect(operator: Operator, incident: Incident) -> str:
    if failure_of(incident) == incident.id:
        return "It has no log line to know the next crash by, so this holds for this incident alone."
    return "Any agent that crashes on a line like this one will show your words, and your name."


def correct(operator: Operator, request: Request) -> Iterator[Outcome]:
    cause, fixes = checked_words(request)
    steps.refuse_older_monitors(operator.workspace)
    store = operator.workspace.store
    with store.write() as tx:
        incident = find_first_incident(tx.fleet, request.targets[0])
        failure, diagnosis = failure_of(incident), incident.diagnosis
        if cause is None and correction_for(store, failure) is None:
            raise UserError(f"{incident.id} has no correction. `agent-console corrections` lists them.")
        category = Category(request.category or diagnosis.category)
        evidence = diagnosis.as_found.evidence
        correction = Correction(
            failure, tx.now, operator.actor, incident.id, evidence, category, cause, fixes
        )
        others = [each for each in put_correction(tx, correction) if each.id != incident.id]
        done = (
            f"corrected {incident.id} to “{cause}”" if cause else f"withdrew the correction of {incident.id}"
        )
        record(tx, EventKind.CORRECT, incident.agent_id, operator.actor, done + because(request.reason))
    steps.update_report(operator, incident.id)
    if others:
        done += f", and {counted(len(others), 'incident')} like it"
    yield Outcome(incident.id, DONE, f"{done}. {effect(operator, incident)}" if cause else done)


def checked_words(request: Request) -> tuple[str | None, tuple[str, ...]]:
    """The cause and fixes, cleaned. A withdrawal has neither."""
    if request.withdraw:
        if request.category or request.fixes:
            raise UsageError("--withdraw takes no --category and no --fix.")
        return None, ()
    if len(request.cause) > LONGEST_CAUSE:
        raise UsageError(f"the cause is over {LONGEST_CAUSE} characters. Put the details in a fix.")
    if len(request.fixes) > MOST_FIXES or any(len(fix) > LONGEST_FIX for fix in request.fixes):
        raise UsageError(f"give at most {MOST_FIXES} fixes, each of at most {LONGEST_FIX:,} characters.")
    if not (cause := one_line(request.cause, LONGEST_CAUSE)):
        raise UsageError("the cause is empty. Say in a few words what went wrong.")
    return cause, tuple(filter(None, (one_line(fix, LONGEST_FIX) for fix in request.fixes)))
