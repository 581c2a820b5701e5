"""Errors for users. Each message is one or two lines: the cause, then the next step."""


class UserError(Exception):
    """Something failed or was refused."""

    exit_code = 1


class UsageError(UserError):
    """The command line or the config is wrong."""

    exit_code = 2


class FixableError(UsageError):
    """A fault in the set-up, with its cause and its fix apart, for a diagnosis."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause, self.fix = cause, fix


class NotFoundError(UserError):
    """No such agent, session, incident or task."""

    exit_code = 4


class DatabaseAwayError(UserError):
    """The database cannot be reached or written just now. Trying again later may work."""


def spell_os_error(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror or error}. Mend that, then try again."


def how_to_add_extra(extra: str) -> str:
    """It names no installer: `pip` cannot reach an installation that uv or pipx made."""
    return f'reinstall from a clone as ".[{extra}]" (see Installing in docs/operations.md)'
