"""Finds the line that ended a run, reading upwards until the program was last seen well."""

import re
from collections.abc import Container, Iterator, Sequence

from console.diagnosis.errors import OwnLine, Telling, read_statement
from console.diagnosis.findings import CHAINED, Suspect, explains
from console.diagnosis.fingerprint import line_digest
from console.diagnosis.headers import LogLevel
from console.diagnosis.lines import Line, LineKind, shows_progress
from console.diagnosis.naming import NEARBY_LINES, name_by_own_rules, name_by_pattern, name_of
from console.diagnosis.rules import Rule, Strength
from store.records.vocabulary import Category

LINES_AFTER_A_CAUSE = 10
"""Advice and clean-up may follow a fatal error. More lines than this mean that the program went on."""
LINES_AFTER_A_FATAL_ERROR = 25
LINES_WITHIN_A_FAILURE = 5
LAST_WORDS = 2
ROUTINE_LINE_WEIGHT = 4
SLIGHT_LINE_WEIGHT = 0.25
LINES_OF_A_MESSAGE = 4
MOST_CHARACTERS = 20_000
"""Of the program's own lines, no more are weighed."""

_SHORTEST_COUNTED = 200
_ENDING = re.compile(
    r"(?i)error|exception|fail|fatal|exit|shut|stop|clos|clean|terminat|finish|retry|retrie|kill|output:|stderr:"
)
_RELAYED = re.compile(r"Error\b|Exception\b|\b(?:error|stderr|fatal)\"?[:=]")
_SURVIVED = re.compile(
    r"(?i)optional|ignor|non-fatal|skip|fall(?:ing)? ?back|continu|proceed|trying next|disabl"
)
_SHRUGGED_OFF = re.compile(r"(?i)\(ignor|\bnon-fatal\b|^Exception ignored|\bwarn(?:ing)?\b")
_RETRY = re.compile(r"(?i)\bretrying\b|\bwill retry\b|\breconnecting\b|\battempt \d")
_ACTIVITY = re.compile(
    r"(?i)^\W{0,3}(?:\[[^\]]{1,40}\] )?(?:\w{2,20}(?:ing|ed)|wrote|sent|got|read|ran|step|round|tick|page)\b"
    r"|\.\.\.$|…$|\d ?(?:%|/\d| of \d)|\b(?:ok|ready|up|running|listening|healthy|alive"
    r"|fine|good|well|done)\b"
)
_AT_REST = re.compile(
    r"(?i)\b(?:idle|sleeping|nothing to|no (?:new|more|changes|pending|work|tasks)|queue is)\b"
)
_SENTENCE = re.compile(r"(?i)\w (?:is|are|was|were|has|have) \w|\bplease \w")


_Stretch = list[tuple[OwnLine, float]]
"""The program's own lines since its last progress, last first, each with its distance from the end."""


def find_cause(lines: Sequence[Line], own_rules: Sequence[Rule], familiar: Container[str]) -> Suspect | None:
    """`familiar` holds the digests of lines that good runs printed. Those are blamed last, if at all."""
    stretch = list(_final_stretch(lines, ()))
    for statement, distance in stretch:
        if distance <= LINES_AFTER_A_CAUSE and (name := name_by_own_rules(statement.line, own_rules)):
            return Suspect(statement, name, distance)
    unfamiliar = list(_final_stretch(lines, familiar)) if familiar else stretch
    found = _last_error(lines, unfamiliar)
    if familiar and not found:
        found = _last_error(lines, stretch)
        found = found if found and _ends_any_run(found) else None
    if found and found.category is Category.TASK:
        return _failure_of_each_round(lines) or found
    if found and found.detail > Telling.SUMMARY:
        return found
    return _last_words(lines, unfamiliar, are_new=bool(familiar)) or found


def _ends_any_run(finding: Suspect) -> bool:
    """Whether a line that good runs survived is still the cause of this one's end."""
    return finding.distance <= LAST_WORDS and (finding.is_limit or finding.statement.is_fatal)


def _final_stretch(lines: Sequence[Line], familiar: Container[str]) -> Iterator[tuple[OwnLine, float]]:
    distance, characters = 0.0, 0
    for index in reversed(range(len(lines))):
        line = lines[index]
        if distance > LINES_AFTER_A_FATAL_ERROR or characters > MOST_CHARACTERS:
            return
        if familiar and line.kind is LineKind.SAID and line_digest(line.text) in familiar:
            distance += SLIGHT_LINE_WEIGHT
        elif shows_progress(line):
            return
        elif line.kind is LineKind.QUOTED:
            distance += SLIGHT_LINE_WEIGHT if line.indented else 1
        elif line.kind is LineKind.SAID and not line.text.startswith(("Traceback (", *CHAINED)):
            statement = read_statement(lines, index)
            yield statement, distance
            distance += _weight(statement)
            characters += max(len(line.text), _SHORTEST_COUNTED)


def _weight(statement: OwnLine) -> float:
    if statement.line.text.startswith("npm "):
        return 0
    if statement.level is LogLevel.ROUTINE and not _ENDING.search(statement.line.text):
        return ROUTINE_LINE_WEIGHT
    sums_up = statement.detail is Telling.SUMMARY and _ENDING.search(statement.line.text)
    return SLIGHT_LINE_WEIGHT if statement.line.indented or sums_up else 1


