"""Finds the line that explains a log's end, reading upwards until the program was last seen well."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from console.diagnosis.claims import claimed_rules
from console.diagnosis.lines import Line, LineKind, shortened, shows_progress
from console.diagnosis.rules import Rule, Strength, compiled
from store.records.vocabulary import Category

LINES_AFTER_A_CAUSE = 10
"""Advice and clean-up may follow a fatal error. More lines than this mean that the program went on."""
LINES_WITHIN_A_FAILURE = 5
LAST_WORDS = 2
ROUTINE_LINE_WEIGHT = 4
INDENTED_LINE_WEIGHT = 0.25
NEARBY_LINES = 20
SHORTEST_WRAPPED_LINE = 20
LINES_OF_A_MESSAGE = 4

_ROUTINE = re.compile(r"(?<![\w.])(?:INFO|DEBUG|TRACE)\b|\[(?:info|debug)\b|level\"?[=:] ?\"?(?:info|debug)")
_ENDING = re.compile(r"(?i)error|exception|fail|fatal|exit|shut|stop|clos|clean|terminat|finish|retry|retrie")
_WARNING = re.compile(r"\bWARN(?:ING)?\b|Warning:|\bwarn(?:ing)?\b|\(ignor|\bnon-fatal\b")
_RELAYED = re.compile(r"Error\b|Exception\b|\b(?:error|stderr|fatal)\"?[:=]")
_SURVIVED = re.compile(
    r"(?i)optional|ignor|non-fatal|skip|fall(?:ing)? ?back|continu|proceed|trying next|disabl"
)
_RETRY = re.compile(r"(?i)\bretrying\b|\bwill retry\b|\breconnecting\b|\battempt \d")
_FAILURE = re.compile(
    r"(?!Error (?:[Hh]andling|[Rr]eporting|[Mm]essages|[Cc]odes)$)(?:"
    r"(?:Error|Exception)(?:[:(\"']|$)|\bError \w{1,20}ing\b|\bERR(?:OR)?\b|FATAL|CRITICAL|Fail(?:ed|ure)"
    r"|\b(?:error|exception|fatal|panic)\W{0,2}[:=,\]]"
    r"|^(?:[Ee]rror|[Ff]atal|Could not|Couldn.t|Cannot|Unable to|Missing|Invalid|Unsupported) "
    r"|\bfailed\b|\b(?:exception|error)s?\.[A-Z]|npm error|error occurred|Fatal error|错误|失败|异常)"
)
_WRAPPER = re.compile(r"\b(?:Error|ERROR|error):|^Failed to ")
_QUOTATION = re.compile(r"`[^`]{1,300}`")
_CHAINED = ("During handling of the above", "The above exception was")
_FIELD = re.compile(r"['\"]?(?:code|errno|type|status)['\"]?: ")


@dataclass(frozen=True, slots=True)
class RuleMatch:
    rule: Rule
    line: Line
    match: re.Match[str] | None
    """None if the line was placed by its wording."""
    strength: Strength
    distance: float
    """About how many lines the program printed afterwards."""


def find_cause(lines: Sequence[Line], extra: Sequence[Rule], builtin: Sequence[Rule]) -> RuleMatch | None:
    stretch = list(_final_stretch(lines))
    for index, distance in stretch:
        if distance <= LINES_AFTER_A_CAUSE and (finding := _match_own(lines[index], extra, distance)):
            return finding
    best: RuleMatch | None = None
    warned: RuleMatch | None = None
    for index, distance in stretch:
        if distance > (best.distance + LINES_WITHIN_A_FAILURE if best else LINES_AFTER_A_CAUSE):
            break
        if best and _opens_a_failure(lines, index):
            break
        if _is_routine(lines[index]) and not _RETRY.search(lines[index].text):
            continue
        finding = _read(lines, index, builtin, distance)
        if finding and _may_be_fatal(finding, best):
            if best is None or _explains(finding, best):
                best = finding
            if best.strength is Strength.SPECIFIC:
                break
        elif finding and _is_fatal_warning(finding):
            warned = warned or finding
    if best and best.rule.category is Category.TASK:
        return _failure_of_each_round(lines, builtin, best) or best
    return best or warned


def _failure_of_each_round(lines: Sequence[Line], rules: Sequence[Rule], last: RuleMatch) -> RuleMatch | None:
    """A loop that swallows its agent's errors runs out of rounds. The cause is what the last two said."""
    repeated: list[RuleMatch] = []
    for distance, index in enumerate(reversed(range(len(lines))[-NEARBY_LINES:])):
        finding = _match(lines, index, rules, distance) if lines[index].kind is LineKind.SAID else None
        if not finding or finding.strength is not Strength.SPECIFIC or not _may_be_fatal(finding, last):
            continue
        if finding.rule.category is Category.CONFIG or finding.rule.provider_limit:
            repeated.append(finding)
    if len(repeated) < 2 or repeated[0].rule != repeated[1].rule:
        return None
    return repeated[0] if repeated[0].distance <= LINES_WITHIN_A_FAILURE else None


def _read(lines: Sequence[Line], index: int, rules: Sequence[Rule], distance: float) -> RuleMatch | None:
    """Match a line by a pattern, else by wording, else by a last resort. None if its wording is ambiguous."""
    finding = _match(lines, index, rules, distance)
    if finding and finding.strength > Strength.WORDING:
        return finding
    match _match_wording(lines, index):
        case []:
            return finding
        case [rule]:
            return RuleMatch(rule, lines[index], None, rule.strength, distance)
    return None


