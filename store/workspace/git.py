"""Running git on a fleet's bare repository, which its agents can write."""

import os
import signal
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from store.errors import UserError
from store.files import layout


def run_git(
    arguments: Sequence[str],
    folder: Path,
    seconds: float,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Raises TimeoutExpired, once git and all that it started have been ended."""
    # The repository's hooks inherit this, so it holds none of our secrets and no GIT_* variable of ours.
    environment = {
        name: os.environ[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in os.environ
    }
    try:
        process = subprocess.Popen(
            ["git", *arguments],
            cwd=folder,
            env={**environment, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(variables or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise UserError(f"{layout.UPSTREAM} is reached through git. Install git, then try again.") from None
    with process:
        try:
            output, errors = process.communicate(given, timeout=max(seconds, 0))
        except subprocess.TimeoutExpired:
            _end_group(process)
            raise
    return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


def fleet_branch(head: str, branches: Collection[str]) -> str:
    """A bare repository's HEAD often names a branch that nobody ever pushed."""
    for name in (head, "main", "master"):
        if name in branches:
            return name
    if len(branches) > 1:
        raise UserError(
            f"The HEAD of {layout.UPSTREAM} names none of its branches. "
            "Point it at the fleet's branch with `git symbolic-ref`, then try again."
        )
    return next(iter(branches), head)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM first, on which git removes its lock files."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGKILL)
