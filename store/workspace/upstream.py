"""Changing a fleet whose bare repository is the authority: only what is pushed there lasts."""

import os
import random
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from store.errors import UserError
from store.files import layout
from store.text import one_line

T = TypeVar("T")

TIME_LIMIT = 60.0
_ATTEMPTS = 20
_OWN_IDENTITY = {"user.name": "agent-console", "user.email": "agent-console@localhost"}
_SETTINGS = (
    "core.symlinks=false",  # a link that an agent committed must not lead our writes out of the clone
    "core.hooksPath=/dev/null",
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.sparseCheckout=true",
    "core.sparseCheckoutCone=false",
    "commit.gpgSign=false",
    "push.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


def has_upstream(root: Path) -> bool:
    return os.path.lexists(root / layout.UPSTREAM)


def change_upstream(root: Path, subject: str, change: Callable[[Path], T]) -> T:
    """Make the change in a fresh clone and push it. When another push wins, make it again on top of that."""
    deadline = time.monotonic() + TIME_LIMIT
    upstream = os.path.abspath(root / layout.UPSTREAM)
    for attempt in range(_ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix="agent-console-", ignore_cleanup_errors=True) as folder:
            clone = _Clone(Path(folder), deadline)
            clone.check_out(upstream)
            result = change(clone.tree)
            if not clone.commit(subject) or clone.push():
                return result
        time.sleep(random.uniform(0, 0.02 * (attempt + 1)))
    raise UserError(
        f"Other pushes to {layout.UPSTREAM} won {_ATTEMPTS} times, so nothing was changed. "
        "Try again; if nobody is pushing, look there for a stale .lock file."
    )


class _Clone:
    def __init__(self, tree: Path, deadline: float) -> None:
        self.tree = tree
        self._deadline = deadline
        self._branch = ""

    def check_out(self, upstream: str) -> None:
        """Only the folders that we write in, so that a large project costs no more than a small one."""
        settings = (f"--config={setting}" for setting in _SETTINGS)
        self._git(
            "clone", "--shared", "--no-checkout", "--template=", "--origin=origin", *settings, upstream, "."
        )
        (self.tree / ".git/info").mkdir(exist_ok=True)
        (self.tree / ".git/info/sparse-checkout").write_text("/tasks\n/decisions\n")
        head = self._run("symbolic-ref", "--short", "HEAD").stdout.strip()
        branches = self._git("for-each-ref", "--format=%(refname:strip=3)", "refs/remotes/origin").split()
        if not branches:
            self._branch = head
            return
        # A bare repository's HEAD often names a branch that nobody ever pushed.
        choices = [name for name in (head, "main", "master") if name in branches] or branches
        if choices is branches and len(branches) > 1:
            raise UserError(
                f"The HEAD of {layout.UPSTREAM} names none of its branches. "
                "Point it at the fleet's branch with `git symbolic-ref`, then try again."
            )
        self._branch = choices[0]
        self._git("checkout", "--force", "--detach", f"refs/remotes/origin/{self._branch}")

    def commit(self, subject: str) -> bool:
        """False if nothing changed."""
        self._git("add", "--all", "--force")
        if not self._git("diff", "--cached", "--name-only"):
            return False
        identity = [
            word
            for key, value in _OWN_IDENTITY.items()
            if not self._run("config", key).stdout.strip()
            for word in ("-c", f"{key}={value}")
        ]
        self._git(*identity, "commit", "--message", one_line(subject))
        return True

    def push(self) -> bool:
        """False if another push won."""
        pushed = self._run("push", "--porcelain", "origin", f"HEAD:refs/heads/{self._branch}")
        if pushed.returncode == 0:
            return True
        said = f"{pushed.stderr} {pushed.stdout}"
        races = ("[rejected]", "cannot lock ref", "incorrect old value", "reference already exists")
        if any(race in said for race in races) and "Permission denied" not in said:
            return False
        raise _failure(said)

    def _git(self, *arguments: str) -> str:
        done = self._run(*arguments)
        if done.returncode:
            raise _failure(done.stderr.replace("Cloning into '.'...", "") or done.stdout)
        return done.stdout

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        # The repository's hooks inherit this, so it holds none of our secrets and no GIT_* variable.
        environment = {
            name: os.environ[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in os.environ
        }
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.tree,
                env=environment | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except FileNotFoundError:
            raise UserError(
                f"Changes reach {layout.UPSTREAM} through git. Install git, then try again."
            ) from None
        with process:
            try:
                output, errors = process.communicate(timeout=max(self._deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                _end_group(process)
                raise UserError(
                    f"git took over {TIME_LIMIT:g} s with {layout.UPSTREAM}. "
                    "Check its hooks and its disk, then try again: a repeat doubles nothing."
                ) from None
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


def _end_group(process: subprocess.Popen[str]) -> None:
    """SIGTERM first, on which git removes its lock files."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGKILL)


def _failure(said: str) -> UserError:
    return UserError(
        f"git could not change {layout.UPSTREAM}: {one_line(said, 400)}\nFix that, then try again."
    )
