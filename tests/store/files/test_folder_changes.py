import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from store.files import folder_changes
from store.files.folder_changes import FolderChanges

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, any file may always have changed")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def changes(folder):
    with closing(FolderChanges(folder)) as changes:
        assert changes.take() is None
        yield changes


def test_each_change_is_named_once(folder, changes):
    assert changes.take() == set()
    (folder / "a.log").write_text("x")
    assert changes.take() == {"a.log"}
    (folder / "a.log").rename(folder / "b.log")
    assert changes.take() == {"a.log", "b.log"}
    assert changes.take() == set()


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(path.with_name("old"))])
def test_a_folder_that_is_replaced_is_followed(folder, changes, remove):
    remove(folder)
    folder.mkdir()
    assert changes.take() is None
    (folder / "a.log").touch()
    assert changes.take() == {"a.log"}


def test_anything_may_have_changed_in_a_missing_folder(folder, changes):
    folder.rmdir()
    assert [changes.take(), changes.take(), changes.descriptor] == [None] * 3


def test_an_overflow_loses_no_change(folder, changes):
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if queue > 100_000:
        pytest.skip("this system's queue is too long to fill")
    with (folder / "a").open("wb", 0) as one, (folder / "b").open("wb", 0) as other:
        for _ in range(queue):
            one.write(b".")
            other.write(b".")
    (folder / "last.log").touch()
    assert changes.take() is None


def test_now_and_then_events_are_not_trusted(folder, monkeypatch):
    monkeypatch.setattr(folder_changes, "_ALL_EVERY_SECONDS", 0)
    with closing(FolderChanges(folder)) as changes:
        assert [changes.take(), changes.take()] == [None, None]
