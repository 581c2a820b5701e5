"""Removes the small files that a kill leaves between a commit and the tidying after it."""

import fcntl
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from console.effects.locks import lock_path
from console.workspace.workspace import Workspace
from store.files import layout
from store.files.safe_files import open_regular
from store.mailbox.directive import remove_drafts
from store.mailbox.folder import DIRECTIVE, Folder

_DRAFT_ABANDONED_SECONDS = 3600.0


def clear_leftovers(workspace: Workspace) -> None:
    root, fleet = workspace.root, workspace.fleet
    # Listed first: a file is made only after its record is committed, so the store then knows of them all.
    run_files = list((root / layout.RUNS).glob("*.*"))
    job_locks = list(lock_path(root, "job-").parent.glob("job-*"))
    with workspace.store.lock:
        workspace.store.refresh()
        runs = {agent.runs.current.id for agent in fleet.agents.values() if agent.runs.current}
        jobs = {f"job-{job_id}" for job_id in fleet.jobs}
    _remove(path for path in run_files if path.stem not in runs and not _is_in_use(path.with_suffix(".run")))
    _remove(path for path in job_locks if path.name not in jobs)
    with suppress(OSError):
        before = time.time() - _DRAFT_ABANDONED_SECONDS
        _remove(path for path in (root / layout.STATE).glob(".draft-*") if path.lstat().st_mtime < before)
    for draft in (root / layout.MAILBOXES).glob(f"*/.{DIRECTIVE}.*"):
        with suppress(OSError), Folder(draft.parent) as mailbox:  # never through a link
            remove_drafts(mailbox)


def _is_in_use(journal: Path) -> bool:
    """A living wrapper holds its lock. Ours may be the wrong database, and the right one will want it."""
    try:
        with open_regular(journal, follow_links=False) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
