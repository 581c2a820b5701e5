"""The fleet, live, for a console.

It follows files, the database and the clock on its own thread. Its methods block, and some wait for the
database, so a console calls them from workers and never while it paints.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from console.actions import approvals, performing, talking
from console.actions.model import Action, Operator, Outcome, Request, Subject
from console.coding_agents.conversation import ConversationFollower
from console.config.model import Config
from console.fleet import briefs, details
from console.fleet.moment import Moment, Replayed, in_place_of
from console.fleet.oversight import local_trouble, with_trouble
from console.fleet.review_detail import detail_for_operator
from console.fleet.standing import candidates_for
from console.fleet.views import (
    AgentHistory,
    AgentView,
    IncidentDetail,
    Problem,
    ReviewDetail,
    Summary,
    Update,
    VitalSigns,
)
from console.ingest.ingest import Ingest
from console.rules.reviewers import Candidate
from console.rules.state import is_monitored
from console.workspace.options import Options
from console.workspace.wakeups import Wakeups
from console.workspace.workspace import Workspace, operator_name
from store.db.queries import events_after, stored_text
from store.errors import UserError, spell_os_error
from store.files import layout
from store.files.folder_watch import FolderWatch
from store.mailbox.folder import INBOX
from store.records.cases import Review
from store.records.files import file_key
from store.records.history import Event
from store.records.sessions import PendingRequest

if TYPE_CHECKING:
    from console.fleet.digest import Digest
    from console.fleet.search.searching import TextSearch
    from console.fleet.timeline.reading import TimelineReader

T = TypeVar("T")

_TICK_SECONDS = 1.0
_SURVEY_SECONDS = 3.0
_QUIET_SECONDS = 0.1
_FEW_LETTERS = 3
_RECENT_EVENTS = 1000
_MOST_EVENTS_SHOWN = 10_000
_IN_THE_PAST = "this is the past, which is read-only; go back to the present to act"
_UNSAVED = 1 << 60
"""Events that only this console has seen are numbered from here."""


class LiveView:
    def __init__(self, options: Options) -> None:
        """Raises UserError for a bad config, a database that cannot be used, or a time before history."""
        past = Moment(Workspace(options)) if options.at else None
        self._workspace = workspace = Workspace(replace(options, at=None))
        self.config: Config = (
            workspace.config_to_use() if workspace.host.monitor_pid else workspace.read_config()
        )
        self._operator = Operator(Ingest(workspace), operator_name())
        self._present = Moment(workspace)
        self._shown = past or self._present
        self._wanted_at = options.at
        self.replayed: Replayed | None = None
        """The past moment that the latest update is of."""
        self._wakeups = Wakeups(workspace)
        self._summary: Summary | None = None
        self._mail_at = 0.0
        self._trouble: str | None = None
        self._surveyed_at: float | None = None
        self._is_behind = False
        self._events_seen = (-1, 0)
        self._unsaved: dict[int, Event] = {}
        self._sent_events: deque[int] = deque(maxlen=_MOST_EVENTS_SHOWN)
        self._whole_past: Update | None = None

    def start(self, on_update: Callable[[Update], None], on_failure: Callable[[Exception], None]) -> None:
        """Both are called on our thread, with no lock held. The first update has everything.

        A database that is away is no failure: it shows as `Summary.stale`. A failure is a bug, and the end.
        """

        def follow() -> None:
            try:
                self._follow(on_update)
            except Exception as error:
                on_failure(error)

        threading.Thread(target=follow, name="live-fleet", daemon=True).start()

    def stop(self) -> None:
        """Returns at once. Actions stop waiting; what they committed stands."""
        self._operator.cancel.set()
        self._wakeups.ring()

    def now(self) -> datetime:
        """The time of what is shown. Does not block."""
        return self._shown.workspace.now()

    def present(self) -> datetime:
        """Does not block."""
        return self._workspace.now()

    def show(self, at: datetime | None) -> None:
        """Have the next update be of that past moment, or with None of the present. Does not block."""
        self._wanted_at = at
        self._wakeups.ring()

    def agent_history(self, view: AgentView) -> AgentHistory:
        return details.agent_history(self._shown.workspace, view)

    def vital_signs(self, views: Collection[AgentView]) -> dict[str, VitalSigns]:
        shown = self._shown
        signs = shown.sampler.sample(views)
        return signs if shown is self._shown else {}

    def incident_detail(self, incident_id: str) -> IncidentDetail:
        return briefs.incident_detail(self._shown.workspace, incident_id)

    def review_detail(self, review: Review) -> ReviewDetail:
        return detail_for_operator(self._shown.workspace, review)

    def text_of(self, host: str, path: str) -> str:
        """The Markdown of a task, failure note or document."""
        return stored_text(self._shown.workspace.store, file_key(host, path)) or ""

    def log_of(self, view: AgentView) -> Path | str:
        """A file to follow, which may not exist yet; or stored text, from another host or the last crash."""
        return details.log_of(self._shown.workspace, view.agent)

    def conversation_of(self, view: AgentView, backlog: int) -> ConversationFollower | None:
        return details.conversation_of(self._shown.workspace, view.agent, backlog)

    def digest(self, since: datetime) -> "Digest":
        from console.fleet.digest import digest_of

        shown = self._shown
        return digest_of(shown.workspace, shown.fleet, self._summary or Summary(), since)

    def search(self, text: str) -> "TextSearch":
        from console.fleet.search.searching import TextSearch

        return TextSearch(self._shown.workspace, text)

    def timeline_reader(self) -> "TimelineReader":
        """Of all history, whatever moment is shown."""
        from console.fleet.timeline.reading import TimelineReader

        return TimelineReader(self._workspace)

    def check_history(self, at: datetime) -> None:
        """Raises UserError if it begins later."""
        from store.db.past import refuse_before_history

        refuse_before_history(self._workspace.store, at)

    def screen_reader(self, view: AgentView) -> Callable[[], list[str]]:
        return partial(talking.screen_of, talking.pane_of(self._shown.workspace, view.agent))

    def attach_command(self, view: AgentView) -> list[str]:
        self._refuse_in_the_past()
        performing.prepare(self._operator)
        return talking.prepare_attach(self._operator, view.id)

    def candidates(self, view: AgentView) -> list[Candidate]:
        """Every agent as a reviewer of this one, ranked. The operator (`OPERATOR`) is always eligible too."""
        store = self._workspace.store
        with store.lock:
            return candidates_for(store.fleet, view.agent, store.host, self.now(), everyone=True)

    def request_of(self, agent_id: str) -> PendingRequest:
        return approvals.request_to_show(self._operator, agent_id)

    def has_analyst(self) -> bool:
        return bool(self._workspace.config_to_use().analyst_command)

    def effect(self, action: Action, subject: Subject) -> str:
        return action.effect(self._operator, subject)

    def consult(self, work: Callable[[Workspace], T]) -> T:
        """What an action on the config needs before it asks. Whoever may not act is refused here already."""
        performing.refuse_agents()
        if self._workspace.options.now:
            raise UserError("the config cannot be changed on a fixed clock; open the console without --now")
        try:
            return work(self._workspace)
        except OSError as error:
            raise UserError(spell_os_error(error)) from error

    def perform(self, action: Action, request: Request) -> Iterator[Outcome]:
        """Yields word of each target as it comes, which may take minutes. Raises a refusal of them all."""
        self._refuse_in_the_past()
        for outcome in performing.perform(self._operator, action, request):
            self._wakeups.ring()
            yield outcome

    def _refuse_in_the_past(self) -> None:
        if self._shown.at:
            raise UserError(_IN_THE_PAST)

    def _follow(self, on_update: Callable[[Update], None]) -> None:
        if self._workspace.fleet.agents:  # what was stored is shown first, since a sweep takes a while
            self._publish(on_update, None)
        self._publish(on_update, self._take_in(None))
        self._wakeups.start()
        session_watch = FolderWatch(self._session_changed)
        try:
            while not self._operator.cancel.is_set():
                session_watch.follow(self._operator.ingest.sessions.folders)
                paths = self._wakeups.wait(0 if self._is_behind else _TICK_SECONDS)
                if not self._operator.cancel.is_set():
                    self._publish(on_update, self._take_in(paths))
        finally:
            session_watch.follow(frozenset())
            self._wakeups.stop()
            self._shown.workspace.close()
            self._workspace.close()

    def _session_changed(self) -> None:
        self._operator.ingest.sessions.look_soon()
        self._wakeups.ring()

    def _take_in(self, paths: set[str] | None) -> str | None:
        """Returns why the view is stale, if it is."""
        workspace, self._is_behind = self._workspace, False
        try:
            with self._operator.turn:
                workspace.store.refresh()
                is_read_for_us = is_monitored(workspace.host, workspace.now()) and not workspace.clock.fixed
                if not is_read_for_us:
                    self._operator.ingest.changes(paths)
                    self._is_behind = self._operator.ingest.has_more
                elif workspace.store.saves:  # what we cannot save, the monitor's next commit would undo
                    self._operator.ingest.changes(paths, mailboxes=self._reads_mail(paths))
                for cases in workspace.fleet.cases.values():  # the first rows have not waited for these
                    cases.load()
                self._survey(is_read_for_us)
        except UserError as error:
            return str(error)
        return None

    def _survey(self, is_watched: bool) -> None:
        """Look at the machine's processes once, and then only while something is amiss."""
        is_amiss = self._trouble or not is_watched
        if self._surveyed_at is None or (is_amiss and time.monotonic() - self._surveyed_at > _SURVEY_SECONDS):
            self._trouble, self._surveyed_at = local_trouble(self._workspace), time.monotonic()

    def _reads_mail(self, paths: set[str] | None) -> bool:
        """A lone check-in shows soonest if we read it. A steady flow is left to a running monitor."""
        letters = sum(path.endswith(f"/{INBOX}") for path in paths or ())
        was_quiet = time.monotonic() - self._mail_at > _QUIET_SECONDS
        if letters:
            self._mail_at = time.monotonic()
        return was_quiet and 0 < letters <= _FEW_LETTERS

    def _publish(self, on_update: Callable[[Update], None], stale: str | None) -> None:
        before = self.replayed
        if stale and self._summary:  # time alone must not turn the last good view into alarms
            update = Update(self._summary)
        else:
            try:
                update = self._of_wanted_moment()
            except UserError as error:
                update, stale = Update(self._summary or Summary()), str(error)
        update = replace(update, summary=replace(update.summary, stale=stale))
        is_same = self._summary and update == Update(self._summary)
        if not is_same or self.replayed != before:
            self._summary = update.summary
            self._sent_events.extend(number for number, _ in update.events)
            on_update(update)

    def _of_wanted_moment(self) -> Update:
        at, nothing = self._wanted_at, Update(self._summary or Summary())
        if at is None and self._shown is self._present:
            return self._with_events(self._of_the_present())
        if self._whole_past and at == self._shown.at:
            update, present = nothing, self._of_the_present()
        else:
            left, on_screen = self._shown, self._whole_past or self._present.whole(nothing)
            if at is None:
                present, self._whole_past, self._shown = self._of_the_present(), None, self._present
                self._events_seen, self._unsaved = (-1, 0), {}
                whole = self._with_events(self._present.whole(present))
            else:
                past = left if left.at == at else Moment(Workspace(self._workspace.options.looking_back(at)))
                whole = self._whole_past = _whole_past(past)
                present, self._shown = self._of_the_present(), past
            if left not in (self._present, self._shown):
                left.workspace.close()
            update = in_place_of(on_screen, whole, self._sent_events)
            self._sent_events.clear()
        self.replayed = Replayed(at, present.summary.needing_attention) if at else None
        return update

    def _of_the_present(self) -> Update:
        update = self._present.fleet.update()
        own = ((layout.CONFIG, self._operator.ingest.config_problem), (".", self._wakeups.problem))
        warnings = (*(Problem(path, text) for path, text in own if text), *update.summary.warnings)
        return replace(
            update, summary=with_trouble(replace(update.summary, warnings=warnings), self._trouble)
        )

    def _with_events(self, update: Update) -> Update:
        store = self._workspace.store
        revision, number = self._events_seen
        try:
            with store.lock:
                saved = events_after(store, number, _RECENT_EVENTS) if revision != store.revision else []
                self._events_seen = store.revision, saved[-1][0] if saved else number
                events = [event for event in store.unsaved.happenings if isinstance(event, Event)]
        except UserError:
            return update
        shown, self._unsaved = self._unsaved, dict(enumerate(events, _UNSAVED))
        unsaved = [(key, event) for key, event in self._unsaved.items() if shown.get(key) is not event]
        withdrawn = tuple(shown.keys() - self._unsaved.keys())
        return replace(update, events=(*saved, *unsaved[-_RECENT_EVENTS:]), withdrawn_events=withdrawn)


def _whole_past(past: Moment) -> Update:
    for cases in past.workspace.fleet.cases.values():
        cases.load()
    update, events = past.fleet.update(), events_after(past.workspace.store, 0, _RECENT_EVENTS)
    return replace(update, summary=replace(update.summary, read_only=_IN_THE_PAST), events=tuple(events))
