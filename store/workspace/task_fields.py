"""A task's id, status, priority and dependencies, as different tools and people spell them."""

import re

from store.records.vocabulary import TaskStatus
from store.text import one_line
from store.workspace.fields import Caveats, optional_name
from store.workspace.header import Header

_NAME = re.compile(r"((?:[A-Za-z]{1,20}[-_])?\d{1,12}(?:\.\d{1,6}){0,8})(?: - |[-_ ](?=[^\W\d])|$)(.*)")
_PRIORITY = re.compile(r"[Pp]?([-+]?\d{1,9})(?:\.0+)?")
_PRIORITY_WORDS = {
    word: rank
    for rank, words in enumerate(
        ("critical urgent blocker highest 紧急", "high 高", "medium normal med 中", "low 低", "lowest")
    )
    for word in words.split()
}
_STATUS_WORDS = {
    word: status
    for status, words in {
        TaskStatus.AVAILABLE: "available todo open new backlog pending ready planned notstarted next 待办",
        TaskStatus.CLAIMED: "claimed inprogress active doing wip started current review inreview 进行中",
        TaskStatus.BLOCKED: "blocked onhold waiting paused 阻塞",
        TaskStatus.NEEDS_INPUT: "needsinput needsinfo question",
        TaskStatus.FAILED: "failed 失败",
        TaskStatus.DONE: "done complete completed closed finished resolved fixed shipped merged 完成 已完成 "
        "archive archived wontdo wontfix cancelled canceled dropped rejected",
    }.items()
    for word in words.split()
}
_DEPENDENCY_KEYS = ("dependencies", "depends_on", "depends", "deps", "blocked_by", "requires")


def split_name(stem: str) -> tuple[str, str]:
    """The id and the title in a name such as `TASK-7 - Fix-the-login`. Any other name is its own id."""
    match = _NAME.fullmatch(stem)
    return (match[1], match[2].replace("-", " ").replace("_", " ")) if match else (stem, "")


def status_named(words: str) -> TaskStatus | None:
    """Spacing, case, emoji and a remark in brackets or after a comma do not count."""
    return _STATUS_WORDS.get("".join(filter(str.isalpha, re.split("[(,;（]", words.lower())[0])))


def priority_of(text: str | None, caveats: Caveats) -> int | None:
    if not text:
        return None
    if match := _PRIORITY.fullmatch(text):
        return int(match[1])
    rank = _PRIORITY_WORDS.get("".join(filter(str.isalpha, text.lower())))
    if rank is None:
        caveats.add(
            f"priority '{one_line(text, 40)}' is not known: "
            "write high, medium, low or a whole number, 0 for the most urgent"
        )
    return rank


def dependencies_of(header: Header) -> tuple[str, ...]:
    names = (optional_name(item) for key in _DEPENDENCY_KEYS for item in header.items(key))
    return tuple(dict.fromkeys(filter(None, names)))
