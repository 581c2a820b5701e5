"""Tells work from a spinner or a clock, in what an agent draws on a screen."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]P][^\x07\x1b]*|[ -/]*[0-~])")
_GOES_BACK_UP = re.compile(r"\x1b(?:\[[0-9;]*[AFHJdfu]|[8Mc])")
_WORD = re.compile(r"[^\W\d_]{2,40}")
_DIALOG_FOOT = re.compile(r"enter +(?:to +)?(?:confirm|continue|select)", re.IGNORECASE)
_JUDGED_BYTES = 64 * 1024
_REMEMBERED_WORDS = 2000


def draws_a_dialog(output: bytes) -> bool:
    return bool(_DIALOG_FOOT.search(_ESCAPE.sub(" ", output[-_JUDGED_BYTES:].decode(errors="replace"))))


def judge_drawing(output: bytes, remembered: str) -> tuple[bool, str]:
    """Whether this output is a sign of life, and the words to remember for the next.

    It is one if it adds a line without redrawing any, or has a word that was not drawn lately.
    """
    text = output[-_JUDGED_BYTES:].decode(errors="replace")
    words, known = _WORD.findall(_ESCAPE.sub(" ", text)), remembered.split()
    adds_a_line = "\n" in text and not _GOES_BACK_UP.search(text)
    latest_first = list(dict.fromkeys([*reversed(words), *known]))
    return adds_a_line or not set(words) <= set(known), " ".join(latest_first[:_REMEMBERED_WORDS])
