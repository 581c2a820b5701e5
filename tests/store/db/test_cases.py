"""Settled incidents and reviews stay out of memory until they are asked for."""

from contextlib import suppress
from dataclasses import replace

import pytest

from store.records.cases import Incident, Review
from tests.store.samples import sample
from tests.support.fleet import at


@pytest.fixture(params=[Incident, Review], ids=["incident", "review"])
def kind(request):
    return request.param


def put(store, *cases):
    with store.write() as tx:
        for case in cases:
            tx.put(case)


def test_a_settled_case_is_read_when_it_is_asked_for(location, open_store, kind):
    old, recent = (replace(sample(kind), closed_at=at(minute)) for minute in (0, 60))
    current = sample(kind, full=False)
    put(open_store(location), old, recent, current)
    cases = open_store(location).fleet.cases[kind]
    assert cases.total == 3
    assert list(cases.values()) == [current]
    assert not cases.settled
    assert cases.with_settled(at(30)) == [recent, current]
    assert not cases.holds(old.id)
    assert cases[old.id] == old
    assert "absent" not in cases
    assert set(cases.with_settled()) == {old, recent, current}


@pytest.mark.parametrize("writable", [True, False])
def test_the_total_follows_changes_rollbacks_and_other_writers(location, open_store, kind, writable):
    other, old = open_store(location), sample(kind)
    put(other, old)
    store = open_store(location, writable)
    cases = store.fleet.cases[kind]
    with suppress(ZeroDivisionError), store.write() as tx:
        tx.put(replace(old, outcome="undone"))
        tx.put(sample(kind))
        assert cases.total == 2
        raise ZeroDivisionError
    assert cases.total == 1
    assert cases.with_settled() == [old]
    put(other, changed := replace(old, outcome="changed"), added := sample(kind))
    store.refresh()
    assert cases.total == 2
    assert set(cases.with_settled()) == {changed, added}


def test_commands_list_and_show_settled_cases(fleet, open_store):
    fleet.status()
    store = open_store(fleet.root / ".agent-console/console.db")
    put(store, replace(sample(Incident), id="INC-1"), replace(sample(Review), id="REV-1"))
    assert len(fleet.list("incidents")) == 1
    assert len(fleet.list("incidents", "inc-1")) == 1
    assert len(fleet.list("reviews")) == 1
    assert "REV-1" in fleet.ok("review", "show", "rev-1").out
    fleet.checkin("stuck", 0, coherence=0.35, risk=0.65)
    assert fleet.once(6)[0]["session_id"] == "REV-2"
