import json
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.mailbox import inbox as inbox_module
from store.mailbox.inbox import Refusal, inbox_signature, is_drained, read_inbox, rotate_inbox
from store.mailbox.outgoing import append_line
from store.records.reports import Checkin

LATER = timedelta(minutes=5)


def line(number):
    return json.dumps({"type": "progress", "tokens": number}) + "\n"


class Reader:
    def __init__(self, folder):
        self.folder, self.inbox, self.cursor = folder, folder / "inbox.jsonl", None

    def append(self, text):
        with self.inbox.open("a") as file:
            file.write(text)

    def read(self, ahead=timedelta(0)):
        batch = read_inbox(self.folder, self.cursor, datetime.now(UTC) + ahead)
        self.cursor = batch.cursor
        return batch

    def drain(self):
        found = []
        while True:
            batch = self.read()
            found += [item.cause if isinstance(item, Refusal) else item.tokens for item in batch.items]
            if not batch.more:
                return found

    def rotate(self, ahead=timedelta(0)):
        rotate_inbox(self.folder, self.cursor, datetime.now(UTC) + ahead)

    def is_drained(self):
        return is_drained(str(self.folder), self.cursor)


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "box").mkdir()
    return Reader(tmp_path / "box")


@pytest.fixture
def small_inboxes(monkeypatch):
    monkeypatch.setattr(inbox_module, "ROTATE_AT", 50)


def test_lines_count_once(reader):
    assert reader.drain() == []
    assert reader.cursor is None
    assert reader.is_drained()
    assert inbox_signature(str(reader.folder)) is None
    reader.append(line(1) + "\n" + line(2))
    assert not reader.is_drained()
    assert reader.drain() == [1, 2]
    cursor = reader.cursor
    assert reader.is_drained()
    assert reader.drain() == []
    assert reader.cursor == cursor


def test_times_are_moved_to_the_fleets_clock(reader):
    now, skew = datetime(2026, 3, 1, 12, tzinfo=UTC), timedelta(hours=-2)
    reader.append('{"type": "checkin", "at": "2026-03-01T13:00:00Z"}\n' + line(1))
    for written, expected in ((now + timedelta(minutes=110), -10), (now + timedelta(days=9), 0)):
        os.utime(reader.inbox, (0, written.timestamp()))
        stated, unstated = read_inbox(reader.folder, None, now, skew).items
        assert stated.at == now - timedelta(hours=1)
        assert unstated.at == now + timedelta(minutes=expected)


def test_a_torn_line_does_not_take_the_next_with_it(reader):
    reader.append('{"type": "tool_call", "input": {"a": "b')
    assert reader.drain() == []
    reader.append(line(1) + line(2).strip() + line(3))
    torn, *rest = reader.drain()
    assert "torn" in torn
    assert rest == [1, 2, 3]


def test_an_unfinished_line_waits_and_is_then_a_problem(reader):
    reader.append(line(1)[:10])
    assert reader.read().problem is None
    assert "unfinished" in reader.read(LATER).problem
    assert not reader.is_drained()
    reader.append(line(1)[10:-1])
    assert reader.drain() == [1]
    reader.append("\n")
    assert reader.drain() == []


@pytest.mark.parametrize("size", [300_000, 3_000_000])
def test_an_oversized_line_is_refused_once(reader, size):
    reader.append(line(1) + "x" * size)
    first, refusal = reader.drain()
    reader.append("x" * size + "\n" + line(2))
    assert first == 1
    assert "longer than" in refusal
    assert reader.drain() == [2]


def test_a_flood_is_read_a_little_at_a_time(reader):
    reader.append("".join(map(line, range(20_000))))
    batch = reader.read()
    assert 0 < len(batch.items) <= 500
    assert batch.more is True
    assert reader.drain() == list(range(len(batch.items), 20_000))


