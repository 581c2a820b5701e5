"""Inbox lines that an agent prints, where it shares no disk with its monitor. Light to import."""

import os

MARK = b"agent-console: "
OUTPUT = "AGENT_CONSOLE_OUTPUT"
"""Names the file, such as /proc/1/fd/1, to which our own commands print in place of the inbox."""


def print_line(path: str, line: bytes) -> None:
    """The carriage return parts it from a line that the agent has yet to finish."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOCTTY)
    with open(descriptor, "wb") as output:
        output.write(b"\r" + MARK + line)


def split_printed(line: bytes) -> tuple[bytes, bytes | None]:
    """The agent's own output, and the inbox line. A mark that is only quoted in the output begins none."""
    before, mark, rest = (b"\r" + line).partition(b"\r" + MARK + b"{")
    if not mark:
        return line, None
    unfinished = before.strip(b"\r")
    return unfinished and unfinished + b"\n", b"{" + rest.rstrip()
