"""The dialogs that ask before a change. Each completes a request and hands it to `perform`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from console.actions.model import Action, Input, Request, Subject
from console.actions.resume import CROWD
from console.fleet.review_wording import offered_conditions
from console.fleet.session_wording import last_words
from console.fleet.views import AgentView, DocumentView, MonitorView, TaskView
from console.fleet.wording import counted, headline, some, spell_diagnosis
from console.rules.reviewers import Candidate
from console.rules.reviews import fault_in
from console.ui.kit.dialogs import AnyField, Option, Picker, Question
from console.ui.kit.field import Choice, Field
from console.ui.kit.gauges import meter
from console.ui.kit.lines import Ink, Line, joined, wrap
from console.ui.kit.markdown import inline
from console.ui.kit.pane import Dialog
from console.ui.kit.table import Column
from console.ui.kit.text_box import TextBox
from console.ui.status import status
from console.ui.tabs.parts import text
from console.ui.view_state import cause_of, shared_cause
from store.errors import UserError
from store.mailbox.lines import parse_conditions
from store.records.cases import OPERATOR, Incident
from store.records.reports import Argument, Conditions
from store.records.vocabulary import Phase, Verdict
from store.text import clean, one_line

Perform = Callable[[Request], None]

_MOST_EFFECTS = 2
_CANDIDATE_COLUMNS = (
    Column("REVIEWER", most=18),
    Column("SCORE", right=True),
    Column("", spare=1),
    Column("HEALTH", right=True),
    Column("RECORD", right=True),
    Column("EXPERT", right=True),
    Column("FRESH", right=True),
    Column("", least=24, stretches=True),
)


def name_of(subject: Subject) -> str:
    return subject.host if isinstance(subject, MonitorView) else subject.id


def confirmation(
    action: Action,
    subjects: Sequence[Subject],
    effects: Counter[str],
    left_out: int,
    request: Request,
    perform: Perform,
    now: datetime,
) -> Question:
    several = len(subjects) > 1
    noun = "incident" if action.subject is Incident else "agent"
    target = counted(len(subjects), noun) if several else request.targets[0]
    said = [text(some(request.targets, 5), Ink.BOLD) if several else _summary(subjects[0], now)]
    views = [each for each in subjects if isinstance(each, AgentView)]
    causes = Counter(filter(None, map(shared_cause, views)))
    cause, sharing = causes.most_common(1)[0] if causes else ("", 0)
    if sharing > 1:
        who = "All" if sharing == len(subjects) else f"{sharing:,}"
        words = next(cause_of(view) for view in views if shared_cause(view) == cause)
        said.append([(f"{who} have one cause: ", Ink.BAD), (words, Ink.TEXT)])
    said += [
        inline(clean(f"Each: {effect}" if count == len(subjects) > 1 else effect))
        for effect, count in effects.most_common(_MOST_EFFECTS)
    ]
    if len(effects) > _MOST_EFFECTS:
        said.append(text("And likewise for the others.", Ink.MUTED))
    if action.name == "resume" and sharing >= CROWD:
        said.append(text("One goes first, then larger waves. If one dies again, the rest are not tried."))
    if left_out:
        words = f"Left out, since this does not apply to them: {left_out} of those marked."
        said.append(text(words, Ink.WARN))
    is_on_a_host = action.subject is MonitorView and not action.is_fleet_wide
    title = f"{action.label}{' on' if is_on_a_host else ''} {target}?"
    if all(action.needs(subject) is not Input.REASON for subject in subjects):
        return Question(title, blocks(said), lambda: perform(request), verb=action.label)
    said.append(text("This overrules a safeguard, so your reason is recorded.", Ink.WARN))
    return _reason_form(title, said, request, perform, action.label)


def quit_question(leave: Callable[[], None]) -> Question:
    said = text("An action on several agents is under way. Any that it has not reached stay as they are.")
    return Question("Quit now?", blocks([said]), leave, verb="Quit")


def reply_form(
    view: TaskView | DocumentView, effect: str, draft: str, request: Request, perform: Perform
) -> Question:
    title = view.task.title if isinstance(view, TaskView) else view.document.title
    reply = TextBox(draft, placeholder="your decision")

    def accept() -> None:
        perform(replace(request, text=required(reply, "Write your decision"), title=title))

    said = [text(title, Ink.BOLD), inline(effect)]
    return Question(f"Reply to {view.id}", blocks(said), accept, {"Reply": reply}, "Send")


def message_form(first: Subject, effect: str, draft: str, request: Request, perform: Perform) -> Question:
    message = TextBox(draft, placeholder="your message")

    def accept() -> None:
        perform(replace(request, text=required(message, "Write your message")))

    session = first.agent.session if isinstance(first, AgentView) and len(request.targets) == 1 else None
    said = [text(last_words(session), Ink.MUTED)] if session and session.last_message else []
    title = f"Message to {some(request.targets, 3)}"
    return Question(title, blocks([*said, inline(effect)]), accept, {"Message": message}, "Send")


def connect_form(effect: str, request: Request, connect: Perform) -> Question:
    approvals = Choice("no", "yes")
    price = "If it is answered from here, its own dialog stays hidden for up to 10 minutes at each prompt."
    return Question(
        f"Connect {request.targets[0]}?",
        blocks([inline(effect), text(price, Ink.MUTED)]),
        lambda: connect(replace(request, approvals=approvals.text == "yes")),
        {"Answer from here": approvals},
        "Connect",
    )


def verdict_form(view: AgentView, effect: str, request: Request, perform: Perform) -> Question:
    policy = view.policy
    verdict = Choice(*Verdict)
    cause, reasoning = Field(placeholder="why it got stuck"), Field(placeholder="optional")
    terms = {kind: Field(placeholder=use) for kind, use in offered_conditions(view.agent, policy).items()}

    def accept() -> None:
        chosen = Verdict(verdict.text)
        given = {kind: field.text.strip() for kind, field in terms.items() if field.text.strip()}
        try:
            conditions = parse_conditions(given) if chosen is Verdict.RESUME else Conditions()
        except ValueError as error:
            raise UserError(str(error)) from None
        root_cause, why = (one_line(field.text, 4000) or None for field in (cause, reasoning))
        argument = Argument(root_cause, why, conditions=conditions, verdict=chosen)
        if fault := fault_in(Phase.SYNTHESIS, argument, policy):
            raise UserError(fault)
        perform(replace(request, argument=argument))

    fields: dict[str, AnyField] = {"Verdict": verdict, "Root cause": cause, "Reasoning": reasoning}
    fields |= {kind.replace("_", " ").capitalize(): field for kind, field in terms.items()}
    needed = text(f"{effect} To resume, give a root cause and at least one condition.", Ink.MUTED)
    said = [text(view.review.evidence if view.review else None, Ink.CODE), needed]
    title = f"Your verdict on {view.id} in {request.targets[0]}"
    return Question(title, blocks(said), accept, fields, "Give it")


def reviewer_picker(
    view: AgentView,
    candidates: Sequence[Candidate],
    effect: str,
    request: Request,
    perform: Perform,
    show: Callable[[Dialog], None],
) -> Picker:
    def pick(candidate: Candidate) -> None:
        chosen = replace(request, reviewer=candidate.agent_id)
        if candidate.objection is None:
            perform(chosen)
            return
        said = [text(f"It is not eligible: {candidate.objection}.", Ink.WARN), text(effect)]
        title = f"Have {candidate.agent_id} review {view.id} anyway?"
        show(_reason_form(title, said, chosen, perform, "Assign"))

    def option(candidate: Candidate) -> Option:
        remark = text(f"{effect} Score: 0.4 health + 0.3 record + 0.2 expertise + 0.1 freshness.", Ink.MUTED)
        if candidate.objection:
            way = " You may override that, with a reason." if candidate.overridable else ""
            remark = text(f"Not eligible: {candidate.objection}.{way}", Ink.WARN)
        is_open = candidate.objection is None or candidate.overridable
        is_current = view.review is not None and view.review.reviewer_id == candidate.agent_id
        cells = _candidate_cells(candidate, is_current)
        return Option(candidate.agent_id, cells, partial(pick, candidate) if is_open else None, remark)

    options = [option(candidate) for candidate in candidates]
    you = Option(
        OPERATOR,
        [text(OPERATOR), *[()] * 6, text("you", Ink.MUTED)],
        lambda: perform(replace(request, reviewer=OPERATOR)),
        text(f"{effect} You then give the verdict.", Ink.MUTED),
    )
    options.insert(sum(candidate.objection is None for candidate in candidates), you)
    return Picker(f"Who reviews {view.id}?", _CANDIDATE_COLUMNS, options, "Assign")


def _candidate_cells(candidate: Candidate, is_current: bool) -> list[Line]:
    authority, barred = candidate.authority, candidate.objection is not None
    ink = Ink.MUTED if barred else Ink.TEXT
    parts = (authority.health, authority.record, authority.expertise, authority.freshness)
    remark = text("current" if is_current else None, Ink.ACCENT)
    if candidate.objection:
        remark = text(f"✕ {candidate.objection.removeprefix('it ')}", Ink.MUTED)
    return [
        text(candidate.agent_id, Ink.MUTED if barred else Ink.BOLD),
        text(f"{authority.score:.2f}", ink if barred else Ink.BOLD),
        meter(authority.score, 8, Ink.MUTED if barred else Ink.ACCENT),
        *(text(f"{part:.2f}", ink) for part in parts),
        remark,
    ]


def _reason_form(title: str, said: list[Line], request: Request, perform: Perform, verb: str) -> Question:
    reason = Field(placeholder="why this is safe")

    def accept() -> None:
        perform(replace(request, force=True, reason=required(reason, "Give a reason")))

    return Question(title, blocks(said), accept, {"Reason": reason}, verb)


def required(field: AnyField, prompt: str) -> str:
    if not field.text.strip():
        raise UserError(f"{prompt}, or press Esc to cancel.")
    return field.text.strip()


def _summary(subject: Subject, now: datetime) -> Line:
    if isinstance(subject, AgentView):
        return joined([status(subject.state, urgent=subject.needs_attention), text(headline(subject, now))])
    if isinstance(subject, Incident):
        return joined([text(subject.agent_id), text(spell_diagnosis(subject.diagnosis))])
    return text(subject.task.title, Ink.BOLD) if isinstance(subject, TaskView) else ()


def blocks(paragraphs: Sequence[Line]) -> Callable[[int], Iterator[Line]]:
    def lines(width: int) -> Iterator[Line]:
        for index, paragraph in enumerate(filter(None, paragraphs)):
            if index:
                yield ()
            yield from wrap(paragraph, width)

    return lines
