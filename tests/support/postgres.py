"""A real, private PostgreSQL server, which listens only on a socket in its own temporary folder."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from tests.support.waiting import wait_for

_PORT = 5432  # only names the socket file
_SETTINGS = ("listen_addresses=", "fsync=off", "shared_buffers=16MB", "autovacuum=off")


@cache
def binaries():
    folders = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    if pg_config := shutil.which("pg_config"):
        asked = subprocess.run([pg_config, "--bindir"], capture_output=True, text=True, check=False)
        folders += [Path(line) for line in asked.stdout.splitlines()]
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return next(
        (each for each in folders if (each / "initdb").exists() and (each / "postgres").exists()), None
    )


def why_absent():
    if binaries() is None:
        return "PostgreSQL's server is not installed (Debian: apt-get install postgresql)"
    return None if find_spec("psycopg") else 'psycopg is not installed (pip install ".[postgres]")'


def require_postgres():
    if reason := why_absent():
        if os.environ.get("AGENT_CONSOLE_TEST_POSTGRES") == "required":
            pytest.fail(f"{reason}, and AGENT_CONSOLE_TEST_POSTGRES=required")
        pytest.skip(reason)


class PostgresServer:
    def __init__(self, *settings):
        """Each, such as `fsync=on`, overrides ours."""
        self._settings = (*_SETTINGS, *settings)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="pg-"))  # a socket's path must be short
        self._process = None
        self._numbers = itertools.count(1)
        self.as_owner = {"cwd": self.folder, "env": {"LC_ALL": "C"}, "stdin": subprocess.DEVNULL}
        try:
            if os.getuid() == 0:  # PostgreSQL refuses to run as root
                nobody = pwd.getpwnam("nobody")
                os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
                self.as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            initdb = [binaries() / "initdb", "-D", "data", "-U", "console", "-A", "trust", "-E", "UTF8", "-N"]
            made = subprocess.run(initdb, capture_output=True, text=True, check=False, **self.as_owner)
            assert made.returncode == 0, made.stderr
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(immediate=True)
        shutil.rmtree(self.folder)

    def url(self, database, user="console"):
        return f"postgresql://{user}@/{database}?host={self.folder}&port={_PORT}"

    def new_database(self):
        name = f"fleet{next(self._numbers)}"
        self.execute(self.url("template1"), f"CREATE DATABASE {name} TEMPLATE template0")
        return self.url(name)

    def execute(self, url, statement):
        import psycopg

        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        """Returns once it accepts connections. Does nothing if it is running."""
        if self._process is not None:
            return
        command = [binaries() / "postgres", "-D", "data", "-k", self.folder, "-p", str(_PORT)]
        command += [word for setting in self._settings for word in ("-c", setting)]
        with open(self.folder / "log", "a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self.as_owner)
        wait_for(self._accepts, self.log)

    def stop(self, immediate=False):
        """Drops every client. After an `immediate` stop, the next start recovers as from a crash."""
        process, self._process = self._process, None
        if process is not None:
            process.send_signal(signal.SIGQUIT if immediate else signal.SIGINT)
            process.wait()

    def restart(self, immediate=False):
        self.stop(immediate)
        self.start()

    @contextmanager
    def frozen(self):
        """SIGSTOP to the server and all its processes, until the block ends."""
        server = psutil.Process(self._process.pid)
        server.suspend()
        wait_for(lambda: server.status() == psutil.STATUS_STOPPED, "the server to freeze")
        children = server.children()
        try:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
            yield
        finally:
            for process in (*children, server):
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def log(self):
        return (self.folder / "log").read_text()

    def _accepts(self):
        import psycopg

        assert self._process.poll() is None, self.log()
        try:
            return self.execute(self.url("postgres"), "SELECT 1")
        except psycopg.OperationalError:
            return None


_shared = []


@pytest.fixture(scope="session")
def postgres_session():
    """One server for each test process, however many conftest files import this fixture."""
    require_postgres()
    if _shared:
        yield _shared[0]
        return
    with PostgresServer() as server:
        _shared.append(server)
        yield server
        _shared.clear()


@pytest.fixture
def postgres(postgres_session):
    """The running server. A test may stop it. Import `postgres_session` along with this."""
    postgres_session.start()
    return postgres_session


@pytest.fixture
def postgres_url(postgres):
    """An empty database. It is the same one each time, since making and deleting one takes a second."""
    name = "postgres"
    url = postgres.url(name)
    postgres.execute(url, f"BEGIN READ WRITE; ALTER DATABASE {name} RESET ALL; COMMIT")
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    postgres.execute(url, f"SELECT pg_terminate_backend(pid) {others}")
    postgres.execute(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url
