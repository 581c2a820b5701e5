"""Which of Codex's arguments may be a command, such as `exec`."""

from collections.abc import Sequence
from itertools import pairwise

_TAKE_A_NAME = ("-C", "--cd", "--add-dir", "-p", "--profile", "-m", "--model")


def without_names(arguments: Sequence[str]) -> list[str]:
    """The arguments in their places, with a blank for each name: a folder may be named like a command."""
    return ["" if before in _TAKE_A_NAME else word for before, word in pairwise(("", *arguments))]
