import os

import pytest

from store.files.logs import LONGEST_LINE, LogFollower, last_line, tail


@pytest.fixture
def log(tmp_path):
    return tmp_path / "agent.log"


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def drain(follower):
    lines = follower.read()
    while follower.has_more:
        lines += follower.read()
    return lines


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "one\ntwo\n!\ufffd\n"),
        ({"lines": 2}, "two\n!\ufffd\n"),
        ({"limit": 7}, "two\n!\ufffd\n"),
        ({"limit": 6}, "!\ufffd\n"),
        ({"limit": 2}, "\ufffd\n"),
        ({"start": 5}, "wo\n!\ufffd\n"),
        ({"start": 11}, ""),
        ({"start": 99}, "one\ntwo\n!\ufffd\n"),
    ],
)
def test_tail(log, options, expected):
    append(log, b"one\ntwo\n!\xff\n")
    assert tail(log, **options) == expected


def test_the_backlog_then_complete_clean_lines(log):
    append(log, b"1\n2\n3\n" + "中".encode()[:2])
    follower = LogFollower(log, 2)
    assert follower.read() == ["2", "3"]
    append(log, "中".encode()[2:] + b"\x1b[2J\r\n\n")
    assert follower.read() == ["中", ""]
    assert follower.read() == []


def test_each_line_comes_once_through_rename_recreate_and_truncate(log):
    follower = LogFollower(log, 0)
    assert follower.read() == []
    append(log, b"a\n")
    assert follower.read() == ["a"]
    append(log, b"b\n")
    old = log.rename(log.with_suffix(".1"))
    append(log, b"c\n")
    assert follower.read() == ["b", "c"]
    append(old, b"late\n")
    append(log, b"unfinished")
    log.unlink()
    assert follower.read() == ["late"]
    append(log, b"d\n")
    assert follower.read() == ["unfinished", "d"]
    log.write_bytes(b"longer than before\n")
    assert follower.read() == ["longer than before"]
    log.write_bytes(b"e\n")
    assert follower.read() == ["e"]
    assert follower.read() == []


def test_a_flood_comes_in_parts_and_in_order_across_a_rename(log):
    follower = LogFollower(log, 0)
    numbers = [str(number) for number in range(200_000)]
    append(log, "\n".join([*numbers, ""]).encode())
    first = follower.read()
    log.rename(log.with_suffix(".1"))
    append(log, b"new\n")
    assert 0 < len(first) < len(numbers)
    assert first + drain(follower) == [*numbers, "new"]


def test_an_endless_line_is_cut(log):
    follower = LogFollower(log, 0)
    append(log, b"x" * 2_000_000 + b"\nnext\n")
    assert drain(follower) == ["x" * LONGEST_LINE + "…", "next"]


def test_a_pipe_never_blocks(log):
    os.mkfifo(log)
    follower = LogFollower(log, 5)
    assert tail(log) == ""
    assert follower.read() == []
    assert follower.problem == "a named pipe, not a regular file"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (b"one\ntwo\n\n  \n", "two"),
        (b"one\nContinue? [y/N] ", "Continue? [y/N]"),
        (b"one\n 10%\r\x1b[32m 90%\x1b[0m\r", "90%"),
        (b"API_KEY=abcdef123456\n", "API_KEY=***"),
        pytest.param(b"." * 100_000 + b"end", "…" + "." * 496 + "end", id="endless"),
        (b"", ""),
    ],
)
def test_last_line(log, output, expected):
    append(log, output)
    assert last_line(log) == expected
