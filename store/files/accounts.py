"""Unix users, as the config names them."""

import pwd


def find_account(user: str) -> pwd.struct_passwd | None:
    """The account with this name or number, or None if there is none."""
    try:
        return pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, OverflowError, ValueError):
        return None
