"""The files of a mailbox, and how to reach them without following a link. Light to import."""

import os
import stat
from collections.abc import Callable

INBOX = "inbox.jsonl"
DRAINING = "inbox.draining"
DIRECTIVE = "directive.json"
LONGEST_LINE = 256 * 1024
MOST_TAGS = 50
NO_SUCH_REVIEW = "there is no session"
"""How a directive begins that refusal of a move. Its format has no code for it."""


class IrregularFileError(OSError):
    """A link, pipe, device or folder lies where a plain file or the mailbox should."""


class Folder:
    """An open mailbox. Files are reached through its descriptor, so swapping the folder redirects nothing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = os.fspath(path).rstrip("/") or "/"  # a trailing slash would follow a link
        try:
            self.descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            if os.path.islink(path) or (os.path.exists(path) and not os.path.isdir(path)):
                raise IrregularFileError("the mailbox is a link or a file, not a folder; remove it") from None
            raise

    def __enter__(self) -> "Folder":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)

    def status(self, name: str) -> os.stat_result | None:
        try:
            return os.stat(name, dir_fd=self.descriptor, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def open(self, name: str, flags: int = os.O_RDONLY) -> int:
        """A plain file's descriptor. A file that this creates may be used by whoever may use the folder."""
        irregular = f"{name} is a link, pipe or folder, not a plain file; remove it"
        before = self.status(name)
        if before and not stat.S_ISREG(before.st_mode):
            raise IrregularFileError(irregular)
        flags |= os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
        descriptor = os.open(name, flags, 0o600, dir_fd=self.descriptor)
        opened = os.fstat(descriptor)
        if not stat.S_ISREG(opened.st_mode):
            os.close(descriptor)
            raise IrregularFileError(irregular)
        if before is None and flags & os.O_CREAT and opened.st_nlink == 1:
            self._share(descriptor)
        return descriptor

    def read(self, name: str, limit: int = LONGEST_LINE) -> bytes:
        descriptor = self.open(name)
        try:
            return os.read(descriptor, limit)
        finally:
            os.close(descriptor)

    def replace(self, name: str, data: bytes, confirm: Callable[[], None] = lambda: None) -> None:
        """Replace the file, or a link at its name, atomically. `confirm` may raise to drop the draft."""
        draft = f".{name}.{os.urandom(6).hex()}"
        descriptor = self.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
            confirm()
            before = self.status(name)
            if before and stat.S_ISDIR(before.st_mode):
                self.rename(name, f"{draft}.aside")
            self.rename(draft, name)
        except Exception:
            os.unlink(draft, dir_fd=self.descriptor)
            raise

    def rename(self, name: str, new_name: str) -> None:
        os.rename(name, new_name, src_dir_fd=self.descriptor, dst_dir_fd=self.descriptor)

    def _share(self, descriptor: int) -> None:
        above = os.fstat(self.descriptor)
        mode = above.st_mode & 0o666
        try:
            os.fchown(descriptor, above.st_uid if os.geteuid() == 0 else -1, above.st_gid)
        except OSError:
            if os.fstat(descriptor).st_gid != above.st_gid:
                mode &= ~0o020  # our own group is not the one that was trusted
        if not above.st_mode & 0o007:
            mode |= 0o044  # the folder keeps strangers out, and its owner may be outside its group
        try:  # noqa: SIM105 - contextlib is slow to import
            os.fchmod(descriptor, mode)
        except OSError:
            pass  # the file system has no modes
