"""Places an error that no pattern knows by what it says: a subject, such as a key, near a complaint."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from console.diagnosis.rules import Rule, Strength
from store.records.vocabulary import Category

USUAL_REACH = 3
CHARACTERS_READ = 1_200
_SENTENCE_END = ["."] * 3
_LEADING = "none"
"""The group of "no", which speaks only of the next word or two."""

_WORD = re.compile(
    r"(?P<url>\b[a-z]{2,8}://[^\s\"'\\]{1,300})"
    r"|(?P<settings>(?<![\w./\\~-])[\w./\\~-]{0,200}(?:\.(?:toml|ya?ml|ini|env)|(?:config|settings)\.jsonc?)\b)"
    r"|(?P<path>(?<![\w./\\~#-])(?:~|\.{0,2}|[A-Z]:)[/\\][\w.@-]{1,100}[/\\][\w./\\@-]{0,200})"
    r"|(?P<flag>(?<![\w-])--[a-z][\w-]{1,60})"
    r"|(?P<variable>\b[A-Z][A-Z0-9_]{1,50}_(?:KEY|TOKEN|SECRET|URL|URI|HOST|PORT|PATH|DIR|HOME|ID|MODEL|BASE"
    r"|PROJECT|REGION|ENDPOINT|PROVIDER|NAME)\b)"
    r"|(?P<model>\b(?:gpt|claude|gemini|llama|qwen|mistral|deepseek|grok)-[\w.-]{0,30}\d[\w-]{0,30})"
    r"|(?P<source>\b[\w-]{1,60}(?:(?:\.(?:py|[cm]?js|ts|rs|go)\b|::\w{1,40})[\w:]{0,80}))"
    r"|(?P<negation>\b(?:[Cc]annot|[A-Za-z]{2,6}n['’]t)\b)"
    r"|(?P<stop>[.!?;。] |['\"], ?['\"])"
    r"|OAuth|[A-Z]{1,40}(?![a-z])|[A-Z]?[a-z]{1,40}|\d{1,40}(?:[.-]\d{1,40}){0,4}|[\u4e00-\u9fff]"
)


@dataclass(frozen=True, slots=True)
class WordingMatch:
    rule: Rule
    subjects: tuple[str, ...]
    complaints: tuple[str, ...]
    reach: int


@dataclass(frozen=True, slots=True)
class _Span:
    start: int
    end: int


def claimed_rule(message: str) -> Rule | None:
    """What the message claims. Between two categories its last clause decides, or nothing does."""
    message = message[:CHARACTERS_READ]
    rules = _claimed_rules(message)
    if len(rules) > 1:
        rules = _claimed_rules(message.rpartition(": ")[2])
    return rules[0] if len(rules) == 1 else None


def _claimed_rules(text: str) -> list[Rule]:
    """The first claim of each category."""
    spans = _spans(_words(text))
    rules: dict[Category, Rule] = {}
    for claim in claims() if spans else ():
        if _is_made(claim, spans):
            rules.setdefault(claim.rule.category, claim.rule)
    return list(rules.values())


@cache
def claims() -> tuple[WordingMatch, ...]:
    return tuple(
        WordingMatch(
            Rule(
                pattern="",
                category=Category(table["category"]),
                cause="{line}",
                fixes=tuple(table["fixes"]),
                provider_limit=table.get("provider_limit", False),
                strength=Strength.WORDING,
                waits_at_a_provider=table.get("waits_at_a_provider", False),
            ),
            subjects=tuple(pair["about"].split()),
            complaints=tuple(pair.get("said", "").split()),
            reach=pair.get("reach", USUAL_REACH),
        )
        for table in read_wording("claims.toml")["claim"]
        for pair in table["pairs"]
    )


@cache
def phrases() -> dict[tuple[str, ...], set[str]]:
    """The groups of each phrase. The beginning of a longer phrase is there too, perhaps with none."""
    groups: dict[tuple[str, ...], set[str]] = {}
    for group, listed in read_wording("phrases.toml").items():
        for written in listed.split(","):
            for phrase in product(*(word.split("|") for word in written.split())):
                for length in range(1, len(phrase) + 1):
                    groups.setdefault(phrase[:length], set())
                groups[phrase].add(group)
    return groups


def read_wording(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).with_name("wording") / name).read_text(encoding="utf-8"))


def _words(text: str) -> list[str]:
    words: list[str] = []
    for found in _WORD.finditer(text):
        match found.lastgroup:
            case None:
                words.append(found[0].lower())
            case "negation":
                words.append("not")
            case "stop":
                words += _SENTENCE_END
            case shape:
                words.append(f"<{shape}>")
    return words


def _spans(words: list[str]) -> dict[str, list[_Span]]:
    """Where each group's phrases stand. A phrase that lies within a longer one does not count."""
    known = phrases()
    spans: dict[str, list[_Span]] = defaultdict(list)
    covered = 0
    for start in range(len(words)):
        longest = None
        for end in range(start + 1, len(words) + 1):
            groups = known.get(tuple(words[start:end]))
            if groups is None:
                break
            if groups:
                longest = end, groups
        if longest and longest[0] > covered:
            covered = longest[0]
            for group in longest[1]:
                spans[group].append(_Span(start, covered))
    return spans


def _is_made(claim: WordingMatch, spans: dict[str, list[_Span]]) -> bool:
    for subject in (span for group in claim.subjects for span in spans.get(group, ())):
        if not claim.complaints:
            return True
        for group in claim.complaints:
            for complaint in spans.get(group, ()):
                before, after = subject.start - complaint.end, complaint.start - subject.end
                if group == _LEADING and 0 <= before <= 1:
                    return True
                if group != _LEADING and 0 <= max(before, after) <= claim.reach:
                    return True
    return False
