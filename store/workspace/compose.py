"""The text of an incident's report and of its blocked task. Pure: facts in, Markdown out."""

from dataclasses import dataclass
from datetime import UTC, datetime

from store.records.cases import Exchange
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Language, Reason
from store.text import clean, one_line
from store.workspace.markdown import Mark, code, fenced, inline
from store.workspace.wording import WORDING, Wording

_TASK_CRASHES = 3
_TASK_TAIL = 2000
_REPORT_CRASHES = 10
_REPORT_TAIL = 16_000
_LONGEST_ANALYSIS = 64_000
_MOST_BLOCKS = 50


@dataclass(frozen=True, slots=True)
class CrashFacts:
    at: datetime
    status: str
    """How it ended, such as "exit 1"."""
    task_id: str | None
    log_tail: str


@dataclass(frozen=True, slots=True)
class IncidentFacts:
    incident_id: str
    agent_id: str
    role: str | None
    opened_at: datetime
    language: Language
    reason: Reason
    """CRASH_LOOP or VERDICT."""
    diagnosis: Diagnosis
    crashes: tuple[CrashFacts, ...]
    """Oldest first."""
    crash_count: int
    blocks: tuple[str, ...]
    resume_command: str
    exchanges: tuple[Exchange, ...] = ()

    @property
    def mark(self) -> Mark:
        return Mark(self.incident_id, self.opened_at)


def report_text(facts: IncidentFacts) -> str:
    words = WORDING[facts.language]
    by_verdict = facts.reason is Reason.VERDICT
    agent = inline(facts.agent_id)
    steps = [*map(inline, facts.diagnosis.fixes), f"{words.resume}: {code(facts.resume_command)}"]
    return _paragraphs(
        "# " + (words.verdict_report_title if by_verdict else words.crash_report_title).format(agent=agent),
        _field(words.time, _time(facts.opened_at.replace(microsecond=0))),
        _field("Agent", f"{agent} ({inline(facts.role)})" if facts.role else agent),
        _field(words.crash_count, str(facts.crash_count)),
        facts.mark.line(),
        f"## {words.summary}",
        (words.verdict_summary if by_verdict else words.crash_summary).format(agent=agent),
        _field(words.cause, inline(facts.diagnosis.cause)),
        _blocks(facts, words),
        f"## {words.crash_logs}",
        *(_folded_logs(facts.crashes, words) or [words.no_crashes]),
        f"## {words.root_cause}",
        *_root_cause(facts, words),
        f"## {words.fixes}",
        _numbered(steps),
        *(exchange_text(exchange, facts.language).rstrip() for exchange in facts.exchanges),
    )


def crash_task_text(facts: IncidentFacts, task_id: str) -> str:
    words = WORDING[facts.language]
    title = words.verdict_task_title if facts.reason is Reason.VERDICT else words.crash_task_title
    agent = one_line(facts.agent_id)
    header = (
        f"id: {task_id}\ntitle: {title.format(agent=agent)}\nrole: assistant\npriority: 0\ndependencies: []"
    )
    records = [_crash_record(*each, words) for each in enumerate(facts.crashes[-_TASK_CRASHES:], 1)]
    return _paragraphs(
        f"---\n{header}\n---",
        "# " + words.task_heading.format(agent=inline(agent)),
        _field("Agent ID", agent),
        _field("Role", inline(facts.role or "unknown")),
        _field(words.crash_count, f"{facts.crash_count} ({facts.reason})"),
        _field(words.status, words.suspended),
        facts.mark.line(),
        _blocks(facts, words),
        f"## {words.root_cause}",
        *_root_cause(facts, words, as_block=False),
        _numbered([inline(fix) for fix in facts.diagnosis.fixes]),
        f"## {words.crash_records}" if records else "",
        *records,
        f"## {words.assistant_task}",
        f"{words.instructions}\n{code(facts.resume_command)}",
    )


def analysis_opening(language: Language) -> str:
    words = WORDING[language]
    return _paragraphs(f"## {words.analysis}", words.analysis_warning)


def analysis_text(analysis: str, language: Language) -> str:
    """The analysis as a section. It is fenced, since a model may repeat whatever a log told it to."""
    return f"{analysis_opening(language)}\n{fenced(clean(analysis).strip()[:_LONGEST_ANALYSIS])}\n"


