"""What is kept of an agent's recent tool calls."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Call:
    key: str
    """A short digest of the tool, its input and its result."""
    failed: bool = False
    polling: bool = False
    words: str = ""
    """The call and its result for people. Kept only for a call that repeats another."""
