"""Through a real PgBouncer."""

import os
import shutil
import subprocess
from contextlib import closing

import pytest

from store.clock import Clock
from store.db.opening import database_at
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401
from tests.support.waiting import wait_for

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="pgbouncer is not installed")


@pytest.fixture
def pooled(postgres, postgres_url, request):  # noqa: F811
    """The URL of the database behind a pooler with these settings, which listens only on a socket."""
    folder = postgres.folder
    (folder / "users.txt").write_text('"console" ""\n')
    (folder / "pool.ini").write_text(
        f"[databases]\n* = host={folder}\n[pgbouncer]\nlisten_port = 6432\nunix_socket_dir = {folder}\n"
        f"auth_type = trust\nauth_file = users.txt\n{request.param}\n"
    )
    for name in ("users.txt", "pool.ini"):
        (folder / name).chmod(0o644)
    with subprocess.Popen([PGBOUNCER, "-q", "pool.ini"], **postgres.as_owner) as pooler:
        try:
            wait_for((folder / ".s.PGSQL.6432").exists)
            yield postgres_url.replace("port=5432", "port=6432")
        finally:
            pooler.kill()
            (folder / ".s.PGSQL.6432").unlink(missing_ok=True)


def leaders(url, root):
    with closing(database_at(url, root, Clock(None), True)) as one:
        other = database_at(url, root, Clock(None), True)
        try:
            return [one.try_to_lead(), other.try_to_lead()]
        finally:
            one.stop_leading()
            other.stop_leading()


@pytest.mark.parametrize(
    "pooled", ["pool_mode = transaction", "pool_mode = transaction\nserver_round_robin = 1"], indirect=True
)
def test_transaction_pooling_is_named_and_nobody_leads(fleet, pooled):
    doctor = fleet.run("--db", pooled, "doctor")
    assert doctor.code == 1
    assert "pool_mode = session" in doctor.out
    monitor = fleet.run("--db", pooled, "monitor", "--once")
    assert monitor.code == 1
    assert "pool_mode = session" in monitor.err
    assert leaders(pooled, fleet.root) == [False, False]


@pytest.mark.parametrize("pooled", ["pool_mode = session"], indirect=True)
def test_session_pooling_works(fleet, pooled):
    fleet.ok("--db", pooled, "doctor")
    assert leaders(pooled, fleet.root) == [True, False]
