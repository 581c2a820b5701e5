"""What stays the same when a line is printed again, by another run or another agent."""

import hashlib
import re

from store.records.diagnosis import Diagnosis

CHARACTERS_COMPARED = 1_000

_NAME = r"[\w.:/@-]{1,100}"
_PART = re.compile(
    # Kept whole, digits and all: they tell one failure from another.
    r"(?P<kept>"
    rf"(?i:\b(?:model|module|package|deployment)s?(?: named| name|_name|_id)?"
    rf"(?:\W{{0,4}}[`'\"]|[:=] ?){_NAME})"
    rf"|(?i:\bmodel (?=[a-z]){_NAME})|\bmodels/{_NAME}"
    r"|\b(?i:gpt|claude|gemini|llama|qwen|mistral|deepseek|grok|glm)[\w.:-]{1,60}"
    r"|\b[A-Z][A-Z0-9]{0,30}(?:_[A-Z][A-Z0-9]{0,30}){1,8}(?:_\d{1,2})?\b"
    r"|(?i:\b(?:http(?:/[\d.]{1,3})?|status|code|status_?code|error|response|returned))\W{1,5}[45]\d\d\b(?![.,]\d)"
    r"|(?<![\w.:,/#-])[45]\d\d(?= (?:[A-Z][a-z]|[{(]|status))"
    r")"
    r"|\b[a-z]{2,10}://(?:[^\s/@]{1,200}@)?(?P<host>[\w.-]{1,100})[^\s'\"]{0,500}"
    r"|(?<![\w/])(?:~|\.{1,2}|[A-Z]:|[\w.-]{1,60}(?=/[\w./-]{1,200}\.[a-z]))?[/\\][\w.@~-][\w./\\@~+-]{0,300}"
    r"|(?i:\b(?:request|req|trace|session|correlation|run|task|job|message)[ _-]?id\W{1,4})[\w-]{1,100}"
    r"|\b(?:req|msg|toolu|call|run|resp|chatcmpl|org|thread)[_-][A-Za-z0-9]{12,100}"
    r"|\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r" {1,2}\d{1,4}(?:st|nd|rd|th)?"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[a-f]{6,64}\b"
    r"|\b[A-Za-z]{0,64}\d[A-Za-z\d]{0,200}(?: ?(?i:[ap]m|ms|seconds?|minutes?|hours?)\b)?|\d{1,200}"
)
_NAME_WITH_DIGIT = re.compile(
    r"[A-Za-z][a-z]{3,30}\d{1,2}|(?:[A-Z][a-z]{0,20}\d{0,2}){1,6}(?:Error|Exception)"
)
_RUN_OF_BLANKS = re.compile(r"#(?:[\s#.,:/+-]{0,8}#)+")
_HEAD = re.compile(
    r"^(?:[\s#|:…\[\]()-]|(?<=#) [\w.-]{1,64} [\w.-]{0,64}#?\[#\]:|[\w.#-]{1,64} {1,40}\|){1,40}"
)


def fingerprint(diagnosis: Diagnosis) -> str | None:
    """A short digest that like failures share. A diagnosis without a line has none."""
    return line_digest(diagnosis.as_found.evidence or "")


def line_digest(line: str) -> str | None:
    """None for a line without words."""
    words = normalised(line)
    if not any(map(str.isalpha, words)):
        return None
    return hashlib.blake2b(words.encode(errors="replace"), digest_size=6).hexdigest()


def normalised(line: str) -> str:
    """The line with `#` for each id, number, time and path. Names and HTTP statuses stay."""
    blanked = _PART.sub(_blanked, " ".join(line[:CHARACTERS_COMPARED].split()))
    return _HEAD.sub("", _RUN_OF_BLANKS.sub("#", blanked))


def _blanked(part: re.Match[str]) -> str:
    if part["kept"] or _NAME_WITH_DIGIT.fullmatch(part[0]):
        return part[0]
    return re.sub(r"\d+", "#", part["host"]) if part["host"] else "#"
