"""From a `--db` value to a database."""

import os
from pathlib import Path

from store.clock import Clock
from store.db.database import Database
from store.db.sqlite import SqliteDatabase
from store.errors import UsageError
from store.files import layout


def database_at(location: str | None, root: Path, clock: Clock, writable: bool) -> Database:
    """Nothing is opened yet. A database that we cannot write is read-only, whatever was asked."""
    if location and location.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        from store.db.postgres import PostgresDatabase

        return PostgresDatabase(location, writable, clock, root)
    if location and "://" in location and not location.startswith("sqlite:///"):
        raise UsageError(
            f"{location.partition('://')[0]}:// databases are not supported. "
            "Give --db a SQLite path or a postgresql:// URL."
        )
    path = Path(location.removeprefix("sqlite:///")).absolute() if location else root / layout.DATABASE
    return SqliteDatabase(path, writable and can_write(path))


def can_write(path: Path) -> bool:
    if os.path.exists(path) and not os.access(path, os.W_OK):
        return False
    return os.access(next(folder for folder in path.parents if os.path.exists(folder)), os.W_OK)