def _last_error(lines: Sequence[Line], stretch: _Stretch) -> Suspect | None:
    """The last error, or the line of the same failure that explains it."""
    best: Suspect | None = None
    warned: Suspect | None = None
    for position, (statement, distance) in enumerate(stretch):
        is_anchored = best is not None and best.detail > Telling.SUMMARY
        if best and is_anchored and _is_other_failure(lines, statement, distance, best):
            break
        if not is_anchored and distance > LINES_AFTER_A_CAUSE and not statement.is_fatal:
            continue
        is_in_message = _is_in_a_message(stretch[position : position + LINES_OF_A_MESSAGE + 1])
        is_complaint = statement.complains and (distance <= LAST_WORDS or is_in_message)
        reports = statement.is_marked or is_complaint or _is_announced(stretch[position : position + 2])
        is_last_warning = statement.level is LogLevel.WARNING and distance <= LAST_WORDS
        name = name_of(lines, statement, reports or is_in_message or is_last_warning)
        finding = Suspect(statement, name, distance)
        if not (reports or name) or not _says_anything(finding):
            continue
        if not _may_be_fatal(finding, is_last=not is_anchored and distance <= LAST_WORDS):
            warned = warned or (finding if _is_fatal_warning(finding) else None)
        elif best is None or explains(lines, finding, best):
            best = finding
    return warned if warned and (best is None or best.detail is Telling.SUMMARY) else best


def _is_in_a_message(upwards: _Stretch) -> bool:
    return any(statement.is_marked for statement, _ in upwards)


def _is_announced(upwards: _Stretch) -> bool:
    """Whether the line above is an error's heading, such as "Caused by:", whose message this line is."""
    if len(upwards) < 2:
        return False
    (statement, _), (above, _) = upwards
    is_heading = above.is_heading and (above.is_marked or above.complains or above.line.text == "Caused by:")
    return is_heading and above.index == statement.index - 1


def _says_anything(finding: Suspect) -> bool:
    return finding.detail > Telling.SUMMARY or finding.statement.is_marked or finding.name is not None


def _is_other_failure(lines: Sequence[Line], statement: OwnLine, distance: float, best: Suspect) -> bool:
    """Whether the line lies above the failure that `best` is part of."""
    if distance > best.distance + LINES_WITHIN_A_FAILURE:
        return True
    between = range(statement.index + 1, best.statement.index)
    return best.detail is Telling.REASON and any(
        lines[index].text.startswith("Traceback (") and not lines[index - 1].text.startswith(CHAINED)
        for index in between
    )


def _may_be_fatal(finding: Suspect, is_last: bool) -> bool:
    """A retry, or a limit's warning, may be the cause only if the log ends on it."""
    statement = finding.statement
    if statement.level is LogLevel.ROUTINE:
        is_parting = _RETRY.search(statement.line.text) or _ENDING.search(statement.line.text)
        if not is_parting or finding.strength <= Strength.WORDING:
            return False
    if _RETRY.search(statement.line.text) and not statement.is_fatal:
        return is_last and (finding.is_named or statement.is_marked)
    if statement.level is LogLevel.WARNING or _SHRUGGED_OFF.search(statement.line.text[:80]):
        return is_last and finding.is_limit
    return statement.is_marked or finding.is_named or not _is_harmless(statement)


def _is_harmless(statement: OwnLine) -> bool:
    return bool(_SURVIVED.search(statement.message) or _AT_REST.search(statement.message))


def _is_fatal_warning(finding: Suspect) -> bool:
    """Whether a warning is a child's fatal error that a supervisor relays, or an agent's own limit."""
    statement = finding.statement
    if statement.level is not LogLevel.WARNING or _SURVIVED.search(statement.line.text):
        return False
    if finding.category is Category.TASK:
        return finding.distance <= LAST_WORDS
    return finding.distance < 1 and bool(_RELAYED.search(statement.message))


def _last_words(lines: Sequence[Line], stretch: _Stretch, are_new: bool) -> Suspect | None:
    """With no error to go by: a last line that good runs never printed, or that states how things stand."""
    for statement, distance in stretch:
        if statement.detail is Telling.SUMMARY and _ENDING.search(statement.line.text):
            continue
        is_plain = statement.level is LogLevel.UNSTATED and not _is_harmless(statement)
        if distance > LAST_WORDS or not is_plain or _ACTIVITY.search(statement.message):
            return None
        if are_new or (distance < 1 and _SENTENCE.search(statement.message)):
            return Suspect(statement, name_of(lines, statement, reports_a_failure=True), distance)
        return None
    return None


def _failure_of_each_round(lines: Sequence[Line]) -> Suspect | None:
    """A loop that swallows its agent's errors runs out of rounds. The cause is what the last two said."""
    repeated: list[tuple[Rule, Suspect]] = []
    for distance, index in enumerate(reversed(range(len(lines))[-NEARBY_LINES:])):
        name = name_by_pattern(lines, index) if lines[index].kind is LineKind.SAID else None
        if name and name.strength is Strength.SPECIFIC:
            finding = Suspect(read_statement(lines, index), name, distance)
            if (finding.category is Category.CONFIG or finding.is_limit) and _may_be_fatal(finding, False):
                repeated.append((name.rule, finding))
    if len(repeated) < 2 or repeated[0][0] != repeated[1][0]:
        return None
    last = repeated[0][1]
    return last if last.distance <= LINES_WITHIN_A_FAILURE else None
