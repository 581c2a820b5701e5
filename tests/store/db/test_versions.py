"""The store as it was: whatever is written later, a look back must show the same."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import func, select

from console.rules.reports import with_life
from store.clock import Clock
from store.db import retention, rows
from store.db.copying import copy_into
from store.db.fleet import KINDS
from store.db.opening import database_at
from store.db.past import BeforeHistoryError, PastStore
from store.db.queries import departed_agents, history, stored_text
from store.db.significance import worth_keeping
from store.db.versions import GRAIN, STAMPS, VERSIONS
from store.records.agents import Agent, Restraint, Restraints
from store.records.entries import Cursor
from store.records.events import EventKind
from store.records.files import File
from store.records.history import Event
from store.records.hosts import Host
from store.records.vocabulary import Reason
from tests.store.make_fixture import SCHEMAS
from tests.store.samples import HAPPENINGS, contents, sample
from tests.support.fleet import T0, at

HELD = Restraints(hold=Restraint(Reason.BRAKE, T0))


@pytest.fixture
def look_back(tmp_path):
    stores = []

    def look_back(location, moment):
        clock = Clock(moment)
        stores.append(PastStore(database_at(str(location), tmp_path, clock, False), clock))
        stores[-1].refresh()
        return stores[-1]

    yield look_back
    for store in stores:
        store.database.close()


def put(store, moment, *records, **texts):
    store.clock.fixed = moment
    with store.write() as tx:
        for record in records:
            (tx.put if type(record) in KINDS else tx.add)(record)
        tx.texts.update(texts)


def count(store, table):
    with store.database.reading() as connection:
        return connection.execute(select(func.count()).select_from(table)).scalar_one()


def doing(agent, words, moment):
    return with_life(replace(agent, work=replace(agent.work, doing=words)), moment)


def test_every_field_of_every_row_comes_back(location, open_store, look_back):
    store = open_store(location)
    made = {kind: [sample(kind), sample(kind, full=False)] for kind in KINDS}
    made[Host] = [replace(host, last_pass_at=None) for host in made[Host]]
    records = [record for pair in made.values() for record in pair]
    put(store, at(0), *records)
    for minutes in (1, 2):  # the second is compressed against the first
        other = [
            replace(record, **{name: f"later {minutes}"})
            for record in records
            for name in [next(n for n in ("problem", "outcome", "error", "role") if hasattr(record, n))]
        ]
        put(store, at(minutes), *other)
        if minutes == 1:
            between = other
    for moment, expected in ((at(0.5), records), (at(1.5), between)):
        found = contents(look_back(location, moment))
        assert set().union(*(found[kind] for kind in KINDS)) == set(map(worth_keeping, expected))
    assert contents(look_back(location, at(2)))[Agent] == contents(store)[Agent]


def test_any_query_is_blind_to_what_came_later(location, open_store, look_back):
    store = open_store(location)
    early = [replace(sample(kind), at=at(0)) for kind in HAPPENINGS]
    put(store, at(0), Agent("old", "h", T0), *early)
    put(store, at(2), Agent("new", "h", T0), *(replace(sample(kind), at=at(2)) for kind in HAPPENINGS))
    past = look_back(location, at(1))
    assert [found for kind in HAPPENINGS for found in history(past, kind, 1)] == early
    events, agents = rows.TABLE_OF[Event], rows.TABLE_OF[Agent]
    with past.database.reading() as connection:
        nested = select(func.count()).select_from(select(events).union_all(select(events)).subquery())
        assert connection.execute(nested).scalar_one() == 2
        assert connection.execute(select(agents.c.id)).scalars().all() == ["old"]


def test_nothing_can_be_written_to_the_past(location, open_store, look_back):
    put(open_store(location), at(0), Agent("a", "h", T0))
    past = look_back(location, at(1))
    with past.write() as tx:
        tx.put(Agent("b", "h", T0))
        tx.add(Event(at(0), EventKind.STARTED, "b", "me", "started"))
    assert list(past.fleet.agents) == ["a"]
    assert history(past, Event, None) == []


def test_an_agent_that_left_and_came_back(location, open_store, look_back):
    store, agent = open_store(location), Agent("a", "h", T0)
    for minutes, record in enumerate([Host("h"), agent, replace(agent, gone=True), replace(agent, role="x")]):
        put(store, at(minutes), record)
    looks = [look_back(location, at(minutes + 0.5)) for minutes in range(4)]
    assert [[each.role for each in past.fleet.agents.values()] for past in looks] == [[], [None], [], ["x"]]
    assert [len(departed_agents(past)) for past in looks] == [0, 0, 1, 0]


def test_texts_have_versions_but_the_tails_of_logs_have_none(location, open_store, look_back):
    store, log = open_store(location), File("h", "a.log", entry=Cursor("1", 5))
    put(store, at(0), log, task="第一", same="kept", **{log.key: "early"})
    put(store, at(2), task="second", same="kept", new="new", **{log.key: "late"})
    past = look_back(location, at(1))
    assert [stored_text(past, key) for key in ("task", "same", "new", log.key)] == [
        "第一",
        "kept",
        None,
        None,
    ]
    assert stored_text(look_back(location, at(2)), log.key) == "late"


def test_heartbeats_make_no_versions_and_a_silence_is_seen(location, open_store, look_back):
    store = open_store(location)
    for seconds in (*range(0, 40, 2), 100, 102):
        moment = at(seconds / 60)
        mailbox = File("h", ".agent-console/mailboxes/a/inbox.jsonl", entry=Cursor("1", seconds))
        put(store, moment, Host("h", monitor_pid=1, last_pass_at=moment), mailbox)
        assert count(store, VERSIONS) == (seconds >= 100)
    beats = [look_back(location, at(s / 60)).fleet.hosts["h"].last_pass_at for s in (21, 90, 101)]
    assert beats == [at(21 / 60), at(38 / 60), at(101 / 60)]


def test_a_busy_agent_keeps_few_versions_and_every_turn(tmp_path, open_store, look_back):
    location, dice = tmp_path / "fleet.db", random.Random(4)
    store, agent, lived = open_store(location), Agent("a", "h", T0), []
    for step in range(900):
        moment = at(step / 6)
        agent = doing(agent, str(step), moment)
        if is_turn := dice.random() < 0.01:
            agent = replace(agent, restraints=Restraints() if agent.restraints.hold else HELD)
        put(store, moment, agent)
        lived.append((moment, agent, is_turn))
    turns = sum(is_turn for *_, is_turn in lived)
    assert 3 < turns < count(store, VERSIONS) <= 20 + (at(150) - T0) / GRAIN + 2 * turns
    for step, (moment, agent, is_turn) in enumerate(lived):
        is_exact = is_turn or step < 20 or step == 899 or lived[step + 1][2]
        if is_exact or step % 23 == 0:
            shown = look_back(location, moment + timedelta(seconds=1)).fleet.agents["a"]
            assert shown.restraints == agent.restraints
            assert timedelta(0) <= moment - lived[int(shown.work.doing)][0] <= GRAIN + timedelta(seconds=10)
            assert moment <= shown.life.quiet_since  # or it could pass for stuck
            assert shown == agent or not is_exact


def test_a_clock_that_is_set_back_loses_no_write(location, open_store, look_back):
    store = open_store(location)
    for number, minutes in enumerate((0, 10, 5, 10, 20)):
        put(store, at(minutes), Agent("a", "h", T0, role=str(number)))
    assert [look_back(location, at(m)).fleet.agents["a"].role for m in (7, 15, 25)] == ["0", "3", "4"]


def test_old_versions_go_and_the_rest_stay_readable(location, open_store, look_back, monkeypatch):
    monkeypatch.setattr(retention, "_VERSIONS_A_BATCH", 5)
    store = open_store(location)
    put(store, at(0), Agent("still", "h", T0))
    for hours in range(40):
        put(store, at(60 * hours), Agent("a", "h", T0, role=str(hours)))
    batches = 1
    while retention.forget_versions(store, at(60 * 28.5)):
        batches += 1
    put(store, at(60 * 41), Agent("still", "h", T0, role="moved"))
    assert batches > 2
    assert count(store, VERSIONS) < 20
    for hours in range(28, 40):
        agents = look_back(location, at(60 * hours + 30)).fleet.agents
        assert (agents["a"].role, agents["still"].role) == (str(hours), None)
    with pytest.raises(BeforeHistoryError, match="history begins later, at 2026-03-0"):
        look_back(location, at(60 * 28))


def test_history_begins_with_the_upgrade_and_anew_after_an_old_writer(tmp_path, open_store, look_back):
    path = tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript((SCHEMAS / "0001.sql").read_text(encoding="utf-8"))
    with pytest.raises(BeforeHistoryError, match="none has been kept"):
        look_back(path, at(20))
    store = open_store(path)
    before = dict(store.fleet.agents)
    put(store, at(20), Host("other"))
    put(store, at(30), replace(before["worker-1"], role="new"))
    assert count(store, STAMPS) == 2
    assert look_back(path, at(25)).fleet.agents == before
    with pytest.raises(BeforeHistoryError):
        look_back(path, at(19))

    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE fleet SET revision = revision + 1")  # as the first release writes
    with pytest.raises(BeforeHistoryError, match="older one"):
        look_back(path, at(25))
    put(store, at(40), Host("third"))
    with pytest.raises(BeforeHistoryError):
        look_back(path, at(39))
    assert look_back(path, at(40)).fleet.agents["worker-1"].role == "new"


def test_history_survives_a_copy_and_a_backup(location, open_store, look_back, tmp_path):
    source, target = open_store(tmp_path / "source.db"), open_store(location)
    put(target, at(0), Host("a console was open here"))
    for minutes in range(3):
        put(source, at(minutes), Agent("a", "h", T0, role=str(minutes)))
    with source.database.reading() as reading, target.database.writing() as writing:
        copy_into(reading, writing)
        target.database.commit(writing)
    put(target, at(3), Agent("a", "h", T0, role="3"))
    target.database.back_up(tmp_path / "backup.db")
    for place in (location, tmp_path / "backup.db"):
        assert [look_back(place, at(m + 0.5)).fleet.agents["a"].role for m in range(4)] == list("0123")
