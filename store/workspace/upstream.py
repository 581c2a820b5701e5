"""Changing a fleet whose bare repository is the authority: only what is pushed there lasts."""

import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from store.errors import UserError
from store.files import layout
from store.text import one_line
from store.workspace.git import fleet_branch, run_git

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
        (self.tree / ".git/info/sparse-checkout").write_text("/tasks\n/current_tasks\n/decisions\n")
        head = self._run("symbolic-ref", "--short", "HEAD").stdout.strip()
        branches = self._git("for-each-ref", "--format=%(refname:strip=3)", "refs/remotes/origin").split()
        self._branch = fleet_branch(head, branches)
        if not branches:
            return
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
        try:
            done = run_git(arguments, self.tree, self._deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise UserError(
                f"git took over {TIME_LIMIT:g} s with {layout.UPSTREAM}. "
                "Check its hooks and its disk, see whether the change arrived, then try again."
            ) from None
        output, errors = (said.decode(errors="replace") for said in (done.stdout, done.stderr))
        return subprocess.CompletedProcess(arguments, done.returncode, output, errors)


def _failure(said: str) -> UserError:
    return UserError(
        f"git could not change {layout.UPSTREAM}: {one_line(said, 400)}\nFix that, then try again."
    )
