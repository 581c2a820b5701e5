"""One connection to the fleet's database, which comes back by itself, and says clearly why it cannot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, IntegrityError, SQLAlchemyError

from store.errors import UserError

SCHEMA = "0001"
"""The newest migration. Named here because importing Alembic to ask takes half a second."""


class Database(ABC):
    is_shared = False
    """Whether several hosts can use it."""

    def __init__(self, name: str, writable: bool) -> None:
        self.name = name
        self.writable = writable
        self.generation = 0
        """Changes when the database is replaced by another."""
        self._connection: Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[Connection | None]:
        """One consistent snapshot, or None if there is no database and we may not create it."""
        with self._transaction(write=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Rolls back unless `commit` is called."""
        with self._transaction(write=True) as connection:
            assert connection is not None
            yield connection

    def commit(self, connection: Connection) -> None:
        connection.commit()

    def reopen(self, writable: bool) -> None:
        self.close()
        self.writable = writable

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(SQLAlchemyError):
                connection.close()

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Connection | None]:
        try:
            if self._connection is not None and self._is_outdated():
                self.close()
            if self._connection is None:
                self._connection = self._open()
            connection = self._connection
            if connection is None:
                yield None
                return
            try:
                self._begin(connection, write)
                yield connection
            finally:
                connection.rollback()
        except IntegrityError:
            raise  # a broken rule of ours, not a fault of the database
        except DBAPIError as error:
            self.close()
            raise self._explain(error) from None

    def _open(self) -> Connection | None:
        engine = self._engine()
        if engine is None:
            return None
        connection = engine.connect()
        try:
            version = self._version(connection)
            connection.rollback()
            if version is None and not self.writable:
                connection.close()
                return None
            self._check_version(version)
            self._prepare(connection)
            if version != SCHEMA:
                self._migrate(connection, version)
        except BaseException:
            connection.close()
            raise
        return connection

    def _check_version(self, version: str | None) -> None:
        if version is not None and version > SCHEMA:
            raise UserError(
                f"{self.name} was written by a newer agent-console (schema {version}; this one knows "
                f"{SCHEMA}), and was left untouched. Upgrade agent-console on this host."
            )
        if version != SCHEMA and not self.writable:
            raise UserError(
                f"{self.name} has an older schema, which a read-only command may not migrate. "
                "Run `agent-console status` once with write access."
            )

    def _migrate(self, connection: Connection, version: str | None) -> None:
        from store.migrations.upgrade import upgrade

        self._lock_for_migration(connection)
        if (version := self._version(connection)) != SCHEMA:  # another process may have been first
            if version is not None:
                self._back_up_before_migration(version)
            upgrade(connection)
        connection.commit()

    @abstractmethod
    def watch(self, on_change: Callable[[], None]) -> Callable[[], None]:
        """Call back, from another thread, when another process may have committed. Returns the stopper."""

    @abstractmethod
    def back_up(self, target: str) -> None:
        """Write a consistent copy, as a SQLite file that does not exist yet."""

    @abstractmethod
    def _engine(self) -> Engine | None: ...

    @abstractmethod
    def _version(self, connection: Connection) -> str | None: ...

    @abstractmethod
    def _prepare(self, connection: Connection) -> None: ...

    @abstractmethod
    def _begin(self, connection: Connection, write: bool) -> None: ...

    @abstractmethod
    def _is_outdated(self) -> bool: ...

    @abstractmethod
    def _lock_for_migration(self, connection: Connection) -> None: ...

    @abstractmethod
    def _back_up_before_migration(self, version: str) -> None: ...

    @abstractmethod
    def _explain(self, error: DBAPIError) -> UserError: ...
