"""The default database: one SQLite file in WAL mode."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from store.db.database import Database
from store.errors import DatabaseAwayError, UserError
from store.files import layout
from store.files.holding import holders, unsuspended
from store.files.proc import process_status
from store.text import one_line

_NETWORK_FILE_SYSTEMS = {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "ceph", "lustre", "fuse.sshfs"}
_NETWORK_FILE_SYSTEMS |= {"glusterfs", "fuse.glusterfs", "fuse.rclone", "fuse.s3fs"}
_SHARED_FOLDERS = {"9p", "virtiofs", "drvfs", "vboxsf", "fakeowner", "fuse.grpcfuse", "fuse.vmhgfs-fuse"}
"""What a virtual machine shares with its host: WSL's drives, and bind mounts under Docker Desktop or Lima."""
_BUSY_SECONDS = 5.0


class SqliteDatabase(Database):
    def __init__(self, path: Path, writable: bool) -> None:
        super().__init__(str(path), writable)
        self.path = path
        self._inode: int | None = None

    def commit(self, connection: Connection, is_news: bool = True) -> None:
        super().commit(connection)
        if not is_news:
            return
        # A file event on the WAL comes before its commit can be seen. This one comes after.
        with suppress(OSError):
            os.utime(f"{self.path}-wal")

    def watch(self, on_change: Callable[[], None]) -> Callable[[], None]:
        from store.db.commit_watch import watch_commits

        return watch_commits(self.path, on_change)

    def suspended_writer(self) -> str | None:
        if self._is_free():  # to list the system's locks takes 10 ms, in which nobody can take one
            return None
        for pid in holders(f"{self.path}-shm", exclusive=True):
            with suppress(OSError):
                status = process_status(pid)
                if status["State"][0] in ("T", "t"):
                    who = f"Process {pid} ({one_line(' '.join(status['Name']))})"
                    return f"{who} is suspended in mid-write; run `kill -CONT {pid}`, or end it."
        return None

    def _is_free(self) -> bool:
        """Whether a writer could begin at once. A reader cannot tell."""
        if not self.writable:
            return False
        with suppress(sqlite3.Error), unsuspended(), closing(self._connect()) as connection:
            connection.executescript("PRAGMA busy_timeout=0; BEGIN IMMEDIATE; ROLLBACK")
            return True
        return False

    def caveat(self) -> str | None:
        if (kind := _file_system(self.path, _mounts())) not in _SHARED_FOLDERS:
            return None
        return (
            f"{self.path} is in a folder that a virtual machine shares ({kind}). SQLite's locks may not hold "
            "there, and opening it from both sides can corrupt it. Give --db a path on a local disk."
        )

    def _copy_to(self, target: Path) -> None:
        with closing(self._connect()) as source, closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")

    def _engine(self) -> Engine | None:
        if not self.writable and not self.path.exists():
            return None
        if kind := network_file_system(self.path, _mounts()):
            raise UserError(
                f"{self.path} is on a network file system ({kind}), where SQLite can corrupt it, and was "
                "left untouched. Give --db or AGENT_CONSOLE_DB a local path or a postgresql:// URL."
            )
        if not self.path.exists():
            self._create_file()
        elif not self.path.is_file():
            raise UserError(f"{self.path} is not a regular file. Give --db the path of a database file.")
        elif not os.access(self.path, os.R_OK):
            raise UserError(
                f"{self.path} is for operators only, and you may not read it. Ask its owner to give the "
                "workspace to a group that you are in (docs/operations.md)."
            )
        inode = self.path.stat().st_ino
        if self._inode not in (None, inode):
            self.generation += 1
        self._inode = inode
        return create_engine("sqlite://", creator=self._connect, poolclass=NullPool)

    def _create_file(self) -> None:
        """SQLite gives its side files the mode of this one, so a group can share all three."""
        folder = self.path.parent
        try:
            if folder.name == layout.STATE:
                layout.make_state_folder(str(folder.parent))
            with suppress(FileExistsError), open(self.path, "xb") as file:
                layout.share_with_operators(file.fileno(), str(folder))
        except FileNotFoundError:
            raise UserError(f"{folder} does not exist. Create it, or give --db another path.") from None
        except OSError as error:
            raise DatabaseAwayError(
                f"cannot create {self.path}: {error.strerror}. Mend that, or give --db another path."
            ) from None

    def _connect(self) -> sqlite3.Connection:
        mode = "rw" if self.writable else "ro"
        if not os.access(self.path.parent, os.W_OK) and not os.path.exists(f"{self.path}-wal"):
            mode = "ro&immutable=1"  # we cannot create side files, and with no WAL nobody is writing
        return sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode={mode}",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )

    def _version(self, connection: Connection) -> str | None:
        names = set(connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE type='table'").scalars())
        if not names:
            return None
        if "agent_console_schema" not in names:
            raise UserError(
                f"{self.path} is another program's database, and was left untouched. Give --db another path."
            )
        return connection.exec_driver_sql("SELECT version_num FROM agent_console_schema").scalar()

    def _prepare(self, connection: Connection) -> None:
        if self.writable:
            self._use_wal(connection)
        connection.exec_driver_sql("PRAGMA schema_version").all()  # reading makes the side files
        connection.rollback()
        self._share_side_files()

    def _use_wal(self, connection: Connection) -> None:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                break
            except DBAPIError as error:  # this step ignores the busy timeout
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        connection.exec_driver_sql("PRAGMA synchronous=NORMAL")
        connection.exec_driver_sql("PRAGMA journal_size_limit=16777216")

    def _share_side_files(self) -> None:
        """They get their maker's group, which other operators may not be in."""
        for suffix in ("-wal", "-shm"):
            with suppress(OSError):
                os.chown(f"{self.path}{suffix}", -1, self.path.stat().st_gid)

    def _begin(self, connection: Connection, write: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def _is_outdated(self) -> bool:
        try:
            replaced = os.stat(self.path).st_ino != self._inode
        except OSError:
            replaced = True
        if replaced:
            self.generation += 1
            self._inode = None
        return replaced or not (self.writable or os.access(self.path.parent, os.W_OK))

    def _lock_for_migration(self, connection: Connection) -> None:
        self._begin(connection, write=True)

    def _back_up_before_migration(self, version: str) -> None:
        self.back_up(Path(f"{self.path}.schema-{version}.backup"))

    def _explain(self, error: DBAPIError) -> UserError:
        code = getattr(error.orig, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return UserError(
                f"{self.path} is corrupt or not a database ({error.orig}), and was left untouched. Move it "
                "aside to start afresh from the workspace's files, or then restore a backup with "
                f"`agent-console --db BACKUP copy-to {self.path}`."
            )
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            step = self.suspended_writer() or "Another process holds it; try again."
        else:
            step = "Check its permissions and the disk's free space, then try again."
        return DatabaseAwayError(f"cannot use {self.path}: {error.orig}. {step}")


def network_file_system(path: Path, mounts: str) -> str | None:
    """The type of the file system that holds the path, if it is a network one. `mounts` is as in /proc."""
    kind = _file_system(path, mounts)
    return kind if kind in _NETWORK_FILE_SYSTEMS else None


def _file_system(path: Path, mounts: str) -> str:
    real = os.path.realpath(path)
    longest, kind = -1, ""
    for line in mounts.splitlines():
        _, point, found, *_ = line.split()
        point = point.replace("\\040", " ").rstrip("/")
        if real.startswith(point + "/") and len(point) >= longest:
            longest, kind = len(point), found
    return kind


def _mounts() -> str:
    try:
        return Path("/proc/self/mounts").read_text(errors="replace")
    except OSError:
        return ""
