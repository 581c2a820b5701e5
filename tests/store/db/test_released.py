"""Rows that a monitor of schema 0001 writes, before or after the migration."""

import json
import sqlite3
from contextlib import closing

from store.records.agents import Agent, RunnerSpec, Setup
from store.records.vocabulary import Kind, SetbackKind
from tests.support.fleet import T0

DOCKER = RunnerSpec("docker", (("container", "box"),))


def test_a_container_and_a_setback_read_both_ways(tmp_path, open_store):
    path = tmp_path / "console.db"
    with open_store(path).write() as tx:
        tx.put(Agent("a", "h", T0, Kind.SUPERVISED, setup=Setup("digest", DOCKER)))
    with closing(sqlite3.connect(path)) as database, database:
        (stored,) = database.execute("SELECT setup FROM agents").fetchone()
        assert json.loads(stored)["container"] == "box"
        old = ('{"launch":"digest","container":"box"}', "died again after its resume (exit 1)")
        database.execute("UPDATE agents SET kind = NULL, setup = ?, setback = ?", old)
    store = open_store(path)
    store.refresh()
    agent = store.fleet.agents["a"]
    assert agent.kind is Kind.SUPERVISED
    assert agent.setup.runner == DOCKER
    assert agent.recovery.setback.kind is SetbackKind.DIED_AGAIN
    assert agent.recovery.setback.text == old[1]
