"""Our side of a mailbox: making it, and telling its agent what to do."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from store.errors import FixableError
from store.files import layout
from store.files.accounts import find_account
from store.mailbox.folder import DIRECTIVE, Folder
from store.mailbox.identity import check_agent_id


def write_directive(folder: Path, seq: int, content: Mapping[str, object]) -> bool:
    """Write the directive, unless it says the same apart from `seq`. Returns whether it was written."""
    wanted = {"seq": seq, **{key: value for key, value in content.items() if key != "seq"}}
    with Folder(folder) as mailbox:
        try:
            data = mailbox.read(DIRECTIVE)
            if data == _spell({**wanted, "seq": int(json.loads(data)["seq"])}):
                return False
        except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
            pass  # missing or tampered with
        mailbox.replace(DIRECTIVE, _spell(wanted))
    return True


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