@pytest.mark.parametrize("name", ["inbox.jsonl", "inbox.draining"])
@pytest.mark.parametrize("plant", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("../other")])
def test_only_plain_files_are_read(reader, name, plant):
    (reader.folder.parent / "other").write_text(line(1))
    plant(reader.folder / name)
    batch = reader.read()
    assert batch.items == ()
    assert "not a plain file" in batch.problem
    assert not reader.is_drained()


def test_a_linked_mailbox_is_not_followed(reader, tmp_path):
    reader.append(line(1))
    (tmp_path / "link").symlink_to(reader.folder)
    batch = Reader(tmp_path / "link").read()
    assert batch.items == ()
    assert "not a folder" in batch.problem
    with pytest.raises(OSError, match="not a folder"):
        append_line(f"{tmp_path}/link/", {"type": "checkin"})


@pytest.mark.parametrize("numbers", [[7], [7, 8], [7, 8, 9]])
def test_a_file_rewritten_in_its_own_inode_is_read_from_the_start(reader, numbers):
    reader.append(line(1) + line(2))
    reader.drain()
    reader.inbox.write_text("".join(map(line, numbers)))
    assert reader.drain() == numbers


def test_one_same_checkin_written_over_itself_is_a_sign_of_life(reader):
    for moment in (1000, 2000):
        reader.inbox.write_text('{"type": "checkin"}\n')
        os.utime(reader.inbox, (moment, moment))
        assert reader.read().items == (Checkin(datetime.fromtimestamp(moment, UTC)),)
        assert reader.read().items == ()


def test_a_copied_workspace_repeats_nothing(reader, tmp_path):
    reader.append(line(1))
    reader.drain()
    copy = Reader(shutil.copytree(reader.folder, tmp_path / "copy"))
    copy.cursor = reader.cursor
    copy.append(line(2))
    assert copy.drain() == [2]


def test_rotation_keeps_draining_for_a_late_writer(reader, small_inboxes):
    reader.append(line(1) + line(2))
    reader.drain()
    draining = reader.folder / "inbox.draining"
    with reader.inbox.open("a") as late:
        reader.rotate()
        reader.append(line(3))
        assert reader.drain() == [3]
        reader.rotate(LATER if sys.platform == "linux" else timedelta(0))
        late.write(line(4))
    reader.rotate(LATER)
    assert reader.drain() == [4]
    reader.rotate()
    assert draining.exists()
    assert not reader.is_drained()
    reader.rotate(LATER)
    assert not draining.exists()
    assert reader.drain() == []
    assert reader.is_drained()


def test_a_torn_end_does_not_keep_a_rotated_file(reader, small_inboxes):
    reader.append(line(1) + line(2) + '{"ty')
    reader.drain()
    reader.rotate()
    assert [type(item) for item in reader.read(LATER).items] == [Refusal]
    reader.rotate(LATER)
    assert list(reader.folder.iterdir()) == []


@given(st.lists(st.sampled_from(["write", "write", "read", "read and die", "rotate"]), min_size=15))
def test_identical_lines_count_once_in_any_order_of_events(steps):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(inbox_module, "ROTATE_AT", 1)
        reader, found = Reader(Path(folder)), []
        for step in steps:
            if step == "write":
                reader.append(line(1))
            elif step == "read":
                found += reader.drain()
            elif step == "rotate":
                reader.rotate(LATER)
            else:
                read_inbox(reader.folder, reader.cursor, datetime.now(UTC))
        found += [] if reader.is_drained() else reader.drain()
        assert found == [1] * steps.count("write")


def test_real_writers_lose_nothing_across_rotations(reader, small_inboxes):
    script = (
        "import sys; from store.mailbox.outgoing import append_line\n"
        "for n in range(1000):\n"
        "    append_line(sys.argv[1], {'type': 'progress', 'tokens': n * 3 + int(sys.argv[2])})"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, reader.folder, str(n)]) for n in range(3)]
    found = []
    try:
        while any(writer.poll() is None for writer in writers):
            found += reader.drain()
            reader.rotate()
    finally:
        assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sorted(found + reader.drain()) == list(range(3000))
