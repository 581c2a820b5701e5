"""Unix users, as the config names them."""

import os
import pwd
from pathlib import Path


def find_account(user: str) -> pwd.struct_passwd | None:
    """The account with this name or number, or None if there is none."""
    try:
        return pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, OverflowError, ValueError):
        return None


def other_account(user: str | None) -> pwd.struct_passwd | None:
    """The account with this name or number, unless it is unknown or the one that we run as."""
    account = find_account(user) if user else None
    return account if account and account.pw_uid != os.geteuid() else None


def closed_folder(path: Path, account: pwd.struct_passwd) -> Path | None:
    """The first folder on the way to the path that the account cannot enter."""
    for folder in (*reversed(path.parents), path):
        if os.path.isdir(folder) and not may(folder.stat(), account, os.X_OK):
            return folder
    return None


def may(status: os.stat_result, account: pwd.struct_passwd, right: int) -> bool:
    """Whether a file's mode gives the account this right, which is one of os.R_OK, W_OK and X_OK."""
    if status.st_uid == account.pw_uid:
        right <<= 6
    elif status.st_gid in os.getgrouplist(account.pw_name, account.pw_gid):
        right <<= 3
    return account.pw_uid == 0 or bool(status.st_mode & right)
