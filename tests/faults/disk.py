"""The workspace's disk: a small tmpfs that can really be filled, where we may mount one."""

import ctypes
import os
import shutil
from contextlib import suppress

_CLONE_NEWNS, _MS_REC, _MS_PRIVATE, _MNT_DETACH = 0x20000, 0x4000, 0x40000, 2
_FILE_LIMIT = 1024
_libc = ctypes.CDLL(None)


class Disk:
    """Make it before any thread starts. Only we and our children see the mount, so it ends with us."""

    def __init__(self, folder, may_mount):
        folder.mkdir()
        self.folder = folder
        self.is_full = False
        self.is_mounted = may_mount and not (
            _libc.unshare(_CLONE_NEWNS)
            or _libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None)
            or _libc.mount(b"faults", bytes(folder), b"tmpfs", 0, b"size=160m,mode=755")
        )

    @property
    def method(self):
        return "a tmpfs that is filled" if self.is_mounted else "RLIMIT_FSIZE"

    @property
    def file_limit(self):
        """What stands in for a full disk, for the processes that are to meet one."""
        return _FILE_LIMIT if self.is_full and not self.is_mounted else None

    def fill(self):
        """Again and again, if what the product frees is to be taken too."""
        self.is_full = True
        if self.is_mounted:
            with suppress(OSError), open(self.folder / "filler", "ab", buffering=0) as filler:
                if free := shutil.disk_usage(self.folder).free:
                    os.posix_fallocate(filler.fileno(), filler.tell(), free)

    def empty(self):
        self.is_full = False
        (self.folder / "filler").unlink(missing_ok=True)

    def close(self, keep):
        if self.is_mounted:
            self.empty()
            if keep:
                shutil.copytree(self.folder, f"{self.folder}-copy")
            _libc.umount2(bytes(self.folder), _MNT_DETACH)
