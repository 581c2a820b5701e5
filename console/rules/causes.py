"""When two troubles have the same cause, and so are one outage."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

from console.diagnosis.fingerprint import fingerprint, normalised
from store.records.cases import OUTAGE_PREFIX, Incident
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category, IncidentStatus

_LAST_PART_OF_PATH = re.compile(r"/([\w.-]{1,100})(?![\w./-])")


@lru_cache(maxsize=4096)
def cause_key(diagnosis: Diagnosis | None) -> str | None:
    """What like failures share, whatever their ids and numbers. It is not for reading.

    An unknown cause, and a name as wide as "it panicked", are told apart by their line.
    """
    if diagnosis is None:
        return None
    diagnosis = diagnosis.as_found
    is_vague = diagnosis.category in (Category.UNKNOWN, Category.CODE)
    if is_vague and (line := fingerprint(diagnosis)):
        return f"{line} {_file_names(diagnosis.evidence or '')}"
    if diagnosis.category is Category.UNKNOWN:
        return None
    return f"{diagnosis.category} {normalised(diagnosis.cause)} {_file_names(diagnosis.cause)}"


def _file_names(text: str) -> list[str]:
    """A fingerprint leaves paths out, but two files that are missing are two causes."""
    return [normalised(name) for name in _LAST_PART_OF_PATH.findall(text)]


def shared_cause(incident: Incident) -> str | None:
    """An incident that no crash led to shares its cause with none."""
    return cause_key(incident.diagnosis) if incident.crash_count else None


def in_outage(incident: Incident, others: Iterable[Incident], spreads_for: timedelta) -> Incident:
    """A new incident, in the outage of an open one of its cause, or else in its own.

    It is acknowledged with an outage that is still spreading. An old acknowledgement silences nothing new.
    """
    cause = shared_cause(incident)
    alike = [
        each
        for each in others
        if cause and each.is_open and each.outage and each.id != incident.id and shared_cause(each) == cause
    ]
    if not alike:
        return replace(incident, outage=OUTAGE_PREFIX + incident.id.partition("-")[2])
    latest = max(alike, key=lambda each: each.opened_at)
    incident = replace(incident, outage=latest.outage)
    is_relapse = any(each.agent_id == incident.agent_id for each in alike)
    if latest.acknowledged_by and not is_relapse and incident.opened_at - latest.opened_at <= spreads_for:
        return replace(incident, status=IncidentStatus.ACKNOWLEDGED, acknowledged_by=latest.acknowledged_by)
    return incident


def open_in(outage: str | None, incidents: Iterable[Incident]) -> list[Incident]:
    """The outage's open incidents, oldest first."""
    found = [each for each in incidents if outage and each.outage == outage and each.is_open]
    return sorted(found, key=lambda each: (each.opened_at, each.id))


def outage_key(incident: Incident) -> str | None:
    """What the notices of one outage share. An incident from before outages were stored goes by its cause."""
    return incident.outage or (incident.diagnosis.as_found.cause if shared_cause(incident) else None)
