"""A database of every schema there has been must open whole."""

import sqlite3
from contextlib import closing

import pytest
from alembic.script import ScriptDirectory

from store.db.migrations.upgrade import alembic_config
from store.db.rows import TABLE_OF
from tests.store.make_fixture import SCHEMAS
from tests.store.samples import contents
from tests.support.fleet import at

VERSIONS = [script.revision for script in ScriptDirectory.from_config(alembic_config()).walk_revisions()]


def counts(database):
    tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {name: database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}


@pytest.mark.parametrize("version", VERSIONS)
def test_an_old_database_opens_whole(version, location, open_store, fleet, tmp_path):
    path = tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript((SCHEMAS / f"{version}.sql").read_text(encoding="utf-8"))
        before = counts(database)
        assert all(before.values())
        records = contents(open_store(path))
        assert counts(database).items() >= before.items()
    assert all(found for kind, found in records.items() if TABLE_OF[kind].name in before)

    fleet.ok("--db", path, "copy-to", location)
    assert contents(open_store(location)) == records
    fleet.env = {"AGENT_CONSOLE_DB": location, "AGENT_CONSOLE_HOST": "elsewhere"}
    states = fleet.states(now=at(9))
    assert [states[name] for name in ("builder-1", "blocked", "worker-1")] == [
        "suspended",
        "suspended",
        "working",
    ]
    verdicts = {review["agent_id"]: review["verdict"] for review in fleet.list("reviews", now=at(9))}
    assert verdicts == {"cured": "resume", "blocked": "block", "stuck": None}
    assert fleet.agent("builder-1", now=at(9))["diagnosis"]["cause"] == "OPENAI_API_KEY is not set"