def update_text(diagnosis: Diagnosis, at: datetime, language: Language) -> str:
    """A section for a report that was written before this diagnosis."""
    words = WORDING[language]
    return _paragraphs(
        f"## {words.update}",
        _field(words.time, _time(at)),
        "" if diagnosis.override else words.withdrawn,
        *_cause_fields(diagnosis, language),
        _field(words.evidence, code(diagnosis.evidence)) if diagnosis.evidence else "",
        _numbered([inline(fix) for fix in diagnosis.fixes]),
    )


def exchange_text(exchange: Exchange, language: Language) -> str:
    words = WORDING[language]
    return _paragraphs(
        "## " + words.question.format(actor=inline(exchange.actor)),
        _field(words.time, _time(exchange.at.replace(microsecond=0))),
        fenced(exchange.question),
        fenced(exchange.answer),
    )


def spell_override(diagnosis: Diagnosis, language: Language = Language.EN) -> str | None:
    """Whose word it is, unless it is what the log alone gave."""
    words, override = WORDING[language], diagnosis.override
    if override is None:
        return None
    if override.actor is None:
        return words.by_model
    return words.by_operator.format(
        actor=override.actor, time=f"{override.at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    )


def _cause_fields(diagnosis: Diagnosis, language: Language) -> list[str]:
    words, whose = WORDING[language], spell_override(diagnosis, language)
    return [
        _field(words.category, words.categories[diagnosis.category]),
        _field(words.cause, inline(diagnosis.cause)),
        _field(words.source, inline(whose)) if whose else "",
    ]


def _root_cause(facts: IncidentFacts, words: Wording, as_block: bool = True) -> list[str]:
    diagnosis = facts.diagnosis
    parts = _cause_fields(diagnosis, facts.language)
    if diagnosis.evidence and as_block:
        parts += [f"**{words.evidence}**:", fenced(diagnosis.evidence)]
    elif diagnosis.evidence:
        parts.append(_field(words.evidence, code(one_line(diagnosis.evidence, 1000))))
    elif facts.reason is not Reason.VERDICT:
        parts.append(words.no_evidence)
    if diagnosis.changes:
        parts += [f"**{words.changes}**:", "\n".join(f"- {inline(change)}" for change in diagnosis.changes)]
    return parts


def _folded_logs(crashes: tuple[CrashFacts, ...], words: Wording) -> list[str]:
    by_log: dict[str, list[tuple[int, CrashFacts]]] = {}
    for number, crash in list(enumerate(crashes, 1))[-_REPORT_CRASHES:]:
        by_log.setdefault(clean(crash.log_tail).rstrip()[-_REPORT_TAIL:], []).append((number, crash))
    parts = []
    for log, group in by_log.items():
        parts += [
            f"### {words.crash} " + ", ".join(f"#{number}" for number, _ in group),
            "\n".join(_crash_line(crash) for _, crash in group),
            words.same_log.format(count=len(group)) if log and len(group) > 1 else "",
            fenced(log) if log else words.no_log,
        ]
    return parts


def _crash_line(crash: CrashFacts) -> str:
    parts = (_time(crash.at.replace(microsecond=0)), crash.status, crash.task_id)
    return "- " + ", ".join(inline(part) for part in parts if part)


def _crash_record(number: int, crash: CrashFacts, words: Wording) -> str:
    return "\n".join(
        (
            f"### {words.crash} #{number}",
            "- " + _field(words.time, _time(crash.at)),
            "- " + _field(words.reason, inline(crash.status)),
            "- " + _field(words.task, inline(crash.task_id or "N/A")),
            f"- **{words.log_tail}**:",
            fenced(clean(crash.log_tail)[-_TASK_TAIL:]),  # masked first: half a secret has no shape
        )
    )


def _blocks(facts: IncidentFacts, words: Wording) -> str:
    more = f" (+{len(facts.blocks) - _MOST_BLOCKS})" if len(facts.blocks) > _MOST_BLOCKS else ""
    listed = ", ".join(map(inline, facts.blocks[:_MOST_BLOCKS]))
    return _field(words.blocks, listed + more) if listed else ""


def _field(label: str, value: str) -> str:
    return f"**{label}**: {value}"


def _time(at: datetime) -> str:
    return at.astimezone(UTC).isoformat()


def _numbered(steps: list[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
