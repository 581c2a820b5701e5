"""One review in full. All that a verdict needs fits a small screen; the conversation follows below."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len

from console.fleet.review_wording import (
    eligible,
    explain_conditions,
    gist_of,
    other_calls,
    scene_facts,
    spell_due,
    spell_move,
    spell_objections,
    spell_trouble,
)
from console.fleet.views import EarlierFix, ReviewDetail, ReviewView
from console.fleet.wording import some
from console.ui.kit.lines import Ink, Line, joined, paragraphs, spread
from console.ui.status import status
from console.ui.tabs.calls import call_line, repeated_calls
from console.ui.tabs.parts import MARGIN, ago, brief_fact, bullets, clock, fact, pointer, section, text, when
from console.ui.view_state import ViewState
from store.durations import short_age
from store.records.cases import OPERATOR, Review, Scene
from store.records.history import Message
from store.records.vocabulary import Phase, Verdict

_CALLS_ON_TOP = 3


def describe_review(
    view: ReviewView, detail: ReviewDetail | None, view_state: ViewState, width: int
) -> Iterator[Line]:
    review, now = view.review, view_state.now
    detail = detail or ReviewDetail(review.scene or Scene(), (), ())
    yield from fact("Why", text(spell_trouble(review, detail.scene), Ink.BOLD), width, most=2)
    yield from _scene(detail.scene, width)
    if earlier := [fix for fix in detail.fixes if fix.note.at <= (review.closed_at or now)]:
        yield from brief_fact("Before", _fix(earlier[0]), width)
    if spoken := [message for message in detail.messages if not message.drafted]:
        latest = [(f"{spoken[-1].author}: ", Ink.MUTED), (gist_of(spoken[-1].argument), Ink.TEXT)]
        yield from brief_fact("Latest", latest, width)
    yield from _standing(view, detail, view_state, width)
    yield from section("Conversation", _conversation(detail.messages, review, view_state, width), width)
    yield from section("More", _more(review, detail, view_state, width), width)
    fixes = (line for fix in detail.fixes for line in fact(ago(fix.note.at, now), _fix(fix), width))
    yield from section("Seen before, and what fixed it", fixes, width)


def _scene(scene: Scene, width: int) -> Iterator[Line]:
    if scene.rut:
        yield from repeated_calls(scene.rut, width)
    if scene.task or not scene.command:
        yield from brief_fact("Task", text(scene.task) or text("none is known", Ink.MUTED), width)
    else:
        yield from brief_fact("Command", text(scene.command, Ink.CODE), width)
    repeated = len(scene.rut.repeated) if scene.rut else 0
    room = _CALLS_ON_TOP - 1 if scene.doing or repeated else _CALLS_ON_TOP
    for index, (call, times) in enumerate(other_calls(scene)[-room:] if repeated <= 1 else ()):
        yield call_line("" if index else "Last calls", call, width, times)
    yield from brief_fact("Unfinished", text(scene.doing, Ink.CODE), width)
    yield from fact("Last words", text(scene.last_words), width, most=1 if scene.last_error else 2)
    yield from brief_fact("Last error", text(scene.last_error, Ink.WARN), width)
    yield from brief_fact("Spent", text(scene.spent) or text("not reported", Ink.MUTED), width)


def _fix(fix: EarlierFix) -> Line:
    return [("✓ ", Ink.GOOD) if fix.lasted else ("✕ ", Ink.BAD), (fix.words, Ink.TEXT)]


def _standing(view: ReviewView, detail: ReviewDetail, view_state: ViewState, width: int) -> Iterator[Line]:
    review, candidates = view.review, detail.candidates
    if not review.is_open:
        yield from fact("Outcome", joined([status(review.phase), text(review.outcome)]), width)
        return
    ready = eligible(candidates or ())
    ways = [
        pointer(view_state, "verdict", "gives your verdict"),
        pointer(view_state, "assign-reviewer", f"assigns {some(ready, 1)}" if ready else "picks a reviewer"),
    ]
    if candidates is not None and not ready:
        ways.append(pointer(view_state, "use-model", "adds a model"))
    if OPERATOR in (view.turn, review.reviewer_id):
        yield from fact("Your turn", joined(ways), width)
    else:
        left = text(f"{short_age(view.deadline - view_state.now)} left" if view.deadline else None, Ink.MUTED)
        yield from fact(
            "Waits for", joined([text(f"{spell_due(review.stage)}, from {view.turn}"), left]), width
        )
    if review.advisory:
        yield from fact("Advice", text("another orchestrator runs this agent, so nothing is enforced"), width)
    elif review.passed_over or review.reviewer_id:
        yield from fact("Escalated", text(review.escalation, Ink.BAD), width, most=2)
    if candidates is not None and not ready:
        yield from bullets("Ineligible", spell_objections(candidates, 5), width, Ink.WARN)


def _more(review: Review, detail: ReviewDetail, view_state: ViewState, width: int) -> Iterator[Line]:
    """What the top leaves out, or may have cut short."""
    scene, opened = detail.scene, when(review.opened_at, view_state.now)
    yield from fact("Opened", joined([opened, text(review.reason, Ink.MUTED)]), width)
    left_out = {"Last calls", "Figures", "Command"} if scene.task else {"Last calls", "Figures"}
    for name, pairs in groupby(scene_facts(scene), key=lambda pair: pair[0]):
        values = [value for _, value in pairs if value]
        if name in left_out or any(cell_len(value) > width - MARGIN for value in values):
            yield from bullets(name, values, width)
    yield from fact("Asked", text(", ".join(review.passed_over), Ink.MUTED), width)


def _conversation(
    messages: Sequence[Message], review: Review, view_state: ViewState, width: int
) -> Iterator[Line]:
    """The agent's messages at the left margin, a reviewer's indented."""
    for index, message in enumerate(messages):
        own, argument = message.phase is Phase.THESIS or message.author == review.agent_id, message.argument
        ink = Ink.CODE if own else Ink.ACCENT
        bar = [("▎ " if own else "    ▎ ", ink)]
        room = width - len(bar[0][0])
        drafted = text("drafted for the agent" if message.drafted else None, Ink.WARN)
        speaker = joined(
            [text(message.author, ink | Ink.BOLD), text(spell_move(message), Ink.MUTED), drafted]
        )
        verdict_ink = Ink.GOOD if argument.verdict is Verdict.RESUME else Ink.BAD
        lines = [
            spread(speaker, text(clock(message.at, view_state.now), Ink.MUTED), room),
            *(paragraphs(argument.reasoning, room) if argument.reasoning else ()),
            *bullets("Cause", [argument.root_cause] if argument.root_cause else (), room),
            *bullets("Concerns", argument.concerns, room, Ink.WARN),
            *bullets("Conditions", list(explain_conditions(argument.conditions)), room),
            *fact("Verdict", text(argument.verdict, verdict_ink | Ink.BOLD), room),
        ]
        if index:
            yield ()
        yield from ([*bar, *line] for line in lines)
