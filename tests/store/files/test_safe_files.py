import errno
import os
import stat

import pytest

from store.files import safe_files
from store.files.safe_files import create_file, open_regular, read_text, replace_file
from tests.store.workspace.samples import files, put


def test_a_link_can_be_refused(tmp_path):
    (tmp_path / "link").symlink_to(put(tmp_path, "file", "x"))
    assert read_text(tmp_path / "link", 1) == "x"
    with pytest.raises(OSError, match="symbolic link"):
        open_regular(tmp_path / "link", follow_links=False)


@pytest.fixture(params=["unnamed", "draft", "draft without hard links"])
def method(request, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param != "unnamed":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    if request.param == "draft without hard links":
        monkeypatch.setattr(os, "link", refuse)


def test_create_never_overwrites_and_shares_like_the_folder(tmp_path, method):
    tmp_path.chmod(0o770)
    create_file(tmp_path / "a/b.md", "first")
    with pytest.raises(FileExistsError):
        create_file(tmp_path / "a/b.md", "second")
    assert (tmp_path / "a/b.md").read_text() == "first"
    assert stat.S_IMODE((tmp_path / "a/b.md").stat().st_mode) == 0o660
    assert files(tmp_path) == ["a/b.md"]


def test_nothing_shows_in_the_folder_while_writing_or_after_a_full_disk(tmp_path, method, monkeypatch):
    (tmp_path / ".agent-console").mkdir()
    old = put(tmp_path, "tasks/old.md", "old")
    seen = []

    def full_disk(_):
        seen.append(files(tmp_path / "tasks"))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(safe_files.os, "fsync", full_disk)
    for write, path in ((create_file, tmp_path / "tasks/new.md"), (replace_file, old)):
        with pytest.raises(OSError, match="No space"):
            write(path, "new")
    assert seen == [["old.md"], ["old.md"]]
    assert files(tmp_path) == ["tasks/old.md"]
    assert old.read_text() == "old"


def test_replace_keeps_the_mode_and_the_link(tmp_path):
    file = put(tmp_path, "file", "old")
    file.chmod(0o604)
    (tmp_path / "link").symlink_to(file)
    replace_file(tmp_path / "link", "new")
    assert file.read_text() == "new"
    assert stat.S_IMODE(file.stat().st_mode) == 0o604
