"""Splits a log line into its severity and its message, whichever logger wrote it."""

import json
import re
from enum import IntEnum


class LogLevel(IntEnum):
    ROUTINE = 0
    WARNING = 1
    UNSTATED = 2
    ERROR = 3
    FATAL = 4


_HEADER_CHARACTERS = 120
_LEVELS = {
    name: level
    for level, names in {
        LogLevel.ROUTINE: "trace debug debu dbg info inf information notice verbose i 10 20 30",
        LogLevel.WARNING: "warn warning wrn w 40",
        LogLevel.ERROR: "error erro err severe e 50",
        LogLevel.FATAL: "fatal fata ftl critical crit panic emerg f 60",
    }.items()
    for name in names.split()
}
_WORDS = "|".join(name for name in _LEVELS if name.isalpha() and len(name) > 1)
_LEVEL = re.compile(
    rf"(?<![\w.=-])({_WORDS.upper()})\b(?![.-]\w)"
    rf"|[\[<(]((?i:{_WORDS}))(?: {{0,3}}[\]>)]|/)"
    rf"|(?:^|^\S{{1,60}} |\] )((?i:{_WORDS}))(?: error)?(?::|\t)"
    r"|^([IWEF])\d{4} \d\d:|^npm (warn|notice|error)\b|^\S{0,200} ?\w{0,40}(Warning):"
)
_LEVEL_FIELD = re.compile(r"\b(?:level|lvl|levelname|severity)\"?[=:] ?\"?(\w{1,12})")
_ERROR_FIELD = re.compile(r'"is_error": ?true|"(?:err|error|exception)": ?(?:\{|"[^"])|"type": ?"error"')
_AFTER_THE_LEVEL = re.compile(
    r"(?:[\s\]>):|!]|-{1,3} |/?[\w-]{1,40}\]|\[[^\]]{0,80}\]|\d{1,4}[:-][\d:.,-]{1,30} "
    r"|[\w.]{1,80}:[\w:<>]{1,80}(?:\]| -)|[a-z_]{1,40}(?:\.[a-z_]{1,40}){1,6}(?::| -)){0,16}"
)
_LOGFMT_FIELD = re.compile(r"\b(?:msg|message|err|error)=(?:\"((?:[^\"\\]|\\.){0,1000})\"|(\S{1,200}))")
_MESSAGE_KEYS = ("msg", "message", "event", "err", "error", "exception", "reason", "result")
_DEEPEST_FIELD = 3
_RUBY_ERROR = re.compile(r"\S{1,300}:\d{1,9}:in [`'][^']{1,200}': (?=.)")
_LEAD_IN = re.compile(r"(?:Caused by: |\[cause\]: |Exception in thread \S{1,60} |what\(\): {1,2}|\d: )")


def split_header(text: str) -> tuple[LogLevel, str]:
    """The first level that the line states, and its words without the logger's own."""
    if field := _LEVEL_FIELD.search(text):
        return _LEVELS.get(field[1].lower(), LogLevel.UNSTATED), _structured_message(text) or text
    if text.startswith("{") and (message := _structured_message(text)):
        return LogLevel.ERROR if _ERROR_FIELD.search(text) else LogLevel.UNSTATED, message
    if lead := _RUBY_ERROR.match(text) or _LEAD_IN.match(text):
        return LogLevel.ERROR, text[lead.end() :]
    found = _LEVEL.search(text, 0, _HEADER_CHARACTERS)
    if not found:
        return LogLevel.UNSTATED, text
    rest = text[found.end() :]
    return _LEVELS[found[found.lastindex or 0].lower()], _AFTER_THE_LEVEL.sub("", rest, count=1)


def _structured_message(text: str) -> str:
    try:
        parts = _texts_in(json.loads(text), _DEEPEST_FIELD)
    except (ValueError, RecursionError):
        parts = [quoted or bare for quoted, bare in _LOGFMT_FIELD.findall(text)]
    return ": ".join(dict.fromkeys(parts))


def _texts_in(value: object, depth: int) -> list[str]:
    if isinstance(value, dict) and depth:
        return [text for key in _MESSAGE_KEYS for text in _texts_in(value.get(key), depth - 1)]
    return [value] if isinstance(value, str) and value else []
