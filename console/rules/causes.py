"""When two troubles have the same cause."""

from store.records.cases import Incident
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category


def known_cause(diagnosis: Diagnosis | None) -> str | None:
    """What like failures share. Two unknown causes are not the same cause, so they have none."""
    return diagnosis.cause if diagnosis and diagnosis.category is not Category.UNKNOWN else None


def shared_cause(incident: Incident) -> str | None:
    """What incidents that are told in one notice share. One that no crash led to stands alone."""
    return known_cause(incident.diagnosis) if incident.crash_count else None
