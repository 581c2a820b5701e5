"""The database of a fleet on several hosts."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from store.clock import Clock
from store.db.database import Database
from store.errors import DatabaseAwayError, UsageError, UserError, how_to_add_extra
from store.files import layout
from store.text import one_line

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.types.string import StrDumperUnknown

    from store.db.patience import WatchfulConnection
except ImportError:
    raise UsageError(f"PostgreSQL needs the postgres extra; {how_to_add_extra('postgres')}.") from None

# It also logs a lost connection, which we explain ourselves.
logging.getLogger("psycopg").addHandler(logging.NullHandler())

_CHANNEL = "agent_console"
_LEADER_LOCK, _MIGRATION_LOCK = 0x61636F6E_0001, 0x61636F6E_0002
_CONNECTING = {
    "connect_timeout": 3,
    "application_name": "agent-console",
    "client_encoding": "utf8",
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_SKEW_AGES_AFTER = 1.0
_POOLED = (
    "is reached through a pooler that shares sessions between clients, so two monitors could both lead, and "
    "wake-ups are lost. Connect directly, or set PgBouncer's pool_mode = session for this database."
)


class _WithoutNul(StrDumperUnknown):
    """PostgreSQL refuses NUL in text, and a row that can never be saved would stall every decision."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", ""))


def _session_of(connection: "psycopg.Connection[Any]") -> int:
    ((pid,),) = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()
    return int(pid)


