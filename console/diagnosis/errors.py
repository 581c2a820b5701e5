"""How far a line reads as an error, by its form alone: its level, its place in a trace, and its words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from console.diagnosis.claims import read_wording
from console.diagnosis.headers import LogLevel, split_header
from console.diagnosis.lines import Line, LineKind

CHARACTERS_JUDGED = 600


class Telling(IntEnum):
    SUMMARY = 0
    """Says only that something failed: "process exited with code 1"."""
    DEED = 1
    """Says what failed, but not why: "could not start the planner"."""
    REASON = 2


@dataclass(frozen=True, slots=True)
class OwnLine:
    """A line of the program's own."""

    index: int
    line: Line
    level: LogLevel
    message: str
    detail: Telling
    heads_a_trace: bool
    is_marked: bool
    """Its level, its class, its first word or its trace declares it an error."""
    complains: bool

    @property
    def is_fatal(self) -> bool:
        return self.level is LogLevel.FATAL or self.heads_a_trace

    @property
    def is_heading(self) -> bool:
        """Its message stands on the next line."""
        return self.line.text.endswith((":", "："))


_CLASS = r"(?:[\w$]{1,40}(?:\.|::)){0,8}(?:[A-Z]\w{0,60})?(?:Error|Exception)\b"
_MARK = re.compile(
    rf"(?:\S{{1,60}} ){{0,2}}[\[(]?{_CLASS}(?: ?\[\w{{1,40}}\])?(?:[:(\])]|$)|Error \w|Failed to |\*\* \("
    r"|(?i:.{0,60}\b(?:unhandled|uncaught|giving up|aborting|fatal)\b)|thread .{1,80} panicked|panic\("
    r"|[\w./-]{1,80}: (?:\S{1,200}:|line )\d{1,9}: |.{1,400} at \S{1,200} line \d{1,9}\.$"
)
_SUPERVISOR = re.compile(r"(?<!\S)(?:systemd\[1\]|heroku\[[\w.]{1,40}\]): (?!Error [RH]\d)")
_CROSS = re.compile("[✕✗✘✖×❌⛔🛑🚨💥■]")
_UNIX_COMPLAINT = re.compile(r"[\w./-]{1,80}: \S{1,200} \S")
_CLASS_ALONE = re.compile(r"[\w.<>]{1,200}(?::|$)")
_HAS_WORDS = re.compile("[a-z]")
_ABOUT_ERRORS = re.compile(
    r"(?i)\b(?:0|no|without) (?:errors?|failures?|problems?)\b|(?:^|[,:(] ?)0 failed"
    r"|\b(?:errors?|failed)\W{1,3}(?:0|null|none|false)\b"
    r"|^(?![^`]{0,80}error:)[^`]{1,200}`[^`]{1,100}: [^`]{1,200}` \w"
    r"|^error (?:handling|reporting|messages|codes)$"
)
_NOT_WORDS = re.compile(r"(?<!\S)[^\s/\\]{0,200}[/\\]\S{0,600}|\b[a-z]{1,10}_(?=[^\W\d]{0,60}\d)\w{1,120}")
_WORD = re.compile(r"[A-Z]{2,40}(?![a-z])|[^\W\d_][^\W\d_A-Z]{0,40}")
_ENDING = re.compile(
    r"(?i)(?:exit(?:ed|ing)?(?: with)?(?: non-zero)?(?: exit| error)? (?:code|status)[ :=]{0,2}-?\d{1,10}"
    r"|status=\d{1,3}/\w{1,20}|with result '[\w-]{1,20}'|\*\*\* \[.{0,200}\] Error \d{1,3})"
    r"[^a-z]{0,20}(?:x\w{1,8}\W{0,3})?$"
    r"|^(?:npm (?:ERR!|error) (?:code|errno|path|command|workspace|location|Lifecycle|A complete|This is"
    r"|Failed at|\S{1,100}@\d|Make sure|If you|Tell the|Please|There is|argv|node v|npm )"
    r"|error: script |Command failed|\W{0,3}ELIFECYCLE|terminate called|error Command failed)"
    r"|\bpanicked at \S{1,300}:$|^panic\(\{0x|RUST_BACKTRACE="
)
_DEED = re.compile(
    r"(?i)\b(?:failed|unable|could not|couldn t|cannot start|did not (?:complete|finish|succeed)"
    r"|error (?:in|while|during|when|on|\w{1,20}ing)|exception in)\b"
)
_WHY = re.compile(r"(?i)\b(?:because|due to|find|locate|no|is|was|are|not(?<!could not)(?<!did not))\b")
_HTTP_STATUS = re.compile(r"(?<![\w.:-])[45]\d\d(?![\w.:-])")
_SPEAKER = re.compile(r"^(?:[a-z][\w.-]{0,40}: |\[[\w.-]{1,40}\] )")
_CLAUSE_END = re.compile(r": | - |\. |：")


