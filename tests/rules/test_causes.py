from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from console.rules.causes import cause_key, in_outage
from store.records.cases import Incident
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category, IncidentStatus, Reason

WINDOW = timedelta(minutes=30)


def unknown(line):
    return Diagnosis(Category.UNKNOWN, "no known cause in the log", line)


def known(cause, line=None, category=Category.ENVIRONMENT):
    return Diagnosis(category, cause, line)


def incident(number, minute=0, agent=None, **fields):
    at = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)
    found = Incident(
        f"INC-{number}", agent or f"a{number}", "h", Reason.CRASH_LOOP, at, known("disk full"), 3
    )
    return replace(found, **fields)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (unknown("12:00:01 shard 7 lost lease 9f3ab2c1"), unknown("12:04:59 shard 12 lost lease 00c1d2e3")),
        (unknown("cannot map /srv/run-1/index.db"), unknown("cannot map /srv/run-22/index.db")),
        (known("port 8001 is in use"), known("port 8002 is in use")),
        (known("KEY is not set", "KeyError: 'KEY'"), known("KEY is not set", "Missing variable KEY")),
    ],
)
def test_ids_and_numbers_do_not_part_a_cause(one, other):
    assert cause_key(one) is not None
    assert cause_key(one) == cause_key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (unknown("the widget broke"), unknown("the gadget broke")),
        (unknown("gateway said HTTP 401"), unknown("gateway said HTTP 503")),
        (unknown("cannot map /srv/index.db"), unknown("cannot map /srv/words.db")),
        (known("OPENAI_API_KEY is not set"), known("GITHUB_TOKEN is not set")),
        (known("it panicked", "nil map", Category.CODE), known("it panicked", "bad index", Category.CODE)),
    ],
)
def test_what_names_another_thing_is_another_cause(one, other):
    assert cause_key(one) != cause_key(other)


@pytest.mark.parametrize(
    "fields", [{"diagnosis": unknown(None)}, {"crash_count": 0}, {"status": IncidentStatus.CLOSED}]
)
def test_no_line_no_crash_or_a_closed_incident_makes_no_outage(fields):
    assert in_outage(incident(2, **fields), [incident(1, outage="OUT-1", **fields)], WINDOW).outage == "OUT-2"


@pytest.mark.parametrize(
    ("newcomer", "status"),
    [(incident(2, 10), "acknowledged"), (incident(2, 40), "open"), (incident(2, 10, agent="a1"), "open")],
)
def test_an_acknowledgement_covers_only_an_outage_that_is_still_spreading(newcomer, status):
    first = incident(1, outage="OUT-1", status=IncidentStatus.ACKNOWLEDGED, acknowledged_by="ops")
    joined = in_outage(newcomer, [first], WINDOW)
    assert joined.outage == "OUT-1"
    assert joined.status == status