def _final_stretch(lines: Sequence[Line]) -> Iterator[tuple[int, float]]:
    """The program's own lines since its last progress, last first, each with its distance from the end."""
    distance = 0.0
    for index in reversed(range(len(lines))):
        line = lines[index]
        if distance > LINES_AFTER_A_CAUSE + LINES_WITHIN_A_FAILURE or shows_progress(line):
            return
        if line.kind is LineKind.SAID:
            yield index, distance
        distance += _weight(line)


def _weight(line: Line) -> float:
    if line.kind is LineKind.FRAME or line.text.startswith(("Traceback (", "npm ", *_CHAINED)):
        return 0
    if line.indented:
        return INDENTED_LINE_WEIGHT
    return ROUTINE_LINE_WEIGHT if _is_routine(line) else 1


def _is_routine(line: Line) -> bool:
    return bool(_ROUTINE.search(line.text[:80])) and not _ENDING.search(line.text)


def _opens_a_failure(lines: Sequence[Line], index: int) -> bool:
    is_chained = index > 0 and lines[index - 1].text.startswith(_CHAINED)
    return lines[index].text.startswith("Traceback (") and not is_chained


def _may_be_fatal(finding: RuleMatch, later: RuleMatch | None) -> bool:
    """Whether the line may be the cause. A retry, or a limit's warning, may be only if the log ends on it."""
    line = finding.line
    is_last = later is None and finding.distance <= LAST_WORDS
    if _RETRY.search(line.text):
        return is_last
    if _WARNING.search(line.text[:80]):
        return is_last and finding.rule.provider_limit
    return not _is_routine(line)


def _is_fatal_warning(finding: RuleMatch) -> bool:
    """Whether a warning is a child's fatal error that a supervisor relays, or an agent's own limit."""
    text = finding.line.text
    warning = _WARNING.search(text[:80])
    if not warning or finding.strength < Strength.BROAD or _SURVIVED.search(text):
        return False
    if finding.rule.category is Category.TASK:
        return finding.distance <= LAST_WORDS
    return finding.distance < 1 and bool(_RELAYED.search(text, warning.end()))


def _explains(earlier: RuleMatch, later: RuleMatch) -> bool:
    """Whether the earlier match is the better cause. A survived bug explains no other kind of error."""
    if earlier.rule.category is Category.CODE and later.rule.category is not Category.CODE:
        return earlier.strength is Strength.BROAD and later.strength < Strength.BROAD  # a panic's own message
    return earlier.strength > later.strength


def _match_own(line: Line, rules: Sequence[Rule], distance: float) -> RuleMatch | None:
    for rule in rules:
        pattern = compiled(rule.pattern)
        if match := pattern.search(line.text) or pattern.search(shortened(line.whole)):
            return RuleMatch(rule, line, match, rule.strength, distance)
    return None


def _match(lines: Sequence[Line], index: int, rules: Sequence[Rule], distance: float) -> RuleMatch | None:
    line = lines[index]
    below = _possible_wrap(lines, index)
    unwrapped = (f"{line.text} {below}", line.text + below) if below else ()
    lowered = "\n".join(unwrapped or [line.text]).lower()
    for rule in [rule for rule in rules if rule.hint in lowered]:
        pattern = compiled(rule.pattern)
        match = pattern.search(line.text)
        if not match and "{" not in rule.cause and not pattern.search(below):
            match = next(filter(None, map(pattern.search, unwrapped)), None)
        if match and not _in_backticks(match) and _is_near(rule, lines, index):
            # An error's dumped fields repeat its headline, which says more.
            strength = min(rule.strength, Strength.BROAD) if _FIELD.match(line.text) else rule.strength
            return RuleMatch(rule, line, match, strength, distance)
    return None


def _match_wording(lines: Sequence[Line], index: int) -> list[Rule]:
    """The rules that the line's wording suggests, if it is part of a message that reports a failure."""
    message = lines[max(0, index - LINES_OF_A_MESSAGE) : index + 1]
    if not any(line.kind is LineKind.SAID and _FAILURE.search(line.text) for line in message):
        return []
    text = lines[index].text
    is_wrapper = _WRAPPER.search(text.partition("`")[0])
    return claimed_rules(text if is_wrapper else _QUOTATION.sub(_only_names, text))


def _only_names(quotation: re.Match[str]) -> str:
    return "" if ": " in quotation[0] else quotation[0]


def _possible_wrap(lines: Sequence[Line], index: int) -> str:
    """The start of the next line, onto which a terminal may have wrapped this one, even within a word."""
    if index + 1 == len(lines) or len(lines[index].text) < SHORTEST_WRAPPED_LINE:
        return ""
    below = lines[index + 1]
    return below.text[:200] if below.kind is LineKind.SAID else ""


def _in_backticks(match: re.Match[str]) -> bool:
    """Whether prose merely quotes the match. An error that wraps another in backticks does not count."""
    text = match.string
    is_inside = text.count("`", 0, match.start()) % 2 == 1 and "`" in text[match.end() - 1 :]
    return is_inside and not _WRAPPER.search(text, 0, text.find("`"))


def _is_near(rule: Rule, lines: Sequence[Line], index: int) -> bool:
    if rule.near is None:
        return True
    nearby = lines[max(0, index - NEARBY_LINES) : index + NEARBY_LINES]
    return any(compiled(rule.near).search(line.text) for line in nearby)
