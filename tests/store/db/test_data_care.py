import shutil
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from console.rules.reports import with_life
from store.db import database, retention, rows, sqlite
from store.db.migrations import upgrade
from store.db.queries import history, stored_text
from store.errors import UserError
from store.records.agents import Agent
from store.records.history import Event, Sample
from store.records.hosts import Host
from store.records.outbox import Job, Notice
from tests.store.make_fixture import SCHEMAS
from tests.store.samples import contents, fill, sample
from tests.support.fleet import T0, at
from tests.support.waiting import wait_for

NEXT = "9000"


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_a_backup_restores_whole_into_either_database(location, open_store, fleet, tmp_path, postgres_url):
    written = fill(open_store(location))
    backup = tmp_path / "a backup?.db"
    fleet.ok("--read-only", "--db", location, "backup", backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "never overwrites" in fleet.run("--db", location, "backup", backup).err
    saved = backup.read_bytes()
    fleet.checkin("later", coherence=0.9, risk=0.1)
    server = postgres_url if location != postgres_url else None
    for target in filter(None, (server, tmp_path / "restored.db")):
        fleet.ok("--db", backup, "copy-to", target)
        restored = open_store(target)
        assert (contents(restored), stored_text(restored, "report")) == (written, "# 报告")
        assert "already holds a fleet" in fleet.run("--db", backup, "copy-to", target).err
        fill(restored)  # new rows get numbers of their own
        assert len(contents(restored)[Event]) == 4
    assert backup.read_bytes() == saved


def test_a_backup_under_writes_is_one_moment(location, open_store, fleet, tmp_path):
    store, done = open_store(location), threading.Event()

    def write():
        while not done.wait(0.001):
            with store.write() as tx:
                agent = tx.fleet.agents.get("a") or Agent("a", "h", T0)
                tx.put(with_life(agent, T0))
                tx.add(Sample("a", T0, 0.5, 0.5))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        wait_for(lambda: store.revision > 5)
        fleet.ok("--db", location, "backup", tmp_path / "backup.db")
    finally:
        done.set()
        writer.join()
    copy = open_store(tmp_path / "backup.db", writable=False)
    assert len(history(copy, Sample, None)) == copy.fleet.agents["a"].life.signs > 5


@pytest.fixture
def add_migration(monkeypatch, tmp_path):
    def add_migration(body):
        folder = shutil.copytree(Path(upgrade.__file__).parent, tmp_path / "migrations")
        (folder / "versions/next.py").write_text(
            f"from alembic import op\nrevision, down_revision = {NEXT!r}, {database.SCHEMA!r}\n"
            f"def upgrade():\n    op.execute('DELETE FROM events')\n    {body}\n"
        )
        monkeypatch.setattr(upgrade, "__file__", str(folder / "upgrade.py"))
        monkeypatch.setattr(database, "SCHEMA", NEXT)

    return add_migration


def test_a_migration_is_preceded_by_a_backup(location, open_store, add_migration, monkeypatch, tmp_path):
    written = fill(open_store(location))
    add_migration("pass")
    assert contents(open_store(location, writable=False)) == written
    assert contents(open_store(location)) == written | {Event: set()}
    monkeypatch.undo()
    (backup,) = tmp_path.rglob(f"*.schema-{database.SCHEMA}.backup")
    assert contents(open_store(backup, writable=False)) == written
    with pytest.raises(UserError, match="newer agent-console"):
        open_store(location)


def columns_in(path, table):
    with closing(sqlite3.connect(path)) as database:
        return {name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")}


def test_a_reader_opens_the_released_schema_and_follows_its_migration(location, open_store, fleet, tmp_path):
    source = tmp_path / "released.db"
    with closing(sqlite3.connect(source)) as released:
        released.executescript((SCHEMAS / "0001.sql").read_text(encoding="utf-8"))
    before = source.read_bytes()
    assert fleet.run("--read-only", "--db", source, "status", "--json").json["agents"]
    fleet.ok("--db", source, "copy-to", location)
    assert source.read_bytes() == before

    writer = open_store(location)
    written = contents(writer)
    with writer.database.writing() as connection:
        for table in rows.FLEET.metadata.sorted_tables:
            if not (released := columns_in(source, table.name)):
                table.drop(connection)
                continue
            for column in set(table.c.keys()) - released:
                connection.exec_driver_sql(f"ALTER TABLE {table.name} DROP COLUMN {column}")
        connection.exec_driver_sql("UPDATE agent_console_schema SET version_num = '0001'")
        connection.commit()
    reader = open_store(location, writable=False)
    assert contents(reader) == written
    assert not list(tmp_path.rglob("*.backup"))
    with open_store(location).write() as tx:
        tx.put(host := replace(sample(Host), monitor_schema="0002"))
    assert host in contents(reader)[Host]


def test_a_failed_migration_changes_nothing(location, open_store, add_migration, monkeypatch):
    written = fill(open_store(location))
    add_migration("op.drop_table('notes'); op.drop_table('absent')")
    with pytest.raises(UserError, match="absent"):
        open_store(location)
    monkeypatch.undo()
    assert contents(open_store(location)) == written


def newer(path, monkeypatch):
    sql(path, f"UPDATE agent_console_schema SET version_num = '{NEXT}'")


def garbage(path, monkeypatch):
    path.write_bytes(b"not a database\n" * 500)


def truncated(path, monkeypatch):
    path.write_bytes(path.read_bytes()[:20_000])


def bad_page(path, monkeypatch):
    ((page,),), ((size,),) = (
        sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'agents'"),
        sql(path, "PRAGMA page_size"),
    )
    with open(path, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


def foreign(path, monkeypatch):
    path.unlink()
    sql(path, "CREATE TABLE recipes (name TEXT)")


def on_nfs(path, monkeypatch):
    monkeypatch.setattr(sqlite, "_mounts", lambda: f"/dev/a / ext4 rw\nfiles:/x {path.parent} nfs4 rw\n")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "newer agent-console"),
        (garbage, "corrupt"),
        (truncated, "corrupt"),
        (bad_page, "corrupt"),
        (foreign, "another program's"),
        (on_nfs, "network file system"),
    ],
)
def test_an_unfit_database_is_explained_and_untouched(fleet, monkeypatch, spoil, message):
    fleet.checkin("a", coherence=0.9, risk=0.1)
    fleet.ok("status")
    path = fleet.root / ".agent-console/console.db"
    spoil(path, monkeypatch)
    before = path.read_bytes()
    fleet.checkin("b", coherence=0.9, risk=0.1)
    for command in (["status"], ["monitor", "--once"], ["resume", "a"]):
        ran = fleet.run(*command)
        assert (ran.code, message in ran.err, "left untouched" in ran.err) == (1, True, True), ran
    assert path.read_bytes() == before


def test_the_innermost_mount_decides():
    mounts = "a / nfs rw\nb /srv/local ext4 rw\nc /srv/local/my\\040share cifs rw\n"
    paths = ("/srv/local/db", "/srv/localish/db", "/srv/local/my share/db")
    assert [sqlite.network_file_system(Path(path), mounts) for path in paths] == [None, "nfs", "cifs"]


def test_retention_thins_old_checkins_and_keeps_the_rest(location, open_store, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH", 14)
    store = open_store(location)
    with store.write() as tx:
        for minute in range(0, 240, 10):
            for name in "ab":
                tx.add(Sample(name, at(minute), 0.9, 0.1))
        for kind in (Job, Notice):
            tx.put(replace(sample(kind), created_at=T0, gone=True))
    written = fill(store)
    for _ in range(2):  # an hour that straddles two batches is finished by the next round
        position = 0
        while position is not None:
            position = retention.thin(store, at(180), position)
    kept = contents(open_store(location))
    assert kept | {Sample: written[Sample]} == written
    for name in "ab":
        times = sorted(each.at for each in kept[Sample] if each.agent_id == name)
        assert times == [at(minute) for minute in (50, 110, 170, *range(180, 240, 10))]
    with store.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM jobs").scalar() == 2
