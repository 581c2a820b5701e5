"""Asks git about an agent's folder, in bounded time, and trusting nothing that the agent can write.

A repository's config can name programs: hooks, filters, an fsmonitor, a signature checker, a remote to
fetch from. Only `rev-parse`, which runs none of them, sees that config. All else uses an empty git folder
of our own, which borrows the repository's objects and index.
"""

import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from console.effects.run_command import run_command
from store.errors import UserError
from store.files.accounts import other_account

PATIENCE_SECONDS = 5.0
"""For all that is asked of one `Repository`."""
_SETTINGS = ("--no-pager", "--no-optional-locks", "-c", "safe.directory=*", "-c", "core.fsmonitor=false")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHA256 = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


class GitError(UserError):
    """Git gave no answer."""


class SlowGitError(GitError):
    def __init__(self) -> None:
        super().__init__(f"git took more than {PATIENCE_SECONDS:g}s")


def is_in_repository(folder: Path) -> bool:
    """An empty `.git` folder is no repository, to git either."""
    marks = (each / ".git" for each in (folder, *folder.parents))
    return any(os.path.isfile(mark) or os.path.lexists(mark / "HEAD") for mark in marks)


class Repository:
    """Making one, and each method, may raise GitError. Git runs as `user`."""

    def __init__(self, folder: Path, user: str | None, cancel: threading.Event) -> None:
        self._folder, self._cancel = folder, cancel
        self._user = user if other_account(user) else None
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        places = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        lines = self._git(("rev-parse", *places, "--revs-only", "HEAD"), {}).splitlines()
        if len(lines) not in (3, 4) or not all(map(_COMMIT.fullmatch, lines[3:])):
            raise GitError("git does not say where its repository is")
        self._top, self._own, self._common = (folder / line for line in lines[:3])
        self.commit = lines[3] if lines[3:] else None

    def dirty_files(self) -> list[str]:
        """Changed, deleted and untracked files under the folder, by their paths from it."""
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
        entries = self._ask("status", *options, "--", ".").split("\0")
        return [os.path.relpath(self._top / entry[3:], self._folder) for entry in entries if entry]

    def commits_between(self, old: str, new: str, most: int) -> tuple[list[str], list[str]]:
        """The commits that `new` has gained and those that it has lost, as hash and subject, newest first."""
        options = ("--left-right", f"--max-count={most}", "-z", "--format=%m%h %<(300,trunc)%s")
        entries = self._ask("log", *options, "--end-of-options", f"{old}...{new}", "--").split("\0")
        return (
            [entry[1:] for entry in entries if entry.startswith(">")],
            [entry[1:] for entry in entries if entry.startswith("<")],
        )

    def _ask(self, *arguments: str) -> str:
        try:
            with self._own_git_folder() as folder:
                places = {
                    "GIT_DIR": folder,
                    "GIT_WORK_TREE": self._top,
                    "GIT_INDEX_FILE": self._own / "index",
                    "GIT_OBJECT_DIRECTORY": self._common / "objects",
                }
                return self._git(arguments, {name: str(path) for name, path in places.items()})
        except OSError as error:
            raise GitError(f"git has no temporary folder: {error.strerror}") from error

    @contextmanager
    def _own_git_folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="agent-console-git-") as name:
            folder = Path(name)
            (folder / "refs").mkdir()
            (folder / "info").mkdir()
            (folder / "HEAD").write_text(self.commit or "ref: refs/heads/unborn")
            (folder / "config").write_text(_SHA256 if len(self.commit or "") == 64 else "")
            for path in (folder, *folder.iterdir()):
                path.chmod(0o755)  # for the agent's user, whatever our umask
            for borrowed in ("shallow", "info/exclude"):
                (folder / borrowed).symlink_to(self._common / borrowed)
            for shared_index in self._own.glob("sharedindex.*"):
                (folder / shared_index.name).symlink_to(shared_index)
            yield folder

    def _git(self, arguments: Sequence[str], places: Mapping[str, str]) -> str:
        # A relative entry of PATH would find a `git` in the agent's folder.
        path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        env = {"PATH": path, "HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": ""}
        ran = run_command(
            ("git", *_SETTINGS, *arguments),
            cwd=self._folder,
            env={**env, **places},
            timeout=timedelta(seconds=max(0.0, self._deadline - time.monotonic())),
            user=self._user,
            cancel=self._cancel,
        )
        if ran.ok:
            return ran.stdout
        if time.monotonic() >= self._deadline:
            raise SlowGitError
        raise GitError((ran.problem or "").partition(";")[0])  # its advice is for commands in the config
