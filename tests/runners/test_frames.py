from itertools import chain, pairwise

from hypothesis import given
from hypothesis import strategies as st

from console.runners.docker.engine import nanoseconds
from console.runners.docker.frames import LARGEST_MESSAGE, messages, unstamp
from tests.support.docker_engine import frame, stamp

cuts = st.lists(st.integers(0, 300))
frames = st.lists(st.tuples(st.binary(max_size=40), st.sampled_from([1, 2])))


def read(data, places, tty=False):
    chunks = [data[start:end] for start, end in pairwise([0, *sorted(places), None])]
    return list(chain.from_iterable(messages(chunks, tty=tty)))


@given(frames, cuts, st.integers(0, 11))
def test_frames_survive_any_chunking_and_a_torn_end(sent, places, torn):
    data = b"".join(frame(*one) for one in sent) + frame(b"torn")[:torn]
    assert read(data, places) == [payload for payload, _ in sent]


@given(st.lists(st.lists(st.text("ab2 0-", max_size=9), min_size=1, max_size=3), max_size=4), cuts)
def test_terminal_lines_lose_their_stamps_under_any_chunking(lines, places):
    data = "".join(
        "".join(f"{stamp(number + 1)} {piece}" for piece in pieces) + "\r\n"
        for number, pieces in enumerate(lines)
    )
    text = b"".join(unstamp(message)[1] for message in read(data.encode(), places, tty=True))
    assert text.decode() == "".join("".join(pieces) + "\n" for pieces in lines)


def test_an_unfinished_terminal_line_is_given_at_once():
    prompt = f"{stamp(1)} Go on? ".encode()
    assert next(messages([prompt, b"unread"], tty=True)) == [prompt]


@given(frames, st.binary(), cuts)
def test_garbage_costs_nothing_that_came_before_it(sent, garbage, places):
    data = b"".join(frame(*one) for one in sent) + garbage
    assert read(data, places) == read(data, [])
    assert read(data, places)[: len(sent)] == [payload for payload, _ in sent]


def test_an_oversized_frame_is_refused_without_reading_on():
    chunks = iter([b"\1\0\0\0" + (LARGEST_MESSAGE + 1).to_bytes(4), b"unread"])
    assert not any(messages(chunks, tty=False)) and list(chunks) == [b"unread"]


@given(st.integers(1, 2**62), st.binary())
def test_stamps_come_off_exactly(at, text):
    assert unstamp(f"{stamp(at)} ".encode() + text) == (at, text)


@given(st.binary())
def test_text_without_a_stamp_is_kept(text):
    assert unstamp(b"x" + text) == (None, b"x" + text)


def test_times_with_short_fractions_zones_and_never():
    assert nanoseconds("1970-01-01T08:00:01.5+08:00") == 1_500_000_000
    assert nanoseconds("1970-01-01T00:00:02Z") == 2 * 10**9
    assert nanoseconds("0001-01-01T00:00:00Z") == 0
