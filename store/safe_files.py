"""Reading files that others control, and writing files that a kill cannot leave half done."""

import codecs
import errno
import os
import re
import stat
from contextlib import suppress
from typing import BinaryIO

from store import layout

AnyPath = str | os.PathLike[str]

_BYTE_ORDER_MARKS = (  # UTF-32 first: its little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"\x84\x31\x95\x33", "gb18030"),
)
_IRREGULAR = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}
_SAMPLE = 4096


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
        what = "a symbolic link" if stat.S_ISLNK(mode) else _IRREGULAR.get(stat.S_IFMT(mode), "a device")
        raise OSError(errno.EINVAL, f"{what}, not a regular file", os.fspath(path))


def read_text(path: AnyPath, limit: int, follow_links: bool = True) -> str:
    """The decoded file. Past `limit` bytes it raises OSError (EFBIG) without reading."""
    with open_regular(path, follow_links) as file:
        size = os.fstat(file.fileno()).st_size
        data = file.read(size + 1) if size <= limit else b""
        if len(data) > size:  # it is growing
            data += file.read(limit + 1 - len(data))
    if max(size, len(data)) > limit:
        raise OSError(errno.EFBIG, f"larger than the limit of {limit:,} bytes", os.fspath(path))
    return decode(data)


def decode(data: bytes) -> str:
    """Text as people save it, with `\\n` line ends. Never fails: what cannot be read becomes U+FFFD."""
    text = _decode(data).lstrip("\ufeff")
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def _decode(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if wide := _wide_encoding(data[:_SAMPLE]):
        return data.decode(wide, "replace")
    text = data.decode("utf-8", "replace")
    if "\ufffd" not in text or _decoded_so_far(data, "utf-8") is not None:
        return text
    damaged = text.count("\ufffd")
    if len(text) - _ascii_count(text) - damaged >= damaged:  # UTF-8 with a few bad bytes
        return text
    return data.decode("gb18030" if _is_chinese(data) else "cp1252", "replace")


def _decoded_so_far(data: bytes, encoding: str) -> str | None:
    """The text, if the data is valid but for a last character that may be cut."""
    try:
        return codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeError:
        return None


def _ascii_count(text: str) -> int:
    return len(text.encode("ascii", "ignore"))


def _wide_encoding(sample: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark: the one that explains the zero bytes as ASCII characters."""
    if b"\0" not in sample:
        return None
    texts = {
        encoding: text
        for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
        if (text := _decoded_so_far(sample, encoding)) and "\0" not in text
    }
    best = max(texts, key=lambda encoding: _ascii_count(texts[encoding]), default=None)
    if best is None:
        return None
    is_plausible = _ascii_count(texts[best]) * 4 >= len(texts[best]) or (
        "\n" in texts[best] and _decoded_so_far(sample, "utf-8") is None
    )
    return best if is_plausible else None


def _is_chinese(data: bytes) -> bool:
    """Accented Latin text is often valid GB18030 too, but its high bytes stand alone inside words."""
    if _decoded_so_far(data, "gb18030") is None:
        return False
    chinese = latin = 0
    for run in re.finditer(rb"(?:[\x81-\xfe][0-9]){2}|[\x80-\xff]+", data):
        before, after = data[max(run.start() - 1, 0) : run.start()], data[run.end() : run.end() + 1]
        if len(run[0]) > 2 or (len(run[0]) == 2 and not (before.isalpha() and after.isalpha())):
            chinese += len(run[0])
        else:
            latin += len(run[0])
    return chinese > latin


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
    """On Linux a file can be written before it has a name, so a kill leaves nothing. False elsewhere."""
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
            move_file(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def move_file(source: AnyPath, target: AnyPath) -> None:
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
