"""Docker's log stream, turned back into what the container wrote."""

from collections.abc import Iterable, Iterator

from console.runners.docker.engine import nanoseconds

LARGEST_MESSAGE = 1024 * 1024
_HEADER = 8
_LONGEST_STAMP = 40


def messages(chunks: Iterable[bytes], *, tty: bool) -> Iterator[list[bytes]]:
    """The messages that each chunk completes, each with its stamp."""
    return _terminal_pieces(chunks) if tty else _frames(chunks)


def _frames(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """A bad header ends the stream, since no later frame could be found. A torn last frame is dropped."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        complete: list[bytes] = []
        while len(pending) >= _HEADER:
            size = int.from_bytes(pending[4:_HEADER])
            if pending[0] > 2 or any(pending[1:4]) or size > LARGEST_MESSAGE:
                yield complete
                return
            if len(pending) < _HEADER + size:
                break
            complete.append(bytes(pending[_HEADER : _HEADER + size]))
            del pending[: _HEADER + size]
        yield complete


def _terminal_pieces(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """A terminal's stream has no frames. A line begins with a stamp, which is repeated after each 16 KiB."""
    pending = b""
    stamp: bytes | None = None  # of the line under way
    for chunk in chunks:
        *lines, pending = (pending + chunk).split(b"\n")
        pieces = []
        for line in lines:
            stamp = _stamp_of(line) if stamp is None else stamp
            pieces.append(stamp + line.replace(stamp, b"").removesuffix(b"\r") + b"\n")
            stamp = None
        if stamp is None and (b" " in pending or len(pending) > _LONGEST_STAMP):
            stamp = _stamp_of(pending)
        if stamp is not None:
            text, pending = _settled(pending, stamp)
            if text:
                pieces.append(stamp + text)
        yield pieces
    if pending:
        yield [(stamp or b"") + pending]


def _settled(unfinished: bytes, stamp: bytes) -> tuple[bytes, bytes]:
    """The text that is certain, and the end that may yet become a stamp or a line's ending."""
    *whole, last = unfinished.split(stamp) if stamp else [unfinished]
    beginnings = [b"\r", *(stamp[:size] for size in range(1, len(stamp)))]
    held = max((beginning for beginning in beginnings if last.endswith(beginning)), key=len, default=b"")
    return b"".join(whole) + last.removesuffix(held), held


def _stamp_of(line: bytes) -> bytes:
    return line[: len(line) - len(unstamp(line)[1])]


def unstamp(message: bytes) -> tuple[int | None, bytes]:
    """Split off the time that the engine puts before a message."""
    if (end := message.find(b" ", 0, _LONGEST_STAMP)) < 20:
        return None, message
    try:
        return nanoseconds(message[:end].decode()), message[end + 1 :]
    except ValueError:
        return None, message
