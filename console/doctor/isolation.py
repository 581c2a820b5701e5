"""Whether an agent could change what governs it."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from pwd import struct_passwd

import console
import store
from console.workspace.options import Options
from store.files import layout
from store.files.accounts import find_account, may


def user_problems(options: Options, user: str) -> Iterator[str]:
    if (account := find_account(user)) is None:
        yield f"there is no Unix user {user}; create it, or correct the config"
        return
    for what, path in governing_paths(options).items():
        if weak := writable_part(path, account):
            yield f"its user {user} can write {weak}, and so change {what}; take that right away"


def governing_paths(options: Options) -> dict[str, Path]:
    """What no agent should be able to write, by its name in messages."""
    paths = {"the config": options.root / layout.CONFIG, "the state": options.root / layout.DATABASE}
    paths["other agents' mailboxes"] = options.root / layout.MAILBOXES
    if options.database and "://" not in options.database:
        paths["the database"] = Path(options.database)
    for package in (console, store):
        paths[f"the installed {package.__name__} package"] = Path(package.__path__[0])
    return {what: path.resolve() for what, path in paths.items()}


def writable_part(path: Path, account: struct_passwd) -> Path | None:
    """The path, or a folder above it in which the user could replace it."""
    uid, owner_below = account.pw_uid, None
    for part in (path, *path.parents):
        try:
            status = part.stat()
        except OSError:
            continue
        is_protected = status.st_mode & stat.S_ISVTX and owner_below not in (None, uid)
        if uid in (0, status.st_uid) or (may(status, account, os.W_OK) and not is_protected):
            return part
        owner_below = status.st_uid
    return None
