"""What holds on SQLite and on PostgreSQL alike."""

import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import IntegrityError

from store.db import rows
from store.db.database import SCHEMA
from store.db.migrations.upgrade import alembic_config
from store.db.queries import history, stored_text
from store.db.retention import thin
from store.records.agents import Agent, Life, Usage, Work
from store.records.cases import Incident, Review
from store.records.entries import Cursor
from store.records.files import File
from store.records.history import Event
from store.records.outbox import Job, Notice
from tests.store.samples import contents, fill, sample
from tests.support.fleet import T0
from tests.support.waiting import wait_for

COUNTER = """if True:
    import sys
    from pathlib import Path
    from console.rules.reports import with_life
    from store.records.events import EventKind
    import store.db.migrations.upgrade
    from store.clock import Clock
    from store.db.opening import database_at
    from store.records.agents import Agent
    from store.records.history import Event
    from store.db.store import Store

    store = Store(database_at(sys.argv[1], Path.cwd(), Clock(), True), Clock())
    print(flush=True)
    sys.stdin.read()
    for turn in range(30):
        with store.write() as tx:
            agent = tx.fleet.agents.get("a") or Agent("a", "h", tx.now)
            tx.put(with_life(agent, tx.now))
            if tx.is_first_sight(str(turn)):
                tx.add(Event(tx.now, EventKind.STARTED, None, "test", str(turn)))
"""


def put(store, *records):
    with store.write() as tx:
        for record in records:
            tx.put(record)


def test_every_record_round_trips(location, open_store):
    written = fill(open_store(location))
    reader = open_store(location)
    assert contents(reader) == written
    assert stored_text(reader, "report") == "# 报告"


@pytest.mark.parametrize("kind", rows.TABLE_OF, ids=lambda kind: kind.__name__)
def test_a_table_has_the_fields_of_its_record(kind):
    columns = set(rows.TABLE_OF[kind].c.keys()) - {"key", "revision", "number"}
    assert columns == set(rows.select_records(kind).selected_columns.keys())


def test_the_migrations_build_the_models(location, open_store):
    assert ScriptDirectory.from_config(alembic_config()).get_current_head() == SCHEMA
    with open_store(location).database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "agent_console_schema"})
        assert compare_metadata(context, rows.FLEET.metadata) == []


def test_a_failed_transaction_leaves_nothing(location, open_store):
    store = open_store(location)
    before = fill(store)

    def fail():
        with store.write() as tx:
            for agent in list(tx.fleet.agents.values()):
                tx.put(replace(agent, gone=True))
            tx.put(sample(Review))
            tx.add(sample(Event))
            tx.is_first_sight("undone")
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail()
    assert contents(store) == contents(open_store(location)) == before
    with store.write() as tx:
        assert (tx.is_first_sight("undone"), tx.is_first_sight("seen")) == (True, False)


def test_processes_that_create_it_and_write_at_once_lose_and_double_nothing(location, open_store):
    command = [sys.executable, "-c", COUNTER, location]
    writers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    store = open_store(location)
    assert store.fleet.agents["a"].life.signs == 90
    assert sorted(int(event.summary) for event in history(store, Event, None)) == list(range(30))


@pytest.mark.parametrize("kind", [Incident, Review])
def test_an_agent_has_one_open_case_of_each_kind(location, open_store, kind):
    store, first = open_store(location), sample(kind, full=False)
    put(store, first)
    with pytest.raises(IntegrityError):
        put(store, replace(first, id="second"))
    assert contents(store)[kind] == {first}
    put(store, replace(first, id="second"), replace(first, closed_at=T0))
    assert len(contents(open_store(location))[kind]) == 2


def test_a_read_only_store_creates_and_changes_nothing(location, open_store, tmp_path):
    reader, own = open_store(location, writable=False), Agent("own", "h", T0)
    put(reader, own)
    assert (reader.fleet.agents, list(tmp_path.iterdir())) == ({"own": own}, [])
    with open_store(location, writable=False).database.reading() as connection:
        assert connection is None

    written = fill(open_store(location))
    assert contents(reader) == written
    fill(reader)
    assert len(contents(reader)[Event]) == 4
    assert contents(open_store(location)) == written