def read_statement(lines: Sequence[Line], index: int) -> OwnLine:
    line = lines[index]
    level, message = split_header(line.text)
    if _ends_an_ignored_trace(lines, index):
        level = LogLevel.WARNING
    judged = _ABOUT_ERRORS.sub("", message[:CHARACTERS_JUDGED])
    complains = bool(_complaint().search(judged.replace("_", " ").replace("’", "'")))
    is_declared = bool(_MARK.match(judged) or _CROSS.search(line.whole[:80]))
    heads_a_trace = _heads_a_trace(lines, index, is_declared or level >= LogLevel.ERROR)
    reads_as_error = is_declared or (complains and bool(_UNIX_COMPLAINT.match(judged)))
    is_supervisors = bool(_SUPERVISOR.search(line.whole[:120]))
    is_marked = level >= LogLevel.ERROR or heads_a_trace or (level is LogLevel.UNSTATED and reads_as_error)
    sums_up = _ENDING.search(line.text[-CHARACTERS_JUDGED:]) or is_supervisors
    detail = Telling.SUMMARY if sums_up else _detail(judged)
    return OwnLine(
        index, line, level, message, detail, heads_a_trace, is_marked and not is_supervisors, complains
    )


def _heads_a_trace(lines: Sequence[Line], index: int, is_declared: bool) -> bool:
    """Python names the error under its frames, and nearly every other language above them."""
    line, above, below = lines[index], lines[max(0, index - 4) : index], lines[index + 1 : index + 2]
    is_under_frames = any(each.text.startswith(('File "', "╰")) for each in above)
    if is_under_frames and above[-1].kind is not LineKind.SAID and not line.indented:
        return bool(_CLASS_ALONE.match(line.text))
    return is_declared and any(each.kind is LineKind.FRAME and _HAS_WORDS.search(each.text) for each in below)


def _ends_an_ignored_trace(lines: Sequence[Line], index: int) -> bool:
    """Python prints such traces while it cleans up, after the one that ended it."""
    above = (
        line.text for line in reversed(lines[:index]) if line.kind is LineKind.SAID and not line.indented
    )
    return next(above, "").startswith("Traceback (") and next(above, "").startswith("Exception ignored")


def _detail(message: str) -> Telling:
    """The last clause that says anything decides, as each wrapper puts its own words in front."""
    for clause in reversed(_CLAUSE_END.split(_SPEAKER.sub("", message))):
        words = [word.lower() for word in _WORD.findall(_NOT_WORDS.sub("", clause))]
        if not _vague().issuperset(words):
            said = " ".join(words)
            return Telling.DEED if _DEED.search(said) and not _WHY.search(said) else Telling.REASON
    return Telling.DEED if _HTTP_STATUS.search(message) else Telling.SUMMARY


@cache
def _complaint() -> re.Pattern[str]:
    signs = {name: "|".join(words.split()) for name, words in read_wording("signs.toml").items()}
    return re.compile(
        rf"\b(?:(?:{signs['complaints']})\b(?!-)|{signs['stems']})|{signs['marks']}", re.IGNORECASE
    )


@cache
def _vague() -> frozenset[str]:
    return frozenset(read_wording("signs.toml")["vague"].split())
