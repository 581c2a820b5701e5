import os

import pytest

from store.files.logs import LogChange, LogFollower, last_line, tail
from store.files.screen import LONGEST_LINE


@pytest.fixture
def log(tmp_path):
    return tmp_path / "agent.log"


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def drain(follower, lines=None):
    lines = lines or []
    follower.read().apply_to(lines)
    while follower.has_more:
        follower.read().apply_to(lines)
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


def test_the_backlog_then_clean_lines(log):
    append(log, b"1\n2\n3\n" + "中".encode()[:2])
    follower = LogFollower(log, 3)
    assert follower.read().lines == ["2", "3"]
    append(log, "中".encode()[2:] + b"\x1b[0m\r\n\n")
    assert follower.read().lines == ["中", ""]
    assert follower.read().lines == []


def test_each_line_comes_once_through_rename_recreate_and_truncate(log):
    follower = LogFollower(log, 0)
    assert follower.read().lines == []
    append(log, b"a\n")
    assert follower.read().lines == ["a"]
    append(log, b"b\n")
    old = log.rename(log.with_suffix(".1"))
    append(log, b"c\n")
    assert follower.read().lines == ["b", "c"]
    append(old, b"late\n")
    append(log, b"unfinished")
    log.unlink()
    assert follower.read().lines == ["late", "unfinished"]
    append(log, b"d\n")
    assert follower.read().lines == ["d"]
    log.write_bytes(b"longer than before\n")
    assert follower.read().lines == ["longer than before"]
    log.write_bytes(b"e\n")
    assert follower.read().lines == ["e"]
    assert follower.read().lines == []


def test_a_flood_comes_in_parts_and_in_order_across_a_rename(log):
    follower = LogFollower(log, 0)
    numbers = [str(number) for number in range(200_000)]
    append(log, "\n".join([*numbers, ""]).encode())
    first = follower.read().lines
    log.rename(log.with_suffix(".1"))
    append(log, b"new\n")
    assert 0 < len(first) < len(numbers)
    assert drain(follower, first) == [*numbers, "new"]


def test_an_endless_line_is_cut(log):
    follower = LogFollower(log, 0)
    append(log, b"x" * 2_000_000 + b"\nnext\n")
    assert drain(follower) == ["x" * LONGEST_LINE + "…", "next"]


def test_a_pipe_never_blocks(log):
    os.mkfifo(log)
    follower = LogFollower(log, 5)
    assert tail(log) == ""
    assert follower.read().lines == []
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


def test_an_unfinished_line_is_given_and_then_replaced(log):
    append(log, b"one\nContinue? ")
    follower = LogFollower(log, 5)
    assert follower.read() == LogChange(0, ["one", "Continue? "])
    assert follower.read() == LogChange(0, [])
    append(log, b"yes\n")
    assert follower.read() == LogChange(1, ["Continue? yes"])


def test_redraws_do_not_use_up_the_backlog(log):
    append(log, b"start\n0\n" + b"".join(b"\x1b[1A\x1b[2K%d\n" % n for n in range(500)))
    assert drain(LogFollower(log, 2)) == ["start", "499"]


def test_a_long_event_stays_whole(log):
    follower, event = LogFollower(log, 0), '{"text": "' + "x" * 600_000 + '"}'
    follower.read()
    append(log, event.encode() + b"\n")
    assert drain(follower) == [event]


def test_a_masked_key_keeps_the_count_of_lines(log):
    key = b"-----BEGIN PRIVATE KEY-----\n" + (b"A" * 64 + b"\n") * 3 + b"-----END PRIVATE KEY-----\n"
    append(log, key + b"1%")
    follower = LogFollower(log, 10)
    lines = drain(follower)
    append(log, b"\r2%")
    assert "AAAA" not in "".join(lines)
    assert drain(follower, lines)[-2:] == ["-----END PRIVATE KEY-----", "2%"]
