import fcntl
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from console.effects.locks import lock_path, locked

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture
def root():
    """A workspace that anyone can read."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def as_released(root, name):
    with locked(root, name):
        lock_path(root, name).chmod(0o644)
        lock_path(root, name).parent.chmod(0o755)
    return lock_path(root, name)


@contextmanager
def held_by_a_reader(path, *flags):
    command = ["flock", *flags, path, "sh", "-c", "echo; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **NOBODY) as reader:
        yield bool(reader.stdout.readline())


@pytest.mark.parametrize(("folder", "file"), [(0o755, 0o600), (0o750, 0o600), (0o775, 0o660), (0o777, 0o666)])
def test_only_writers_can_open_a_lock(root, folder, file):
    root.chmod(folder)
    with locked(root, "a") as first, locked(root, "a") as second:
        assert first
        assert not second
    assert lock_path(root, "a").stat().st_mode & 0o777 == file


def test_a_released_lock_file_is_swapped_for_one_that_no_reader_has_open(root):
    with open(as_released(root, "a")) as kept_open:
        with locked(root, "a") as is_ours:
            assert is_ours
        fcntl.flock(kept_open, fcntl.LOCK_EX)
        with locked(root, "a") as is_ours:
            assert is_ours


def test_a_released_monitor_keeps_its_lock(root):
    with open(as_released(root, "monitor"), "r+") as theirs:
        fcntl.flock(theirs, fcntl.LOCK_EX)
        with locked(root, "monitor", wait=0.02) as is_ours:
            assert not is_ours


@pytest.mark.needs_root
@pytest.mark.skipif(not shutil.which("flock"), reason="flock is not installed")
@pytest.mark.parametrize("flag", ["--exclusive", "--shared"])
def test_a_reader_who_holds_a_released_lock_file_blocks_nothing(root, flag):
    path = as_released(root, "directives")
    with held_by_a_reader(path, flag) as is_held:
        assert is_held
        with locked(root, "directives") as is_ours:
            assert is_ours
    with held_by_a_reader(path, flag) as is_held:
        assert not is_held
