"""Docker's log stream, turned back into what the container wrote."""

from collections.abc import Iterable, Iterator

from console.runners.docker.engine import nanoseconds

LARGEST_MESSAGE = 1024 * 1024
_HEADER = 8
_LONGEST_STAMP = 40


def messages(chunks: Iterable[bytes], *, tty: bool) -> Iterator[list[bytes]]:
    """The messages that each chunk completes: frames, or a terminal's lines.

    A bad header ends the stream, since no later frame could be found. A torn last frame is dropped.
    """
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        complete: list[bytes] = []
        if tty:
            if b"\n" in chunk:
                *lines, rest = bytes(pending).split(b"\n")
                complete = [line.removesuffix(b"\r") + b"\n" for line in lines]
                pending[:] = rest
            if len(pending) > LARGEST_MESSAGE:
                complete.append(bytes(pending))
                pending.clear()
        while not tty and len(pending) >= _HEADER:
            size = int.from_bytes(pending[4:_HEADER])
            if pending[0] > 2 or any(pending[1:4]) or size > LARGEST_MESSAGE:
                yield complete
                return
            if len(pending) < _HEADER + size:
                break
            complete.append(bytes(pending[_HEADER : _HEADER + size]))
            del pending[: _HEADER + size]
        yield complete
    if tty and pending:
        yield [bytes(pending)]


def unstamp(message: bytes) -> tuple[int | None, bytes]:
    """Split off the time that the engine puts before a message."""
    if (end := message.find(b" ", 0, _LONGEST_STAMP)) < 20:
        return None, message
    try:
        return nanoseconds(message[:end].decode()), message[end + 1 :]
    except ValueError:
        return None, message
