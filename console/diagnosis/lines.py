"""Tells what a program said for itself from what it only quoted, and where it last made progress."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

from store.text import clean

TAIL_CHARACTERS = 262_144
TAIL_LINES = 400
LINE_CHARACTERS = 8_000
"""Of a longer line, only the two ends are searched."""


class LineKind(Enum):
    SAID = auto()
    QUOTED = auto()
    """Part of a prompt, diff, listing, tool output or summary, or advice on what might be wrong."""
    FRAME = auto()
    """Part of a stack trace: neither a cause nor a sign that the program went on."""
    PROGRESS = auto()
    """Shows that the program outlived whatever came before."""


@dataclass(frozen=True, slots=True)
class Line:
    whole: str
    text: str
    """Without the timestamp and name that a supervisor put in front, and without indentation."""
    kind: LineKind
    indented: bool


class _Section(Enum):
    OWN = auto()
    PROSE = auto()
    FOREIGN = auto()
    """A prompt or a tool's output: it may hold whole tracebacks that are not the agent's."""
    FENCE = auto()
    DIFF = auto()


_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d)?"
_PREFIX = re.compile(
    rf"(?:[A-Z][a-z]{{2}} [ \d]\d {_CLOCK} \S{{1,64}} \S{{1,64}}:(?: |$)"
    rf"|\[?(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_CLOCK}\]?:?(?: \S{{1,64}} \S{{1,64}}\[\d{{1,9}}\]:| [-|])?"
    r"(?: |$)"
    r"|(?:\d{1,4}\|[\w.-]|[a-z])[\w.-]{0,63} {1,40}\|(?: |$)"
    r"|(?:ERROR|CRITICAL) \d\d-\d\d \d\d:\d\d:\d\d \[?[\w.]{1,64}:\d{1,6}\] "
    r"|app\[[\w.]{1,32}\]: |\(\w{1,32} pid=\d{1,9}\) |\[rank\d{1,3}\]: "
    r"|agent-[\w.-]{1,64}:(?: |$)|\[[a-z]{1,32}[-_][\w.-]{1,32}\] |std(?:out|err) F ){0,4}"
)
_LABEL = re.compile(r"(?!error|fatal|warn|info|debug|panic)[a-z][\w.-]{0,63}:(?= |$)")
_DECORATION = " \t|│┃║⎿■✕✗✘✖×❌⛔🛑🚨💥⚠️🖐\N{INFORMATION SOURCE}"

_FOREIGN_HEAD = re.compile(
    r"(?:user|User instructions:|exec|apply_patch.{0,300}|file update:?)$"
    r"|exec \S{1,20} -|tool \w{1,64}\.\w{1,64}\("
)
_TOOL_RESULT = re.compile(r"(?:succeeded|success|failed|exited -?\d{1,4}) in [\d.ms ]{2,16}:$")
_PROSE_HEAD = re.compile(
    r"(?:thinking|codex|assistant|tokens used(?:: [\d,]{1,15})?|(?:#{1,3} )?(?:Summary|Final Answer):?)$"
    r"|[●⏺✦] (?!API Error)|• (?:Ran|Explored|Edited) |(?:Observation|Thought|Tool Output):"
)
_ERROR_HEAD = re.compile(
    r"[\w.]{0,80}(?:Error|Exception)\b[:\[ ]|API Error|(?:ERROR|FATAL|[Ff]atal|error|panic)[: ]|Traceback \("
    r"|\S{0,80}sh: |You['’]ve hit|(?:Killed|Aborted|Segmentation fault)\b"
)
_HOST_ERROR = re.compile(
    r"\[?API Error|Error: (?:\d{3} \{\"type\":\"error|Error during compaction)"
    r"|stream (?:error|disconnected)|FATAL ERROR: |thread .{1,80} panicked at .{0,80}(?:codex"
    r"|core/src)"
    r"|(?:ERROR: )?(?:Missing environment variable: `|exceeded retry limit|unexpected status \d|You['’]ve hit"
    r"|You hit your|Quota exceeded\.|Your (?:workspace|access token)|Codex |Selected model|We['’]re currently"
    r"|Prompt is too long|Credit balance|Context limit reached|Invalid API key ·)"
    r"|ERROR: (?:stream |Reconnecting|request timed out|\{\")"
    r"|(?:Claude (?:AI )?usage|5-hour|Weekly|Session|Opus weekly) limit reached|You['’]re out of extra usage"
    r"|Error running remote compact|A potential loop was detected|Error: Reached max turns"
)
_FRAME = re.compile(
    r"File \"|at (?:\S{1,300}$|.{0,300}(?:[:(]\d|\)$|\) \{$))|[\^~ ]{1,400}$|[─━═╭╮╰╯+| -]{1,400}$"
    r"|\d{1,3}: {1,8}(?:0x|<|\w{1,40}::)|goroutine \d|created by |\S{1,300}\.go:\d"
    r"|(?!what\(|panic\()[\w./*()-]{3,200}\((?:0x|\{0x|\.\.\.|\))"
    r"|(?:from )?\S{1,300}:\d{1,9}:in [`'][^']{1,200}'$|#\d{1,3} {1,3}\S|Node\.js v\d"
    r"|(?:file://|node:|/)\S{1,300}:\d{1,9}$"
    r"|\(Use `node |BEGIN failed--|[Ss]tack (?:back)?trace(?:back)?:$|Exception Group Traceback|\[signal SIG"
    r"|\.\.\. \d|[\]}),]{1,4}$|- .{1,80} \(\S{1,300}:\d{1,9}\)$"
)
_QUOTED = re.compile(
    r"(?:❱ |-{0,4}> )?\d{1,6}(?:\t| {0,3}[|│→]| {2,}[a-z]| [+-] )"
    r"|[\w./-]{1,200}\.\w{1,4}:\d{1,6}:(?: {2}|\t|(?!in )[a-z]{1,9} )"
    r"|[-+*•>$] |(?!-(?:ba|z|da|k)?sh:)[+-](?:\t|[A-Za-z])|\*\*(?! \()|#{1,4} |// |\d{1,2}[.)] "
    r"|(?:raise|except|throw|catch|assert|return|def|class|import|const|elif) |(?:print|console\.\w{3,5}"
    r"|log\w{0,4}\.\w{1,9})\("
    r"|(?:I|I['’](?:ve|ll|m)|Fixed|Added|Resolved|Implemented|Handled|Updated|If|Fix|Note:|Task:"
    r"|Prompt:|Thought:) "
)
_UNSET_ITEM = re.compile(r"- [A-Z][A-Z0-9_]{2,60}: (?:Not set|[Mm]issing)$")
_BULLETS = ("- ", "* ", "• ")
_ERROR_LIST = re.compile(r"(?i)\b(?:errors?|invalid|failed|problems?|missing)\b.{0,90}:$")
_GUESSES = re.compile(r"(?i)(?:often|usually|may be|can be) caused by|possible (?:causes|reasons)")
_ADVICE = re.compile(r"(?:Please c|C)heck |Try (?!again)|Make sure |Ensure |[Hh]int: |Tip: |help: ")
_NARRATION = re.compile(
    r" (?:fixed\b|no longer (?:occurs|fails|happens)|(?:is|was|now) resolved|handling for"
    r"|now (?:retries|handles|catches|reports|raises|returns))|已修复|修复了"
    r"|(?i:error|warning|bug).{0,80} is gone"
    r"|^(?:Reading|Writing|Adding|Fixing|Testing|Investigating|Looking|Working on|Summary) [^:]{0,300}$"
)
_SUGGESTIONS = re.compile(
    r"(?i)(?:(?:may|might|could|can) (?:indicate|mean|be (?:due to|caused by|because))|things to try"
    r"|(?:possible|common|likely) (?:causes|reasons|solutions|fixes)|troubleshooting(?: \w{1,8})?"
    r"|解决方案|可能的?原因)[:：]$"
)
_MINIFIED = re.compile(r"[;{}](?:var|let|const|return|if|else|function|throw)\b|\)=>[{\w]")
_PROGRESS = re.compile(
    r"\b(?:(?:re)?connected|recovered|succeeded|successful(?:ly)?|200 OK|\d{1,6} passed|tests pass(?:ed)?"
    r"|(?:task|run|step|job|session)(?: \S{1,20})? (?:completed?|done|finished)|falling back|continuing"
    r"|resumed)\b|^done\b",
    re.IGNORECASE,
)
_NOT_PROGRESS = re.compile(
    r"error|fail|\bnot\b|n't|exception|refused|denied|stop|shut|clos|clean|sav|flush|exit|fatal|unable|cannot"
    r"|HTTP/[\d.]{1,3}\" 2",  # a server's access log says nothing of the work behind it
    re.IGNORECASE,
)
_EVENT = re.compile(
    r'"type": ?"(?:assistant|user|result|system|stream_event|item\.\w{1,12}|turn\.completed'
    r'|tool_use|tool_result|agent_message|agent_reasoning|exec_command_\w{1,16})"'
)
_FAILED_EVENT = re.compile(
    r'"subtype": ?"(?:error_|api_retry)|"isApiErrorMessage": ?true|"model": ?"<synthetic>"|"status": ?"error"'
)
_FAILED_RESULT = re.compile(r'"is_error": ?true')


def read_lines(log: str) -> list[Line]:
    """The cleaned end of the log, without its blank lines."""
    wholes = clean(log[-TAIL_CHARACTERS:]).rstrip().rsplit("\n", TAIL_LINES)
    if len(wholes) > TAIL_LINES or (len(log) > TAIL_CHARACTERS and len(wholes) > 1):
        del wholes[0]
    bodies = _without_prefixes(wholes)
    last_fence = max((index for index, body in enumerate(bodies) if "```" in body), default=-1)
    lines: list[Line] = []
    section = _Section.OWN
    for index, (whole, body) in enumerate(zip(wholes, bodies, strict=True)):
        if text := body.strip(_DECORATION):
            if text.startswith("```"):
                section = _across_fence(section, is_last=index == last_fence)
                kind = LineKind.QUOTED
            else:
                section, kind = _classify(body, text, section)
            if kind is LineKind.SAID and _is_source_in_trace(bodies, index):
                kind = LineKind.FRAME
            elif section is _Section.OWN and lines and _is_item_of_an_error(text, lines[-1]):
                kind = LineKind.SAID
            lines.append(Line(whole.strip(), text, kind, indented=body[0] in " \t│"))
    return lines


def shortened(text: str) -> str:
    half = LINE_CHARACTERS // 2
    return text if len(text) <= LINE_CHARACTERS else f"{text[:half]}…{text[-half:]}"


def _without_prefixes(wholes: list[str]) -> list[str]:
    bodies = [_PREFIX.sub("", shortened(whole), count=1) for whole in wholes]
    labels = Counter(found[0] for body in bodies if (found := _LABEL.match(body)))
    for label, count in labels.most_common(1):
        if count >= 3 and count * 2 > len(bodies):
            return [body[len(label) + 1 :] if body.startswith(label) else body for body in bodies]
    return bodies


def _is_source_in_trace(bodies: list[str], index: int) -> bool:
    """Whether the line is source code: Python prints it under each frame, and Node above a caret."""
    if index and bodies[index].startswith("    ") and bodies[index - 1].lstrip().startswith('File "'):
        return not _ERROR_HEAD.match(bodies[index].lstrip())
    below = bodies[index + 1].strip() if index + 1 < len(bodies) else ""
    return bool(below) and not below.strip("^~") and not _ERROR_HEAD.match(bodies[index])


def _is_item_of_an_error(text: str, above: Line) -> bool:
    is_listing = above.kind is LineKind.SAID and text.startswith(_BULLETS)
    return is_listing and (above.text.startswith(_BULLETS) or bool(_ERROR_LIST.search(above.text[-100:])))


def _across_fence(section: _Section, is_last: bool) -> _Section:
    """The section after a fence. The last fence never opens a block: the tail may have begun inside one."""
    if section is _Section.FOREIGN:
        return section
    return _Section.PROSE if is_last or section is _Section.FENCE else _Section.FENCE


def _classify(body: str, text: str, section: _Section) -> tuple[_Section, LineKind]:
    if text.startswith("{") and _EVENT.search(text):
        return _Section.OWN, LineKind.SAID if _is_failed_event(text) else LineKind.PROGRESS
    if _FOREIGN_HEAD.match(body) or (text.endswith("s:") and _TOOL_RESULT.search(text[-40:])):
        return _Section.FOREIGN, LineKind.PROGRESS
    if _PROSE_HEAD.match(body):
        return _Section.PROSE, LineKind.PROGRESS
    if body.startswith(("mcp startup:", "OpenAI Codex v")):
        return _Section.OWN, LineKind.PROGRESS
    if section in (_Section.FOREIGN, _Section.FENCE):
        return (_Section.OWN, LineKind.SAID) if _HOST_ERROR.match(text) else (section, LineKind.QUOTED)
    if body.startswith("| ") and body.endswith(" |") and " | " in text:
        return section, LineKind.QUOTED  # a row of a Markdown table
    if body.startswith(("diff --git ", "@@ ", "*** Begin Patch")):
        return _Section.DIFF, LineKind.PROGRESS
    if section is _Section.DIFF and body.startswith((" ", "+", "-", "\\", "index ", "*** ", "new file")):
        return section, LineKind.QUOTED
    if section is _Section.PROSE and not (_ERROR_HEAD.match(body) or _HOST_ERROR.match(text)):
        return section, LineKind.QUOTED
    opens_suggestions = text.endswith((":", "：")) and _SUGGESTIONS.search(text[-40:])
    return _Section.PROSE if opens_suggestions else _Section.OWN, _own_kind(text)


def _is_failed_event(text: str) -> bool:
    # A tool's result has is_error too, but the agent carries on after that.
    return bool(_FAILED_EVENT.search(text) or (_FAILED_RESULT.search(text) and '"tool_result"' not in text))


def _own_kind(text: str) -> LineKind:
    if _FRAME.match(text) or _is_minified_source(text):
        return LineKind.FRAME
    if (_QUOTED.match(text) and not _UNSET_ITEM.match(text)) or _ADVICE.match(text) or _GUESSES.search(text):
        return LineKind.QUOTED
    if _NARRATION.search(text) and not _ERROR_HEAD.match(text):
        return LineKind.QUOTED
    return LineKind.SAID


def _is_minified_source(text: str) -> bool:
    """Whether this is a bundle's line, which Node prints when it throws, and which holds other messages."""
    return len(text) > 200 and not _ERROR_HEAD.match(text) and len(_MINIFIED.findall(text)) >= 3


def shows_progress(line: Line) -> bool:
    if line.kind is LineKind.SAID and not line.indented:
        return bool(_PROGRESS.search(line.text)) and not _NOT_PROGRESS.search(line.text)
    return line.kind is LineKind.PROGRESS
