"""From a key to an action: find its targets, ask once, perform it, and tell how it went."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from console.actions.model import DONE, UNVERIFIED, Action, Input, Outcome, Request, Subject
from console.fleet.views import AgentView, DocumentView, MonitorView, TaskView
from console.rules.reviewers import Candidate
from console.ui import forms
from console.ui.browser import Browser
from console.ui.kit.dialogs import Dialog
from console.ui.live import LiveView
from console.ui.messages import Messages, Tone
from console.ui.tabs.parts import some
from console.ui.view_state import ViewState
from store.errors import UserError
from store.records.cases import Incident

if TYPE_CHECKING:
    from console.ui.app import ConsoleApp

_TONES = {DONE: Tone.DONE, UNVERIFIED: Tone.UNVERIFIED}
_HOMES: dict[type[Subject], tuple[str, str]] = {
    AgentView: ("an agent", "agents"),
    Incident: ("an incident", "incidents"),
    TaskView: ("a task", "tasks"),
    MonitorView: ("a monitor", "agents"),
}


class Acting:
    def __init__(
        self, app: "ConsoleApp", fleet: LiveView, view_state: ViewState, browser: Browser, messages: Messages
    ) -> None:
        self._app, self._fleet, self._view_state = app, fleet, view_state
        self._browser, self._messages = browser, messages
        self.batches: list[Request] = []
        """Actions on several targets that are under way. This process takes them in turn."""
        self._refused_reply = ""
        """Offered again, so that what was typed is not lost."""

    def objection(self, action: Action) -> str | None:
        """Why the action is not available just now."""
        if self._view_state.summary.read_only:
            return self._view_state.summary.read_only
        subjects = self._subjects(action)
        if not subjects:
            return self._where_to(action)
        return (
            None
            if any(action.objection(each) is None for each in subjects)
            else action.objection(subjects[0])
        )

    def begin(self, action: Action) -> None:
        """The targets are fixed here, by id, whatever happens to the rows while the dialog is open."""
        if objection := self.objection(action):
            raise UserError(objection)
        chosen = self._subjects(action)
        subjects = [subject for subject in chosen if action.objection(subject) is None]
        first, needs = subjects[0], {action.needs(subject) for subject in subjects}
        request = Request(tuple(map(forms.name_of, subjects)))
        marks = self._browser.tab.rows.marks if action.takes_several else set()

        def perform(completed: Request) -> None:
            marks.clear()
            self._perform(action, completed)

        if isinstance(first, AgentView) and first.review and needs & {Input.REVIEWER, Input.VERDICT}:
            request = replace(request, targets=(first.review.id,))
        effects = Counter(self._fleet.effect(action, subject) for subject in subjects)
        if Input.REVIEWER in needs and isinstance(first, AgentView):
            self._pick_reviewer(first, next(iter(effects)), request, perform)
        elif Input.VERDICT in needs and isinstance(first, AgentView):
            self._show(forms.verdict_form(first, next(iter(effects)), request, perform))
        elif Input.TEXT in needs and isinstance(first, TaskView):
            self._show(forms.reply_form(first, next(iter(effects)), self._refused_reply, request, perform))
        else:
            left_out = len(chosen) - len(subjects)
            self._show(
                forms.confirmation(
                    action, subjects, effects, left_out, request, perform, self._view_state.now
                )
            )

    def _where_to(self, action: Action) -> str:
        selected = self._browser.tab.rows.selected
        if action.subject is TaskView and isinstance(selected, DocumentView) and selected.document.is_open:
            return f"{action.label} is for tasks. A thread is only shown here: answer where it was asked"
        noun, tab = _HOMES[action.subject]
        way = f"; {self._view_state.keymap.key(f'tab_{tab}')} lists them" * (self._browser.tab.name != tab)
        return f"{action.label} needs {noun}, and none is selected{way}"

    def _subjects(self, action: Action) -> Sequence[Subject]:
        if action.subject is MonitorView:
            return self._view_state.summary.monitors[:1]
        items = self._browser.chosen(action.takes_several)
        if items and isinstance(items[0], action.subject):
            return items
        agent_ids = dict.fromkeys(map(self._browser.tab.agent_of, items))
        views = [self._view_state.agents[name] for name in agent_ids if name in self._view_state.agents]
        if action.subject is AgentView:
            return views
        known = self._browser.tabs["incidents" if action.subject is Incident else "tasks"].rows.items
        keys = (
            view.agent.incident_id
            if action.subject is Incident
            else view.agent.question and view.agent.question.task_id
            for view in views
        )
        return [known[key] for key in keys if key in known]

    def _pick_reviewer(
        self, view: AgentView, effect: str, request: Request, perform: Callable[[Request], None]
    ) -> None:
        def ranked(candidates: list[Candidate]) -> None:
            self._show(forms.reviewer_picker(view, candidates, effect, request, perform, self._show))

        self._app.prepare(lambda: self._fleet.candidates(view), ranked, self._failed)

    def _failed(self, error: UserError) -> None:
        self._messages.say(str(error), Tone.FAILED)

    def _show(self, dialog: Dialog) -> None:
        self._app.layout.dialogs.append(dialog)

    def _perform(self, action: Action, request: Request) -> None:
        outcomes: dict[str, Outcome] = {}
        subject = frozenset(request.targets)

        def heard(outcome: Outcome) -> None:
            outcomes.pop(outcome.target, None)
            outcomes[outcome.target] = outcome
            if request.text:
                self._refused_reply = "" if outcome.code in _TONES else request.text
            self._messages.say(*_account(action, len(subject), list(outcomes.values())), subject)

        def ended(_: None) -> None:
            self.batches = [batch for batch in self.batches if batch is not request]

        def work() -> None:
            for outcome in self._fleet.perform(action, request):
                self._app.soon(heard, outcome)

        self._messages.supersede(subject)
        self._messages.say(f"{action.label} {some(request.targets, 4)}…", Tone.UNDER_WAY, subject)
        self.batches += [request] * (len(subject) > 1)
        self._app.in_background(work, ended, self._failed)


def _account(action: Action, count: int, outcomes: list[Outcome]) -> tuple[str, Tone]:
    """Of several targets: the tally, and the first thing that went wrong or else the latest news."""
    ended = [outcome for outcome in outcomes if outcome.final]
    tones = Counter(_TONES.get(outcome.code, Tone.FAILED) for outcome in ended)
    worst = next((tone for tone in (Tone.FAILED, Tone.UNVERIFIED) if tones[tone]), None)
    tone = worst or (Tone.DONE if len(ended) >= count else Tone.UNDER_WAY)
    told = next((each for each in ended if _TONES.get(each.code, Tone.FAILED) is worst), outcomes[-1])
    if count == 1 or ", " in told.target:  # the request was refused whole
        return told.message, tone
    spared = sum(not each.tried for each in ended)
    setbacks = (
        (tones[Tone.FAILED] - spared, "failed"),
        (spared, "not tried"),
        (tones[Tone.UNVERIFIED], "not verified"),
    )
    tally = [
        f"{tones[Tone.DONE]} of {count} done",
        *(f"{number} {word}" for number, word in setbacks if number),
    ]
    return f"{action.label}{' halted' * bool(spared)}: {', '.join(tally)}. {told.message}", tone
