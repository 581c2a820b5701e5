"""One connection to the fleet's database, which comes back by itself, and says clearly why it cannot."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, Engine, Select, event, false, inspect, null, select
from sqlalchemy.exc import DBAPIError, IntegrityError, SQLAlchemyError

from store.db.tables import Row
from store.errors import DatabaseAwayError, UserError
from store.files.holding import unsuspended
from store.text import one_line

SCHEMA = "0002"
"""The newest migration. Named here because importing Alembic to ask takes half a second."""


class Database(ABC):
    is_shared = False
    """Whether several hosts can use it."""

    def __init__(self, name: str, writable: bool) -> None:
        self.name = name
        self.writable = writable
        self.generation = 0
        """Changes when the database is replaced by another."""
        self.narrow: Callable[[Connection, Any], Any] | None = None
        """Every query passes through it, if it is set before the first."""
        self._connection: Connection | None = None
        self._older_schema: str | None = None

    @contextmanager
    def reading(self) -> Iterator[Connection | None]:
        """One consistent snapshot, or None if there is no database and we may not create it.

        Inside another transaction it is that transaction, without the changes that are yet to be saved.
        """
        if self._connection is not None and self._connection.in_transaction():
            yield self._connection
            return
        with unsuspended(), self._transaction(write=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Rolls back unless `commit` is called."""
        assert not (self._connection and self._connection.in_transaction()), "transactions do not nest"
        with unsuspended(), self._transaction(write=True) as connection:
            assert connection is not None
            yield connection

    def commit(self, connection: Connection, is_news: bool = True) -> None:
        """Those who `watch` may not hear of one that is no news, and see it at their next look."""
        connection.commit()

    def suspended_writer(self) -> str | None:
        """A sentence that names the suspended process for which all writers wait, if there is one."""
        return None

    def try_to_lead(self) -> bool:
        """Whether this monitor makes the fleet-wide decisions. Ask every few seconds."""
        return True

    def stop_leading(self) -> None:  # noqa: B027 - one host has nothing to hand over
        pass

    def check_for_monitor(self) -> None:  # noqa: B027 - most databases need no check
        """Raise UserError if monitors could not work correctly with this database."""

    def back_up(self, target: Path) -> None:
        """Write a consistent copy as a SQLite file, which appears whole or not at all."""
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            partial.touch(0o600)  # it holds logs and tasks, and may land in a folder that anyone can read
            self._copy_to(partial)
            partial.replace(target)
        except (DBAPIError, sqlite3.Error, OSError) as error:
            cause = one_line(str(getattr(error, "orig", None) or getattr(error, "strerror", error)))
            raise DatabaseAwayError(
                f"cannot write {target}: {cause}. Check its folder and the free space."
            ) from None
        finally:
            partial.unlink(missing_ok=True)

    def reopen(self, writable: bool) -> None:
        self.close()
        self.writable = writable

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with unsuspended(), suppress(SQLAlchemyError):  # the last to close a SQLite file locks it
                connection.close()

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Connection | None]:
        try:
            if self._connection is not None and (self._is_outdated() or self._was_migrated(self._connection)):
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

    def _was_migrated(self, connection: Connection) -> bool:
        if self._older_schema is None:
            return False
        version = self._version(connection)
        connection.rollback()
        return version != self._older_schema

    def _open(self) -> Connection | None:
        engine = self._engine()
        if engine is None:
            return None
        connection = engine.connect()
        try:
            version = self._version(connection)
            connection.rollback()
            self._refuse_newer(version)
            self._prepare(connection)  # which may find that we cannot write
            if version is None and not self.writable:
                connection.close()
                return None
            self._older_schema = None
            if version != SCHEMA and self.writable:
                self._migrate(connection)
            elif version != SCHEMA:
                self._older_schema = version
                _read_missing_columns_as_null(connection)
            if self.narrow and version == SCHEMA:
                _narrow_queries(connection, self.narrow)
        except BaseException:
            connection.close()
            raise
        return connection

    def _refuse_newer(self, version: str | None) -> None:
        if version is not None and version > SCHEMA:
            raise UserError(
                f"{self.name} was written by a newer agent-console (schema {version}; this one knows "
                f"{SCHEMA}), and was left untouched. Upgrade agent-console on this host."
            )

    def _migrate(self, connection: Connection) -> None:
        from store.db.migrations.upgrade import upgrade

        self._lock_for_migration(connection)
        if (version := self._version(connection)) != SCHEMA:  # another process may have been first
            self._refuse_newer(version)
            if version is not None:
                self._back_up_before_migration(version)
            upgrade(connection)
            self._version(connection)  # lets a subclass note which database this now is
        connection.commit()

    @abstractmethod
    def watch(self, on_change: Callable[[], None]) -> Callable[[], None]:
        """Call back, from another thread, when another process may have committed. Returns the stopper."""

    @abstractmethod
    def _copy_to(self, target: Path) -> None: ...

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


def _narrow_queries(connection: Connection, narrow: Callable[[Connection, Any], Any]) -> None:
    @event.listens_for(connection, "before_execute", retval=True)
    def adapt(_: Connection, statement: Any, many: Any, one: Any, options: Any) -> tuple[Any, Any, Any]:
        return narrow(connection, statement) if statement.is_select else statement, many, one


def _read_missing_columns_as_null(connection: Connection) -> None:
    """Lets a reader open an older schema, for as long as migrations only add tables and nullable columns."""
    tables = inspect(connection).get_multi_columns()
    stored = {(table, column["name"]) for (_, table), columns in tables.items() for column in columns}
    missing = {table for name, table in Row.metadata.tables.items() if (None, name) not in tables}
    connection.rollback()

    def readable(column: Any) -> Any:
        is_missing = isinstance(column, Column) and (column.table.name, column.name) not in stored
        return null().label(column.name) if is_missing else column

    @event.listens_for(connection, "before_execute", retval=True)
    def adapt(_: Connection, statement: Any, many: Any, one: Any, options: Any) -> tuple[Any, Any, Any]:
        if isinstance(statement, Select):
            is_of_new_table = any(table in missing for table in statement.get_final_froms())
            statement = statement.with_only_columns(*map(readable, statement.selected_columns))
            if is_of_new_table:
                statement = select(*statement.selected_columns).where(false())
        return statement, many, one
