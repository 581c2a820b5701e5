"""What an operator or a model adds to an incident: a better diagnosis, or the answer to a question."""

from dataclasses import replace

from console.diagnosis.fingerprint import fingerprint
from console.rules import overrides as rules
from console.transitions.journal import MONITOR, order, record
from store.db.transaction import Transaction
from store.records.cases import Exchange, Incident
from store.records.diagnosis import Diagnosis, Source
from store.records.events import EventKind
from store.records.history import Correction
from store.records.outbox import JobKind
from store.records.vocabulary import Language
from store.workspace import compose

_MOST_EXCHANGES = 20


def put_correction(tx: Transaction, correction: Correction) -> list[Incident]:
    """Store it, and show it wherever that failure shows now. Returns the incidents that changed.

    A closed incident is history, unless it is the one named or shows an earlier correction.
    """
    tx.add(correction)
    for agent in list(tx.fleet.agents.values()):
        if (old := agent.crashes.diagnosis) and fingerprint(old) == correction.fingerprint:
            tx.put(rules.rediagnosed(agent, _after(old, correction)))
    changed = []
    for incident in tx.fleet.incidents.with_settled():
        old = incident.diagnosis
        is_current = (
            incident.is_open or incident.id == correction.incident_id or old.source is Source.OPERATOR
        )
        is_reached = is_current and rules.failure_of(incident) == correction.fingerprint
        if is_reached and (new := _after(old, correction)) != old:
            _rediagnose(tx, incident, new, correction.actor)
            changed.append(incident)
    return changed


def take_models_answer(tx: Transaction, incident_id: str, answer: Diagnosis) -> None:
    """An operator may have corrected the incident while the model was thinking, and then has the word."""
    incident = tx.fleet.incidents[incident_id]
    if rules.is_open_to_a_model(incident.diagnosis):
        _rediagnose(tx, incident, rules.answered_by_model(incident.diagnosis, answer, tx.now), MONITOR)
        summary = f"{incident.id}: a model says: {answer.cause}"
        record(tx, EventKind.ANALYSED, incident.agent_id, MONITOR, summary)


def keep_exchange(tx: Transaction, incident_id: str, exchange: Exchange) -> None:
    incident = tx.fleet.incidents[incident_id]
    tx.put(replace(incident, exchanges=(*(incident.exchanges or ()), exchange)[-_MOST_EXCHANGES:]))
    _add_to_report(tx, incident, exchange.actor, compose.exchange_text(exchange, _language(tx, incident)))


def _after(diagnosis: Diagnosis, correction: Correction) -> Diagnosis:
    """A withdrawal takes back no answer of a model."""
    is_untouched = correction.cause is None and diagnosis.source is not Source.OPERATOR
    return diagnosis if is_untouched else rules.corrected(diagnosis, correction)


def _rediagnose(tx: Transaction, incident: Incident, diagnosis: Diagnosis, actor: str) -> None:
    tx.put(replace(incident, diagnosis=diagnosis))
    agent = tx.fleet.agents.get(incident.agent_id)
    shown = agent.crashes.diagnosis if agent and agent.cases.incident_id == incident.id else None
    if agent and shown and shown.cause == incident.diagnosis.cause:  # after a resume, it may die of another
        tx.put(rules.rediagnosed(agent, replace(diagnosis, changes=shown.changes)))
    _add_to_report(tx, incident, actor, compose.update_text(diagnosis, tx.now, _language(tx, incident)))


def _add_to_report(tx: Transaction, incident: Incident, actor: str, section: str) -> None:
    """A report that has not been ordered yet will be written from the incident as it is then."""
    if incident.filed or incident.report:
        order(tx, JobKind.ADD_TO_REPORT, incident.host, incident.id, actor, text=section)


def _language(tx: Transaction, incident: Incident) -> Language:
    host = tx.fleet.hosts.get(incident.host)
    return host.language if host else Language.EN
