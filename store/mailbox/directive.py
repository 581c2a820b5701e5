"""Our side of a mailbox: making it, and telling its agent what to do."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from store.errors import FixableError
from store.files import layout
from store.files.accounts import find_account
from store.mailbox.folder import DIRECTIVE, Folder
from store.mailbox.identity import check_agent_id


class OvertakenError(Exception):
    """The directive was not written, since a newer one may exist."""


def write_directive(
    folder: Path, seq: int, content: Mapping[str, object], is_current: Callable[[], bool] = lambda: True
) -> bool:
    """Returns whether the file had to be written: it is left alone if it says the same apart from `seq`.

    A writer first removes all other drafts, and asks `is_current` only once its own exists. So one that
    stalls at any point either learns that it is out of date, or has lost its draft to the newer writer.
    """
    wanted = {"seq": seq, **{key: value for key, value in content.items() if key != "seq"}}

    def confirm() -> None:
        if not is_current():
            raise OvertakenError

    with Folder(folder) as mailbox:
        remove_drafts(mailbox)
        try:
            data = mailbox.read(DIRECTIVE)
            if data == _spell({**wanted, "seq": int(json.loads(data)["seq"])}):
                return False
        except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
            pass  # missing or tampered with
        try:
            mailbox.replace(DIRECTIVE, _spell(wanted), confirm)
        except FileNotFoundError:
            raise OvertakenError from None
    return True


def remove_drafts(mailbox: Folder) -> None:
    """Remove unfinished directives. That is safe at any time: a living writer starts again."""
    for name in os.listdir(mailbox.descriptor):
        if name.startswith(f".{DIRECTIVE}."):
            with suppress(OSError):
                os.unlink(name, dir_fd=mailbox.descriptor)


def _spell(directive: Mapping[str, object]) -> bytes:
    return json.dumps(directive, ensure_ascii=False).encode(errors="replace") + b"\n"


def make_mailbox(root: str | Path, agent_id: str, user: str | None = None) -> Path:
    """Create the agent's mailbox. With a `user`, only that user and the operators' group may open it."""
    check_agent_id(agent_id)
    layout.make_state_folder(os.fspath(root))
    folder = Path(root, layout.MAILBOXES, agent_id)
    layout.make_folder(str(folder))
    with Folder(folder) as mailbox:
        if user is not None:
            _hand_over(mailbox, user, folder.parent.stat().st_gid)
    return folder


def _hand_over(mailbox: Folder, user: str, operators: int) -> None:
    if (account := find_account(user)) is None:
        raise FixableError(f"there is no Unix user {user!r}", "create it, or correct the config")
    mode = 0o2770  # setgid: what the agent creates stays readable for operators
    status = os.fstat(mailbox.descriptor)
    if (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (account.pw_uid, operators, mode):
        return
    try:
        os.fchown(mailbox.descriptor, account.pw_uid, operators)
        os.fchmod(mailbox.descriptor, mode)
    except PermissionError:
        cause = f"only root can give a mailbox to user {user!r}"
        raise FixableError(cause, "run the monitor as root") from None
