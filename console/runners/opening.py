"""Opening the files that a runner writes: logs, journals and records."""

import os
import resource
import stat
from contextlib import suppress
from pathlib import Path

from store.files.layout import make_folder, share_file, share_lock


def open_shared(path: Path, flags: int, is_lock: bool = False) -> int:
    """Open or create a regular file for the operators alone. A link or a FIFO in its place is refused."""
    folder = str(path.absolute().parent)
    make_folder(folder)
    descriptor = os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise OSError(f"{path} is not a regular file")
        if is_lock or not found.st_size:
            (share_lock if is_lock else share_file)(descriptor, folder)
            if os.geteuid() == 0:  # or the workspace's owner could not read it
                with suppress(OSError):
                    os.fchown(descriptor, os.stat(folder).st_uid, -1)
        if (mode := os.fstat(descriptor).st_mode) & stat.S_IRWXO:
            with suppress(OSError):  # another operator made it, or the file system has no modes
                os.fchmod(descriptor, mode & 0o770)
        os.set_blocking(descriptor, True)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def if_spare(descriptor: int) -> int | None:
    """Keep a descriptor that is only a safeguard, unless the monitor is running short of them."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY or descriptor < limit // 3:
        return descriptor
    os.close(descriptor)
    return None
