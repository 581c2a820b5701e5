"""From a key to an action: find its targets, ask once, perform it, and tell how it went."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from console.actions.catalog import ACTIONS
from console.actions.model import DONE, UNVERIFIED, Action, Input, Outcome, Request, Subject
from console.fleet.views import AgentView, DocumentView, MonitorView, TaskView
from console.fleet.wording import some
from console.ui.browser import Browser
from console.ui.kit.pane_app import PaneApp, in_thread
from console.ui.live import LiveView
from console.ui.messages import Messages, Tone, explain
from console.ui.view_state import ViewState
from store.errors import UserError
from store.records.cases import Incident

_TONES = {DONE: Tone.DONE, UNVERIFIED: Tone.UNVERIFIED}
_NOUNS_AND_TABS: dict[type[Subject], tuple[str, str]] = {
    AgentView: ("an agent", "agents"),
    Incident: ("an incident", "incidents"),
    TaskView: ("a task", "tasks"),
    MonitorView: ("a monitor", "agents"),
}


@dataclass
class ActionFlow:
    app: PaneApp
    live: LiveView
    view_state: ViewState
    browser: Browser
    messages: Messages
    batches: list[Request] = field(default_factory=list)
    """Actions on several targets that are under way. This process takes them in turn."""
    _drafts: dict[str, str] = field(default_factory=dict)
    """Replies not yet delivered, by task. They are offered again, so that nothing typed is lost."""
    _unwritten_task: Request | None = None

    def objection(self, action: Action) -> str | None:
        """Why the action is not available just now."""
        if self.view_state.summary.read_only:
            return self.view_state.summary.read_only
        subjects = self._subjects(action)
        if not subjects:
            return self._nothing_selected(action)
        if any(action.objection(subject) is None for subject in subjects):
            return None
        return action.objection(subjects[0])

    async def begin(self, action: Action) -> None:
        """Open the action's dialog. Its targets are fixed here, by id, however the rows move afterwards."""
        from console.ui import diagnosis_forms, forms, task_forms

        if objection := self.objection(action):
            raise UserError(objection)
        chosen = self._subjects(action)
        subjects = [subject for subject in chosen if action.objection(subject) is None]
        first, needs = subjects[0], action.needs(subjects[0])
        request = Request(("the fleet",) if action.is_fleet_wide else tuple(map(forms.name_of, subjects)))
        if isinstance(first, AgentView) and first.review and needs in (Input.REVIEWER, Input.VERDICT):
            request = Request((first.review.id,))
        if isinstance(first, TaskView):
            request = Request(request.targets, title=first.task.title)
        rows, show = self.browser.tab.rows, self.app.layout.dialogs.append

        def perform(completed: Request) -> None:
            if action.takes_several:
                rows.marks.clear()
            self.perform(action, completed)

        effects = await in_thread(lambda: [self.live.effect(action, subject) for subject in subjects])
        if needs is Input.REVIEWER and isinstance(first, AgentView):
            candidates = await in_thread(self.live.candidates, first)
            show(forms.reviewer_picker(first, candidates, effects[0], request, perform, show))
        elif needs is Input.ANSWER:
            await self._ask_for_answer(action, request)
        elif needs is Input.APPROVALS:
            show(forms.connect_form(effects[0], request, perform))
        elif needs is Input.VERDICT and isinstance(first, AgentView):
            show(forms.verdict_form(first, effects[0], request, perform))
        elif needs is Input.CORRECTION and isinstance(first, Incident):
            show(diagnosis_forms.correction_form(first, effects[0], request, perform))
        elif needs is Input.QUESTION:
            draft = self._drafts.get(request.targets[0], "")
            show(diagnosis_forms.question_form(effects[0], draft, request, perform))
        elif needs is Input.TASK:
            draft_task = self._unwritten_task or Request(("to the queue",))
            show(task_forms.new_task_form(self.view_state, effects[0], draft_task, perform))
        elif needs is Input.ROLE and isinstance(first, TaskView):
            show(task_forms.assign_form(self.view_state, first, effects[0], request, perform))
        elif needs is Input.TEXT and isinstance(first, TaskView | DocumentView):
            show(forms.reply_form(first, effects[0], self._drafts.get(first.id, ""), request, perform))
        elif needs is Input.TEXT:
            draft = self._drafts.get(request.targets[0], "")
            show(forms.message_form(first, effects[0], draft, request, perform))
        else:
            left_out, now = len(chosen) - len(subjects), self.view_state.now
            show(forms.confirmation(action, subjects, Counter(effects), left_out, request, perform, now))

    async def _ask_for_answer(self, action: Action, request: Request) -> None:
        from console.ui.answering import RequestDialog, denial_form

        asked = await in_thread(self.live.request_of, request.targets[0])
        show = self.app.layout.dialogs.append
        approve, deny = (partial(self.perform, ACTIONS[name]) for name in ("approve", "deny"))
        if action is ACTIONS["deny"]:
            show(denial_form(asked, request, deny))
        else:
            show(RequestDialog(asked, request, approve, deny, show))

    def _nothing_selected(self, action: Action) -> str:
        noun, tab = _NOUNS_AND_TABS[action.subject]
        key = self.view_state.keymap.key(f"tab_{tab}")
        way = "" if self.browser.tab.name == tab else f"; {key} lists them"
        return f"{action.label} needs {noun}, and none is selected{way}"

    def _subjects(self, action: Action) -> Sequence[Subject]:
        """The chosen rows; or their agents, or those agents' incidents or tasks, as the action needs."""
        if action.subject is MonitorView:
            return self.view_state.summary.monitors[:1]
        items = self.browser.chosen(action.takes_several)
        if items and isinstance(items[0], action.subject):
            return items
        if items and isinstance(items[0], Incident) and action.takes_incident:
            return items
        if items and isinstance(items[0], DocumentView) and action.takes_thread:
            return items
        agent_ids = dict.fromkeys(map(self.browser.tab.agent_of, items))
        views = [self.view_state.agents[name] for name in agent_ids if name in self.view_state.agents]
        if action.subject is AgentView:
            return views
        if action.subject is Incident:
            found = (self.view_state.incidents.get(view.agent.cases.incident_id or "") for view in views)
            return list(filter(None, found))
        held = (view.agent.question or view.agent.claim for view in views)
        task_ids = (each.task_id for each in held if each)
        return [self.view_state.tasks[key] for key in task_ids if key in self.view_state.tasks]

    def perform(self, action: Action, request: Request) -> None:
        outcomes: dict[str, Outcome] = {}
        targets = frozenset(request.targets)

        def report(outcome: Outcome) -> None:
            outcomes.pop(outcome.target, None)
            outcomes[outcome.target] = outcome
            if outcome.code in _TONES:
                self._drafts.pop(outcome.target, None)
                if request is self._unwritten_task:
                    self._unwritten_task = None
            self.messages.say(*_progress(action, len(targets), list(outcomes.values())), targets)
            if outcome.answer and not self.app.layout.dialogs:  # it must not take the keys from a form
                from console.ui.diagnosis_forms import answer_page

                self.messages.supersede(targets)
                self.app.layout.dialogs.append(answer_page(request, outcome.answer))

        def work() -> None:
            try:
                for outcome in self.live.perform(action, request):
                    self.app.soon(report, outcome)
            except Exception as error:
                self.app.soon(self.messages.say, explain(error), Tone.FAILED, targets)
            if len(targets) > 1:
                self.app.soon(self.batches.remove, request)

        self.messages.supersede(targets)
        self.messages.say(f"{action.label} {some(request.targets, 4)}…", Tone.UNDER_WAY, targets)
        if action is ACTIONS["task-add"]:
            self._unwritten_task = request
        elif request.text:
            self._drafts[request.targets[0]] = request.text
        if len(targets) > 1:
            self.batches.append(request)
        threading.Thread(target=work, daemon=True).start()


def _progress(action: Action, count: int, outcomes: list[Outcome]) -> tuple[str, Tone]:
    """The message for an action so far: a tally, then the first thing that went wrong or the latest news."""
    ended = [outcome for outcome in outcomes if outcome.final]
    tones = Counter(_TONES.get(outcome.code, Tone.FAILED) for outcome in ended)
    worst = next((tone for tone in (Tone.FAILED, Tone.UNVERIFIED) if tones[tone]), None)
    tone = worst or (Tone.DONE if len(ended) >= count else Tone.UNDER_WAY)
    shown = next((each for each in ended if _TONES.get(each.code, Tone.FAILED) is worst), outcomes[-1])
    if count == 1:
        return shown.message, tone
    untried = sum(not each.tried for each in ended)
    setbacks = {"failed": tones[Tone.FAILED] - untried, "not tried": untried}
    setbacks["not verified"] = tones[Tone.UNVERIFIED]
    tally = [f"{tones[Tone.DONE]} of {count} done"]
    tally += [f"{number} {word}" for word, number in setbacks.items() if number]
    title = f"{action.label} halted" if untried else action.label
    return f"{title}: {', '.join(tally)}. {shown.message}", tone