def test_a_replaced_database_is_read_afresh(location, open_store, tmp_path, request):
    reader, writer = open_store(location), open_store(location)
    fill(writer)
    reader.refresh()
    writer.database.close()
    if reader.database.is_shared:
        reader.database.close()
        request.getfixturevalue("postgres").execute(
            location, "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
        )
    else:
        for file in tmp_path.glob("fleet.db*"):
            file.unlink()
    successor = open_store(location)
    for name in "abc":  # past the reader's revision, which alone would not give the change away
        put(successor, Agent(name, "h", T0))
    assert contents(reader) == contents(successor)


def test_counts_may_pass_32_bits(location, open_store):
    agent = Agent("a", "h", T0, life=Life(signs=2**40), usage=Usage(tokens=2**50))
    file = File("h", "log", entry=Cursor("1", 2**40))
    put(open_store(location), agent, file)
    found = contents(open_store(location))
    assert (found[Agent], found[File]) == ({agent}, {file})


def test_a_stray_nul_does_not_stall_a_write(location, open_store):
    put(open_store(location), Agent("a", "h", T0, work=Work(doing="be\0fore")))
    assert open_store(location).fleet.agents["a"].work.doing.replace("\0", "") == "before"


def test_nul_from_files_and_agents_is_never_stored(location, open_store, fleet):
    fleet.crash_task(1, "builder-1", [T0] * 3, log="bad\0byte")
    fleet.mail("a", {"type": "tool_call", "tool": "Ba\0sh", "input": "x\0", "result": "y\0", "failed": True})
    assert len(fleet.run("--db", location, "status", "--json").json["agents"]) == 2
    stored = repr(contents(open_store(location)))
    assert ("badbyte" in stored, "\\x00" in stored) == (True, False)


def test_a_commit_wakes_a_watcher(location, open_store):
    reader, writer, seen = open_store(location), open_store(location), set()

    def look():
        reader.refresh()
        seen.update(reader.fleet.agents)

    stop = reader.database.watch(look)
    try:
        for name in "abc":  # the first may be seen merely because watching began
            put(writer, Agent(name, "h", T0))
            wait_for(lambda name=name: name in seen, timeout=10)
    finally:
        stop()
        wait_for(lambda: not {"listen", "commit-watch"} & {each.name for each in threading.enumerate()})


def test_a_query_inside_a_write_sees_what_is_saved(location, open_store):
    store = open_store(location)
    written = fill(store)
    with store.write() as tx:
        assert set(history(store, Event, None)) == written[Event]
        store.refresh()
        tx.put(Agent("a", "h", T0))
    assert "a" in open_store(location).fleet.agents


def test_a_reader_drops_rows_that_were_purged_before_it_looked(location, open_store):
    writer, reader = open_store(location), open_store(location)
    gone = [replace(sample(kind), created_at=T0) for kind in (Job, Notice)]
    kept = replace(sample(Job), created_at=T0)
    put(writer, *gone, kept)
    reader.refresh()
    put(writer, *(replace(record, gone=True) for record in gone))
    thin(writer, T0.replace(year=2030))
    reader.refresh()
    assert reader.fleet.jobs == {kept.key: kept}
    assert reader.fleet.notices == {}


def test_another_thread_never_sees_a_change_that_is_rolled_back(location, open_store):
    store, seen = open_store(location), []
    reader = threading.Thread(target=lambda: seen.append(store.fleet.agents.get("a")))
    with suppress(ZeroDivisionError), store.write() as tx:
        tx.put(Agent("a", "h", T0))
        reader.start()
        reader.join(0.1)
        raise ZeroDivisionError
    reader.join()
    assert seen == [None]
