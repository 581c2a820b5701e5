"""One agent in full. What a woken operator needs comes first, since a small screen shows only the top."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from console.fleet.money import usage_facts
from console.fleet.session_wording import session_facts
from console.fleet.views import AgentHistory, AgentView
from console.fleet.wording import (
    counted,
    current_diagnosis,
    headline,
    hold_note,
    next_steps,
    some,
    spell_claim,
    spell_conditions,
    spell_diagnosis,
    spell_runner,
)
from console.ui.kit.gauges import timeline
from console.ui.kit.lines import GAP, Ink, Line, cut, joined, paragraphs
from console.ui.status import status
from console.ui.tabs.calls import repeated_calls
from console.ui.tabs.parts import (
    MARGIN,
    ago,
    all_changes,
    bullets,
    changes_in_brief,
    clock,
    fact,
    facts,
    label,
    pointer,
    section,
    seen_before,
    text,
    when,
    whose_word,
)
from console.ui.tabs.signs import describe_signs
from console.ui.tabs.vitals import describe_vitals
from console.ui.view_state import ViewState, shared_cause
from store.durations import short_age
from store.records.history import Crash
from store.records.vocabulary import State

_NO_HISTORY = AgentHistory((), (), (), ())
_MOST_CRASHES, _MOST_EVENTS, _MOST_BLOCKED = 5, 8, 3


def describe_agent(
    view: AgentView, history: AgentHistory | None, view_state: ViewState, width: int
) -> Iterator[Line]:
    history = history or _NO_HISTORY
    yield from _trouble(view, view_state, width) if view.needs_attention else _calm(view, view_state, width)
    yield from _restraints(view, view_state, width)
    for name, value in session_facts(view.agent.session) if view.agent.session else ():
        yield from (
            paragraphs(value, width, Ink.CODE if name == "Asks" else Ink.TEXT, label(name)) if value else ()
        )
    yield from describe_vitals(view, history.samples, view_state.now, width)
    yield from describe_signs(view, view_state, width)
    yield from _work(view, view_state, width)
    if diagnosis := current_diagnosis(view):
        yield from all_changes(diagnosis.changes, width)
    yield from seen_before(history.seen_before, view_state.now, width)
    yield from section("Crashes", _crashes(history.crashes, view_state, width), width)
    events = reversed(history.events[-_MOST_EVENTS:])
    recent = (fact(ago(each.at, view_state.now), text(each.summary), width, most=2) for each in events)
    yield from section("Recent", (line for lines in recent for line in lines), width)


def _trouble(view: AgentView, view_state: ViewState, width: int) -> Iterator[Line]:
    agent, diagnosis = view.agent, current_diagnosis(view)
    why = headline(view, view_state.now)
    evidence = diagnosis.evidence if diagnosis else None
    if view.review:
        evidence = view.review.evidence
    yield from fact("Why", text(why, Ink.BOLD), width, most=3)
    if evidence != why:
        yield from fact("Evidence", text(evidence, Ink.CODE), width, most=3)
    if agent.cases.incident_id or (diagnosis and diagnosis.override):
        yield from whose_word(diagnosis, view_state, width)
    yield from changes_in_brief(diagnosis.changes if diagnosis else (), width)
    setback = agent.recovery.setback
    yield from fact("Setback", text(setback.text if setback else None, Ink.BAD), width, most=3)
    ending = agent.runs.last_exit if agent.runs.last_exit != why else None
    crashes = ", ".join(filter(None, (counted(agent.crashes.count, "crash"), ending)))
    since = joined([when(view.since, view_state.now), text(crashes if agent.crashes.count else None)])
    yield from fact("Since", since, width)
    yield from bullets("Fix", next_steps(view, view_state.keymap.key), width, Ink.GOOD)
    yield from facts("Blocks", _blocked(view.blocks, view_state, width - MARGIN), width)
    if others := sorted(view_state.failing.get(shared_cause(view) or "", set()) - {view.id}):
        alike = [text(some(others, 3)), pointer(view_state, "mark_alike", f"marks all {len(others) + 1:,}")]
        yield from fact("Likewise", joined(alike), width)


def _calm(view: AgentView, view_state: ViewState, width: int) -> Iterator[Line]:
    why = headline(view, view_state.now)
    name = "Why" if view.state is State.STOPPED else "Now"
    if view.stall:
        yield from fact("Stalling", text(view.stall.summary, Ink.WARN), width)
        yield from repeated_calls(view.stall, width)
        yield from bullets("Fix", next_steps(view, view_state.keymap.key), width, Ink.GOOD)
    last_said = view.agent.session.last_message if view.agent.session else None
    if why not in (view.agent.work.doing, last_said) and not view.is_stalling_at_work:
        yield from fact(name, text(why), width, most=3)
    yield from fact("Since", when(view.since, view_state.now), width)
    yield from facts("Blocks", _blocked(view.blocks, view_state, width - MARGIN), width)


def _blocked(task_ids: Sequence[str], view_state: ViewState, width: int) -> Iterator[Line]:
    named = len(task_ids) if len(task_ids) <= _MOST_BLOCKED + 1 else _MOST_BLOCKED
    for task_id in task_ids[:named]:
        title = view_state.tasks[task_id].task.title if task_id in view_state.tasks else ""
        yield cut([(f"{task_id} ", Ink.WARN), (title, Ink.TEXT)], width)
    yield text(some(task_ids[named:], 4), Ink.WARN)


def _restraints(view: AgentView, view_state: ViewState, width: int) -> Iterator[Line]:
    agent, review = view.agent, view.review
    if review:
        reviewer = text(f"reviewer {review.reviewer_id}" if review.reviewer_id else "no reviewer")
        parts = [text(review.id), status(review.phase), reviewer]
        yield from fact("Review", joined(parts), width)
    yield from fact("Hold", text(hold_note(agent)), width)
    if probation := agent.restraints.probation:
        left = f"{short_age(probation.until - view_state.now)} left, set by {probation.review_id}"
        yield from fact("Probation", text(probation.breach, Ink.BAD) or text(left), width)
        yield from bullets("", spell_conditions(probation.conditions), width)
    if agent.cases.last_move and agent.cases.last_move.refusal:
        yield from fact("Refused", text(agent.cases.last_move.refusal, Ink.WARN), width, most=3)


def _work(view: AgentView, view_state: ViewState, width: int) -> Iterator[Line]:
    agent = view.agent
    task = spell_claim(agent.claim)
    yield from fact("Tool call", text(agent.work.doing, Ink.CODE), width, most=2)
    if agent.claim and agent.claim.task_id not in view.blocks and task != headline(view, view_state.now):
        yield from fact("Task", text(task), width, most=2)
    yield from fact("Error", text(agent.work.last_error, Ink.WARN), width, most=3)
    if agent.work.resets_at and agent.work.resets_at > view_state.now:
        resets = text(f"its usage window, at {clock(agent.work.resets_at, view_state.now)}")
        yield from fact("Resets", resets, width)
    for name, said in usage_facts(agent, view_state.now):
        yield from fact(name, text(said), width)
    yield from fact(
        "Caveat", text(agent.runs.current.caveat if agent.runs.current else None, Ink.WARN), width
    )
    about = [
        agent.kind,
        agent.role and f"role {agent.role}",
        f"on {agent.host}" if view_state.summary.several_hosts else None,
        f"pid {agent.runs.current.pid}" if agent.runs.current and agent.runs.current.pid else None,
        spell_runner(agent),
        " ".join(f"#{tag}" for tag in agent.tags),
    ]
    yield from fact("Agent", joined(text(part, Ink.MUTED) for part in about), width)


def _crashes(crashes: Sequence[Crash], view_state: ViewState, width: int) -> Iterator[Line]:
    if not crashes:
        return
    now, moments = view_state.now, [crash.at for crash in crashes]
    end = now.replace(second=0, microsecond=0) + timedelta(minutes=1)  # the crosses move once a minute
    track = timeline(moments, moments[0], end, max(4, min(60, width - MARGIN - 4)))
    start = ago(moments[0], now) if now - moments[0] >= timedelta(minutes=1) else clock(moments[0], now)
    yield [*label(start), *track, (" now", Ink.MUTED)]
    for crash in reversed(crashes[-_MOST_CRASHES:]):
        at = text(clock(crash.at, now).ljust(MARGIN - 2), Ink.MUTED)
        yield cut(joined([at, *crash_cells(crash)], GAP), width)
    yield pointer(view_state, "crash_logs", "reads a crash's own log")


def crash_cells(crash: Crash) -> list[Line]:
    remark = text(None if crash.counted else " (not counted)", Ink.MUTED)
    cause = spell_diagnosis(crash.diagnosis)
    return [text(crash.status, Ink.BAD), [*text(cause if cause != crash.status else None), *remark]]
