"""A request as a person must read it to judge it: nothing that could run is hidden."""

import re

from console.coding_agents.approvals.channel import HookRequest
from console.coding_agents.claude.rows import describe_call
from console.coding_agents.program import Said, SaidKind
from console.coding_agents.signals import text_at
from store.text import MASK, mask, mask_known, without_invisible

LONGEST_REQUEST = 100_000
_ONE_WORD = r"[\w+=/-]+(?:\.[\w+=-][\w+=/-]*)*"
_KEY_IN_A_DIFF = re.compile(r"[+-][A-Za-z0-9+/=]{40,}")


def call_of(request: HookRequest) -> Said:
    if request.tool == "apply_patch" and (patch := text_at(request.given, "command")):
        return Said(SaidKind.CALL, None, patch, request.id, "apply_patch")
    return describe_call(request.tool, request.given, request.id)


def in_full(text: str) -> str:
    """Unseen characters are written as their codes, and a mask covers no more than one plain word."""
    spelled = "".join(char if _is_seen(char) else f"<U+{ord(char):04X}>" for char in text)
    masked = mask(spelled)
    if masked == spelled:
        return spelled
    return "\n".join(
        line[0] + MASK if _KEY_IN_A_DIFF.fullmatch(line) and line[1:] not in masked else _masked_line(line)
        for line in spelled.split("\n")
    )


def _is_seen(char: str) -> bool:
    return char in "\n\t" or (char.isprintable() and without_invisible(char) == char)


def _masked_line(line: str) -> str:
    for masked in (mask(line), mask_known(line)):
        if _hides_only_words(line, masked):
            return masked
    return " ".join(
        masked if _hides_only_words(word, masked := mask(word)) else word for word in line.split(" ")
    )


def _hides_only_words(line: str, masked: str) -> bool:
    if masked == line:
        return True
    first, *pieces = masked.split(MASK)
    at = len(first)
    for number, piece in enumerate(pieces, 1):
        end = len(line) - len(piece) if number == len(pieces) else line.find(piece, at + 1)
        if end < at or not re.fullmatch(_ONE_WORD, line[at:end]):
            return False
        at = end + len(piece)
    return True
