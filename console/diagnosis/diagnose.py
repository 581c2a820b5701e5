"""Why an agent died, from the end of its log and its exit status. A wrong cause is worse than none."""

import signal
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache

from console.diagnosis.builtin import builtin_rules
from console.diagnosis.claims import claims
from console.diagnosis.describing import describe
from console.diagnosis.lines import read_lines
from console.diagnosis.rules import Rule, compiled
from console.diagnosis.search import LAST_WORDS, find_cause
from store.records.diagnosis import Diagnosis, Exit, Source
from store.records.vocabulary import Category

_LAST_WORDS_CHARACTERS = 4_000
_OUT_OF_MEMORY = "out of memory"
_NO_LOG = ("", "(log file not found)")
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGABRT", "SIGTRAP")
_LIMITS = {
    "SIGILL": ("the program was built for another processor", "install the build for this processor"),
    "SIGXCPU": ("its CPU time limit was reached", "raise the limit (ulimit -t)"),
    "SIGXFSZ": ("its file size limit was reached", "raise the limit (ulimit -f)"),
}
_SHELL_CODES = {
    126: ("a command cannot be executed", "make the agent's command executable (chmod +x)"),
    127: ("a command was not found", "check the agent's command and its PATH"),
}


def diagnose(
    log: str, exit: Exit | None = None, extra: Sequence[Rule] = (), familiar: Container[str] = ()
) -> Diagnosis:
    """The cause of a death. Its evidence, if it has any, is a line of the log.

    `extra` rules win over built-in ones. `familiar` holds the digests of lines that good runs printed.
    """
    exit = exit or Exit()
    has_log = log.strip() not in _NO_LOG
    lines = read_lines(log) if has_log and _log_matters(log, exit) else []
    finding = find_cause(lines, extra, familiar)
    by_log = describe(finding, lines) if finding else None
    last = by_log if finding and finding.distance <= LAST_WORDS else None
    return _from_status(exit, by_log, last) or by_log or _unknown(exit, has_log)


def warm_up() -> None:
    """Loads and compiles everything now, so that the first crash does not wait for it."""
    for rule in builtin_rules():
        compiled(rule.pattern)
        compiled(rule.near or rule.pattern)
    claims()
    diagnose("\x1b[31mError: token=x https://example.invalid\n")
    diagnose("Error: a line that no rule knows\n")


def _log_matters(log: str, exit: Exit) -> bool:
    """Whether the log is worth reading. After a kill from outside, it can add only that memory ran out."""
    if not exit.out_of_memory and _signal_name(exit) in (None, *_FAULTS):
        return True
    end = log[-_LAST_WORDS_CHARACTERS:].lower()
    return any(rule.hint in end and compiled(rule.pattern).search(end) for rule in _memory_rules())


@cache
def _memory_rules() -> tuple[Rule, ...]:
    return tuple(rule for rule in builtin_rules() if rule.cause == _OUT_OF_MEMORY)


def _from_status(exit: Exit, by_log: Diagnosis | None, last: Diagnosis | None) -> Diagnosis | None:
    """What the way it ended says, unless the log's last words say it better."""
    name = _signal_name(exit)
    if last and last.cause == _OUT_OF_MEMORY:
        return last
    if exit.out_of_memory:
        fixes = ("raise the agent's memory limit, or run fewer at once",)
        return Diagnosis(Category.ENVIRONMENT, _OUT_OF_MEMORY, fixes=fixes, source=Source.EXIT)
    if name in _FAULTS:
        # Runtimes abort on purpose after printing why; the other faults strike without a word.
        fixes = ("update or roll back the agent program and its native libraries",)
        if by_log and name in ("SIGABRT", "SIGTRAP"):
            is_unnamed = by_log.source is Source.LAST_ERROR
            return replace(by_log, category=Category.CODE, fixes=fixes) if is_unnamed else by_log
        if last and last.category is Category.CODE:
            return last
        return Diagnosis(Category.CODE, f"crashed with {name}", fixes=fixes, source=Source.EXIT)
    if name in _LIMITS:
        cause, fix = _LIMITS[name]
        return Diagnosis(Category.ENVIRONMENT, f"{cause} ({name})", fixes=(fix,), source=Source.EXIT)
    if name:
        return _killed(name)
    is_unexplained = last is None or last.provider_limit or last.source is Source.LAST_ERROR
    if exit.code in _SHELL_CODES and is_unexplained:
        cause, fix = _SHELL_CODES[exit.code]
        evidence = last.evidence if last and not last.provider_limit else None
        return Diagnosis(
            Category.ENVIRONMENT, f"{cause} (exit {exit.code})", evidence, (fix,), source=Source.EXIT
        )
    return None


def _signal_name(exit: Exit) -> str | None:
    if exit.signal:
        number = exit.signal
    elif exit.code and 128 < exit.code < 160:  # how shells and Docker report a death by signal
        number = exit.code - 128
    else:
        return None
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def _killed(name: str) -> Diagnosis:
    fixes = ["find who sent it: an operator, a script, a timeout or a shutdown"]
    if name == "SIGKILL":
        fixes.insert(0, "if nobody killed it, look for an out-of-memory kill: dmesg -T")
    return Diagnosis(Category.UNKNOWN, f"killed by {name}", fixes=tuple(fixes), source=Source.EXIT)


def _unknown(exit: Exit, has_log: bool) -> Diagnosis:
    notes = [] if exit.code is None else [f"exit {exit.code}"]
    if has_log:
        fixes = [
            "read the end of the log, then run the agent's command by hand",
            "turn on its verbose logging",
        ]
    else:
        notes.append("there is no log")
        fixes = ["run the agent's command by hand and watch its output", "check that its stderr is captured"]
    cause = "no known cause in the log" + (f" ({'; '.join(notes)})" if notes else "")
    return Diagnosis(Category.UNKNOWN, cause, fixes=tuple(fixes), source=Source.EXIT)
