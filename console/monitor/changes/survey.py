"""Looks at what an agent would run with now. It may be slow, so it belongs on a worker."""

import hashlib
import os
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

from console.config.environment import environment_of
from console.config.model import AgentConfig, Config
from console.monitor.changes.repository import GitError, Repository, SlowGitError, is_in_repository
from console.runners.registry import runner_type
from store.errors import UserError
from store.files import layout
from store.files.safe_files import open_regular
from store.records.snapshots import Checkout, RunSnapshot
from store.sizes import MEGABYTE, short_size

MOST_COMMITS = 100
_MOST_DIRTY_FILES = 500
_READ_UP_TO = 128 * 1024
"""A larger file is known by its size and time."""
_SLOW_FOLDER_RESTS_SECONDS = 300.0
_LITTLE_ROOM, _LITTLE_SHARE = 1024 * MEGABYTE, 0.05
_NOT_KEYS = {
    "id",
    "runner",
    "policy",
    "sets_activity_timeout",
    "replica_of",
    "replica",
    "warnings",
    "selected_by",
}
_OF_THE_LOGIN = (
    *("SSH_", "XDG_SESSION_", "TMUX", "TERM", "COLORTERM", "WINDOWID", "GPG_TTY", "SUDO_"),
    *("INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "SHLVL", "PWD", "OLDPWD", "LS_COLORS"),
)
"""How the names begin that differ whenever the monitor is started anew."""
_FLEETS_OWN = (layout.STATE, layout.CONFIG, layout.CRASH_HISTORY)
_FLEETS_PAPERS = ("tasks", "current_tasks", "decisions")

_GitAnswer = tuple[str | None, list[str] | None, str | None]
"""The commit, the dirty files, and what is missing of these."""


class Surveyor:
    def __init__(self, root: Path, cancel: threading.Event) -> None:
        self._root, self._cancel = Path(os.path.realpath(root)), cancel
        self._slow_until: dict[Path, float] = {}
        self._checkouts: dict[tuple[Path, str | None], _GitAnswer] = {}
        self._commits: dict[tuple[Path, str, str], tuple[list[str], list[str]] | None] = {}
        self._files: dict[Path, object] = {}

    def start_over(self) -> None:
        """Until this is called, agents that share a folder share what was read of it."""
        self._checkouts.clear()
        self._commits.clear()
        self._files.clear()

    def snapshot(self, config: Config, entry: AgentConfig, salt: str) -> RunSnapshot:
        assert entry.runner is not None
        runner = runner_type(entry.runner.kind)
        keys = {name: value for name, value in entry if name not in _NOT_KEYS} | dict(entry.runner.settings)
        keys |= {"env": sorted(entry.env.items())} | asdict(entry.policy or config.policy)
        snapshot = RunSnapshot(_digests(keys, salt))
        try:
            env = environment_of(config, entry, os.environ).values if runner.runs_command else {}
            found = runner.inventory(entry.runner, entry.command, entry.cwd, env)
        except (UserError, OSError) as error:
            snapshot = replace(snapshot, gaps=(f"variables and versions ({str(error).splitlines()[0]})",))
        else:
            variables = {
                name: value
                for name, value in {**env, **found.variables}.items()
                if name != "_" and not (name.startswith(_OF_THE_LOGIN) and value == os.environ.get(name))
            }
            programs = {name: self.file_digest(path, salt) for name, path in found.files.items()}
            snapshot = replace(
                snapshot,
                variables=_digests(variables, salt),
                versions=dict(found.versions),
                programs=programs,
                gaps=found.gaps,
            )
        return self._with_checkout(snapshot, entry, salt) if runner.runs_command else snapshot

    def commits_between(self, entry: AgentConfig, old: str, new: str) -> tuple[list[str], list[str]] | None:
        """Those gained and those lost, or None if git cannot tell."""
        key = (entry.cwd, old, new)
        if key not in self._commits:
            self._commits[key] = None
            with suppress(GitError):
                repository = Repository(entry.cwd.resolve(), entry.user, self._cancel)
                self._commits[key] = repository.commits_between(old, new, MOST_COMMITS)
        return self._commits[key]

    def file_digest(self, path: Path, salt: str) -> str:
        if path not in self._files:
            self._files[path] = _state_of(path)
        return _digest(self._files[path], salt)

    def full_disks(self, entry: AgentConfig) -> Iterator[str]:
        seen = set()
        for folder in (entry.cwd, self._root, tempfile.tempdir or "/tmp"):
            with suppress(OSError):
                if (device := os.stat(folder).st_dev) in seen:
                    continue
                seen.add(device)
                usage, files = shutil.disk_usage(folder), os.statvfs(folder)
                if usage.free < min(_LITTLE_ROOM, usage.total * _LITTLE_SHARE):
                    yield f"disk nearly full: {short_size(usage.free)} free at {folder}"
                elif files.f_favail < min(1000, files.f_files * _LITTLE_SHARE):
                    yield f"disk nearly full: room for {files.f_favail} more files at {folder}"

    def _with_checkout(self, snapshot: RunSnapshot, entry: AgentConfig, salt: str) -> RunSnapshot:
        folder = Path(os.path.realpath(entry.cwd))
        if not is_in_repository(folder):
            return replace(snapshot, gaps=(*snapshot.gaps, "other files (its folder is not in git)"))
        if (folder, entry.user) not in self._checkouts:
            self._checkouts[folder, entry.user] = self._ask_git(folder, entry.user)
        commit, names, gap = self._checkouts[folder, entry.user]
        dirty = None if names is None else {name: self.file_digest(folder / name, salt) for name in names}
        checkout = Checkout(commit, dirty) if commit or dirty is not None else None
        return replace(snapshot, checkout=checkout, gaps=(*snapshot.gaps, gap) if gap else snapshot.gaps)

    def _ask_git(self, folder: Path, user: str | None) -> _GitAnswer:
        commit, is_resting = None, time.monotonic() < self._slow_until.get(folder, 0.0)
        try:
            repository = Repository(folder, user, self._cancel)
            commit = repository.commit
            if is_resting:
                raise SlowGitError
            names = repository.dirty_files()
        except GitError as error:
            if isinstance(error, SlowGitError) and not is_resting:
                self._slow_until[folder] = time.monotonic() + _SLOW_FOLDER_RESTS_SECONDS
            return commit, None, f"{'uncommitted files' if commit else 'its repository'} ({error})"
        wanted = (name for name in names if not self._is_noise(folder / name))
        names = list(islice(wanted, _MOST_DIRTY_FILES + 1))
        if len(names) > _MOST_DIRTY_FILES:
            return commit, None, f"uncommitted files (there are more than {_MOST_DIRTY_FILES})"
        return commit, names, None

    def _is_noise(self, path: Path) -> bool:
        """Whether Python or the fleet itself wrote it. Of the config, the agent's own entry is compared."""
        own = (*_FLEETS_OWN, *_FLEETS_PAPERS) if path.suffix == ".md" else _FLEETS_OWN
        return "__pycache__" in path.parts or any(path.is_relative_to(self._root / name) for name in own)


def _state_of(path: Path) -> object:
    """It follows no link, and opens nothing but a small regular file."""
    try:
        found = path.lstat()
        if not stat.S_ISREG(found.st_mode) or found.st_size > _READ_UP_TO:
            return found.st_mode, found.st_size, found.st_mtime_ns
        with open_regular(path, follow_links=False) as file:
            return found.st_mode, hashlib.blake2b(file.read(_READ_UP_TO)).digest()
    except OSError as error:
        return error.errno


def _digests(values: Mapping[str, object], salt: str) -> dict[str, str]:
    return {name: _digest((name, value), salt) for name, value in values.items()}


def _digest(value: object, salt: str) -> str:
    """Short, since it only has to tell a value from the one before it."""
    return hashlib.blake2b(ascii(value).encode(), key=salt.encode(), digest_size=4).hexdigest()
