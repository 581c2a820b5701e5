"""An operator's or a model's word in place of what the log alone gave. It decides nothing."""

from dataclasses import replace
from datetime import datetime

from console.diagnosis.fingerprint import fingerprint
from store.records.agents import Agent
from store.records.cases import Incident
from store.records.diagnosis import Diagnosis, Override, Source
from store.records.history import Correction
from store.records.vocabulary import Category, Reason


def failure_of(incident: Incident) -> str:
    """What its correction is stored under. Without a line of a log to know it by, it is like no other."""
    is_crash = incident.reason is not Reason.VERDICT
    return (is_crash and fingerprint(incident.diagnosis)) or incident.id


def corrected(diagnosis: Diagnosis, correction: Correction | None) -> Diagnosis:
    """A withdrawal, like no correction, leaves what the log alone gave."""
    found = diagnosis.as_found
    if correction is None or correction.cause is None:
        return found
    return replace(
        found,
        category=correction.category,
        cause=correction.cause,
        fixes=correction.fixes,
        source=Source.OPERATOR,
        override=Override(correction.actor, correction.at, found),
    )


def is_open_to_a_model(diagnosis: Diagnosis) -> bool:
    return diagnosis.category is Category.UNKNOWN and diagnosis.override is None


def answered_by_model(found: Diagnosis, answer: Diagnosis, at: datetime) -> Diagnosis:
    return replace(
        found,
        category=answer.category,
        cause=answer.cause,
        evidence=answer.evidence,
        fixes=answer.fixes or found.fixes,
        source=Source.MODEL,
        override=Override(None, at, found),
    )


def rediagnosed(agent: Agent, diagnosis: Diagnosis) -> Agent:
    return replace(agent, crashes=replace(agent.crashes, diagnosis=diagnosis))
