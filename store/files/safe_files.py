"""Reading files that others control, and writing files that a kill cannot leave half done."""

import errno
import os
import stat
from contextlib import suppress
from typing import BinaryIO

from store.files import layout

AnyPath = str | os.PathLike[str]

_IRREGULAR = {
    stat.S_IFDIR: "a folder",
    stat.S_IFLNK: "a symbolic link",
    stat.S_IFIFO: "a named pipe",
    stat.S_IFSOCK: "a socket",
}
_ENCODINGS = "utf_8 utf_16 utf_16_le utf_16_be utf_32 utf_32_le utf_32_be gb18030 cp1252"
_MOST_CHAOS = 0.2


def open_regular(path: AnyPath, follow_links: bool = True) -> BinaryIO:
    """Open a regular file without ever blocking. An OSError's `strerror` is the cause, without the path."""
    try:
        # Look first, since merely opening a pipe or a device can disturb it.
        _require_regular(os.stat(path, follow_symlinks=follow_links).st_mode, path)
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise OSError(errno.ELOOP, "a loop of symbolic links", os.fspath(path)) from None
        if error.errno == errno.ENOENT and os.path.islink(path):
            raise OSError(errno.ENOENT, "a broken symbolic link", os.fspath(path)) from None
        raise
    descriptor = os.open(
        path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follow_links else os.O_NOFOLLOW)
    )
    try:
        _require_regular(os.fstat(descriptor).st_mode, path)
    except OSError:
        os.close(descriptor)
        raise
    return open(descriptor, "rb")


def _require_regular(mode: int, path: AnyPath) -> None:
    if not stat.S_ISREG(mode):
        what = _IRREGULAR.get(stat.S_IFMT(mode), "a device")
        raise OSError(errno.EINVAL, f"{what}, not a regular file", os.fspath(path))


def read_text(path: AnyPath, limit: int, follow_links: bool = True) -> str:
    """The text of a file that a person may have saved, with `\\n` line ends.

    It raises OSError past `limit` bytes (EFBIG), and if the file fits no encoding (EILSEQ).
    """
    return decoded(read_bytes(path, limit, follow_links), path)


def decoded(data: bytes, path: AnyPath) -> str:
    from charset_normalizer import from_bytes  # slow to import

    # Not preemptive: a `charset=` that a file merely quotes says nothing about the file.
    readings = from_bytes(data, cp_isolation=_ENCODINGS.split(), threshold=99, preemptive_behaviour=False)
    # They are ranked by how much they look like prose, which UTF-8 with symbols such as `a×b≥c` does not.
    best = min(readings, key=lambda reading: reading.encoding != "utf_8" or b"\0" in data, default=None)
    if best is None or (best.chaos > _MOST_CHAOS and best.encoding != "utf_8" and not best.bom):
        raise OSError(errno.EILSEQ, "damaged, or in an unknown encoding", os.fspath(path))
    return _with_unix_line_ends(str(best).lstrip("\ufeff"))


def _with_unix_line_ends(text: str) -> str:
    if "\n" not in text:
        return text.replace("\r", "\n")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n")  # a lone CR is a quoted progress bar


def read_bytes(path: AnyPath, limit: int, follow_links: bool = True) -> bytes:
    with open_regular(path, follow_links) as file:
        size = os.fstat(file.fileno()).st_size
        data = file.read(size + 1) if size <= limit else b""
        if len(data) > size:  # it is growing
            data += file.read(limit + 1 - len(data))
    if max(size, len(data)) > limit:
        raise OSError(errno.EFBIG, f"larger than the limit of {limit:,} bytes", os.fspath(path))
    return data


def create_file(path: AnyPath, text: str) -> None:
    """Make a new file, and its folders, whole or not at all. Raises FileExistsError rather than overwrite."""
    target = os.path.abspath(path)
    folder = os.path.dirname(target)
    data = text.encode(errors="replace")
    try:
        layout.make_folder(folder)
    except FileExistsError as error:  # callers take that to mean that the file's own name is taken
        raise OSError(errno.ENOTDIR, "not a folder", error.filename) from None
    if not _create_unnamed(target, data):
        _write_through_draft(target, data, replacing=None)
    _sync_folder(folder)


def replace_file(path: AnyPath, text: str) -> None:
    """Swap a file's content at once, keeping its mode, its owner if we may, and any link that leads to it."""
    target = os.path.realpath(path)
    try:
        old = os.stat(target)
    except FileNotFoundError:
        with suppress(FileExistsError):
            return create_file(target, text)
        old = os.stat(target)
    _require_regular(old.st_mode, path)
    _write_through_draft(target, text.encode(errors="replace"), replacing=old)
    return _sync_folder(os.path.dirname(target))


def _create_unnamed(target: str, data: bytes) -> bool:
    """Write the file before it has a name, so that a kill leaves nothing. False where that cannot be done."""
    if not hasattr(os, "O_TMPFILE"):
        return False
    folder, name = os.path.split(target)
    try:
        descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except OSError:
        return False
    with open(descriptor, "wb") as file:
        _fill(file, data, folder, None)
        folder_descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.link(f"/proc/self/fd/{descriptor}", name, dst_dir_fd=folder_descriptor)
        except FileExistsError:
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        except OSError:
            return False
        finally:
            os.close(folder_descriptor)
    return True


def _write_through_draft(target: str, data: bytes, replacing: os.stat_result | None) -> None:
    folder = os.path.dirname(target)
    # A draft left by a kill does no harm in our own folder, which git ignores.
    if state_folder := _state_folder_above(folder):
        try:
            return _draft_and_move(state_folder, target, data, replacing)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.EACCES, errno.EROFS):
                raise
    return _draft_and_move(folder, target, data, replacing)


def _state_folder_above(folder: str) -> str | None:
    for _ in range(4):  # nothing of ours lies deeper in a workspace
        if os.path.isdir(state_folder := os.path.join(folder, layout.STATE)):
            return state_folder
        folder = os.path.dirname(folder)
    return None


def _draft_and_move(drafts: str, target: str, data: bytes, replacing: os.stat_result | None) -> None:
    draft = os.path.join(drafts, f".draft-{os.urandom(8).hex()}.tmp")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            _fill(file, data, os.path.dirname(target), replacing)
        if replacing:
            os.replace(draft, target)
        else:
            _move_file(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _move_file(source: AnyPath, target: AnyPath) -> None:
    """Rename without overwriting. A kill can leave the file under both names, but never under neither."""
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
            raise
        if os.path.lexists(target):  # no hard links here, so looking first is the best there is
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(target)) from None
        os.rename(source, target)
    else:
        os.unlink(source)


def _fill(file: BinaryIO, data: bytes, folder: str, replacing: os.stat_result | None) -> None:
    if replacing:
        with suppress(OSError):
            os.chown(file.fileno(), -1, replacing.st_gid)
            os.chown(file.fileno(), replacing.st_uid, -1)
        with suppress(OSError):  # the file system has no modes
            os.chmod(file.fileno(), stat.S_IMODE(replacing.st_mode))
    else:
        layout.share_file(file.fileno(), folder)
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _sync_folder(folder: str) -> None:
    with suppress(OSError):  # not every file system can, and the file is in place by now
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def names_in(folder: AnyPath) -> list[str]:
    """Empty if there is no such folder."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
