import threading

import pytest

from store.errors import DatabaseAwayError
from tests.store.samples import contents, fill
from tests.support.waiting import wait_for


def test_one_leads_at_a_time(postgres, postgres_url, open_store):
    first, second = (open_store(postgres_url).database for _ in range(2))
    assert [each.try_to_lead() for each in (first, second, first, second)] == [True, False, True, False]
    first.stop_leading()
    wait_for(second.try_to_lead)
    postgres.restart()
    wait_for(first.try_to_lead)
    assert [second.try_to_lead() for _ in range(2)] == [False, False]


def test_listening_goes_on_after_a_restart(postgres, postgres_url, open_store):
    rung = threading.Event()
    stop = open_store(postgres_url).database.watch(rung.set)
    try:
        postgres.restart()
        listeners = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND state = 'idle'"
        wait_for(lambda: postgres.execute(postgres_url, listeners))
        rung.clear()
        fill(open_store(postgres_url))
        assert rung.wait(10)
    finally:
        stop()


def test_a_role_that_may_only_select_gets_a_read_only_console(postgres, postgres_url, fleet):
    fleet.checkin("a", coherence=0.9, risk=0.1)
    fleet.ok("--db", postgres_url, "status")
    postgres.execute(postgres_url, "CREATE ROLE viewer LOGIN; GRANT USAGE ON SCHEMA public TO viewer")
    postgres.execute(postgres_url, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO viewer")
    viewer = postgres_url.replace("console@", "viewer@")
    fleet.checkin("b", coherence=0.9, risk=0.1)
    assert [agent["id"] for agent in fleet.list("--db", viewer, "status")["agents"]] == ["a", "b"]
    assert "read-only" in fleet.run("--db", viewer, "resume", "a").err


def test_a_server_that_turns_read_only_is_an_outage(postgres, postgres_url, open_store):
    store = open_store(postgres_url)
    before = fill(store)
    name = postgres.execute(postgres_url, "SELECT current_database()")[0][0]
    postgres.execute(postgres_url, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    store.database.close()
    for _ in range(2):
        with pytest.raises(DatabaseAwayError, match="read-only"):
            fill(store)
    assert contents(store) == before


def test_errors_name_the_database_and_never_the_password(postgres, fleet):
    ran = fleet.run("--db", postgres.url("absent", "console:s3cr3t-word"), "status")
    assert (ran.code, '"absent" does not exist' in ran.err, "s3cr3t" in ran.err) == (1, True, False)


def test_another_programs_tables_are_left_alone(postgres, postgres_url, fleet):
    postgres.execute(postgres_url, "CREATE TABLE events (x int)")
    assert "another program's tables" in fleet.run("--db", postgres_url, "status").err
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    assert postgres.execute(postgres_url, tables) == [("events",)]