class PostgresDatabase(Database):
    is_shared = True

    def __init__(self, url: str, writable: bool, clock: Clock, root: Path) -> None:
        try:
            given = conninfo_to_dict(url.replace("postgresql+psycopg://", "postgresql://", 1))
        except psycopg.Error:  # its message would repeat the password
            raise UsageError(
                "the database URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
            ) from None
        super().__init__(
            f"PostgreSQL ({given.get('dbname', '')} on {given.get('host', 'this host')})", writable
        )
        self._parameters: dict[str, Any] = {**_CONNECTING, **given}
        self._clock = clock
        self._root = root
        self._skew_measured = float("-inf")
        self._leading: psycopg.Connection[Any] | None = None
        self._leads = False
        self._was_writable = False
        self._identity: int | None = None

    def commit(self, connection: Connection, is_news: bool = True) -> None:
        if is_news:
            connection.exec_driver_sql(f"NOTIFY {_CHANNEL}")
        super().commit(connection)

    def watch(self, on_change: Callable[[], None]) -> Callable[[], None]:
        stopped = threading.Event()

        def listen() -> None:
            while not stopped.is_set():
                with suppress(psycopg.Error), self._connect(autocommit=True) as connection:
                    connection.execute(f"LISTEN {_CHANNEL}")
                    on_change()
                    while not stopped.is_set():
                        for _ in connection.notifies(timeout=1.0):
                            on_change()
                on_change()
                stopped.wait(0.5)

        threading.Thread(target=listen, name="listen", daemon=True).start()
        return stopped.set

    def try_to_lead(self) -> bool:
        try:
            if self._leading is None:
                self._leading = self._connect(autocommit=True)
                if self._shares_session(self._leading):
                    logging.getLogger("agent-console").warning("%s %s", self.name, _POOLED)
                    self.stop_leading()
                    return False
                with suppress(psycopg.errors.UndefinedObject):  # before PostgreSQL 14
                    self._leading.execute("SET idle_session_timeout = '15s'")  # a frozen leader lets go
            ask = "SELECT true" if self._leads else f"SELECT pg_try_advisory_lock({_LEADER_LOCK})"
            self._leads = self._leading.execute(ask).fetchone() == (True,)
        except psycopg.Error:
            self.stop_leading()
        return self._leads

    def stop_leading(self) -> None:
        connection, self._leading, self._leads = self._leading, None, False
        if connection is not None:
            connection.close()

    def check_for_monitor(self) -> None:
        # An outage is reported by whatever uses the database next.
        with suppress(psycopg.Error), self._connect(autocommit=True) as connection:
            if self._shares_session(connection):
                raise UserError(f"{self.name} {_POOLED}")

    def _shares_session(self, ours: "psycopg.Connection[Any]") -> bool:
        """Whether a pooler lends this connection's server session to others between its transactions."""
        sessions = {_session_of(ours)}
        if sessions == {ours.info.backend_pid}:  # a pooler tells its clients a made-up number
            return False
        with self._connect(autocommit=True) as other:
            # Twice each, since a pooler may take its servers in turn.
            others = {_session_of(other), _session_of(other)}
            sessions |= {_session_of(ours), _session_of(ours)}
        return len(sessions) > 1 or len(others) > 1 or sessions == others

    def _copy_to(self, target: Path) -> None:
        from store.db.copying import copy_to_file

        with self._engine().connect() as source:
            self._begin(source, write=False)
            copy_to_file(source, target)

    def _connect(self, autocommit: bool = False) -> "psycopg.Connection[Any]":
        connection = WatchfulConnection.connect(autocommit=autocommit, **self._parameters)
        connection.parameters = self._parameters
        connection.adapters.register_dumper(str, _WithoutNul)
        return connection

    def _engine(self) -> Engine:
        return create_engine("postgresql+psycopg://", creator=self._connect, poolclass=NullPool)

    def _version(self, connection: Connection) -> str | None:
        identity = connection.exec_driver_sql("SELECT to_regclass('agent_console_schema')::oid").scalar()
        if self._identity not in (None, identity):
            self.generation += 1
        self._identity = identity
        if identity is None:
            return None
        return connection.exec_driver_sql("SELECT version_num FROM agent_console_schema").scalar()

    def _prepare(self, connection: Connection) -> None:
        # A writer that froze or lost its network must not hold up the other hosts.
        connection.exec_driver_sql("SET idle_in_transaction_session_timeout = '5s'")
        connection.exec_driver_sql("SET lock_timeout = '20s'")
        may_write = connection.exec_driver_sql(
            "SELECT current_setting('transaction_read_only') = 'off' "
            "AND coalesce(has_table_privilege(to_regclass('fleet'), 'UPDATE'), true)"
        ).scalar()
        # Losing the right later, as in a failover, is an outage: a monitor must not go on in memory.
        self.writable = self.writable and (bool(may_write) or self._was_writable)
        self._was_writable = self.writable
        connection.commit()

    def _begin(self, connection: Connection, write: bool) -> None:
        if not write:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        # By the wall clock, so that setting that clock makes us measure again at once.
        if self._clock.fixed is None and not 0 <= time.time() - self._skew_measured < _SKEW_AGES_AFTER:
            self._measure_skew(connection)

    def _measure_skew(self, connection: Connection) -> None:
        before = datetime.now(UTC)
        server: datetime = connection.exec_driver_sql("SELECT clock_timestamp()").scalar_one()
        after = datetime.now(UTC)
        if not before <= server - self._clock.skew <= after:  # else the skew that we have still fits
            skew = server - (before + (after - before) / 2)
            self._clock.skew = skew if abs(skew) > after - before else timedelta(0)
        self._skew_measured = time.time()

    def _is_outdated(self) -> bool:
        return False

    def _lock_for_migration(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")

    def _back_up_before_migration(self, version: str) -> None:
        target = Path(layout.make_state_folder(str(self._root))) / f"postgres.schema-{version}.backup"
        self.back_up(target)

    def _explain(self, error: DBAPIError) -> UserError:
        cause = one_line(str(error.orig).partition("\n")[0])
        if isinstance(error.orig, psycopg.errors.ConnectionTimeout):
            cause = "the server does not answer, so all that is known is stale"
        if isinstance(error.orig, psycopg.errors.DuplicateTable):
            return UserError(f"{self.name} holds another program's tables: {cause}. Use an empty database.")
        if isinstance(error.orig, psycopg.errors.InsufficientPrivilege):
            return DatabaseAwayError(f"cannot use {self.name}: {cause}. Grant that to the URL's user.")
        return DatabaseAwayError(f"cannot use {self.name}: {cause}. Check the server and the URL.")
