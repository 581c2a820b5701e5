"""Does a committed job. Each can be done again, so a kill at any point neither loses nor doubles it."""

import os
import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

from console.config.environment import environment_of, resuming_entry
from console.effects.analyst import read_diagnosis, run_analyst
from console.effects.locks import lock_path, locked
from console.effects.resume_command import resume_plan_of
from console.effects.run_command import run_command
from console.fleet.analyst_briefs import incident_brief
from console.fleet.briefs import incident_facts, resolution_text
from console.rules.backoff import backoff
from console.rules.overrides import is_open_to_a_model
from console.transitions.journal import MONITOR, order, record
from console.transitions.overrides import take_models_answer
from console.transitions.recovery import finish_resume_job
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.errors import DatabaseAwayError, NotFoundError, UserError
from store.files import layout
from store.records.entries import Document, Task
from store.records.events import EventKind
from store.records.files import file_key
from store.records.outbox import Job, JobKind
from store.workspace import changes, task_changes
from store.workspace.compose import IncidentFacts
from store.workspace.crash_history import clear_agent
from store.workspace.lookup import PathTest

Conclusion = Callable[[Transaction], None]
"""What to store once the work is done."""

_RESUME_TIMEOUT = timedelta(minutes=1)
_REPORTS_TURN_SECONDS = 60.0
_LONGEST_RETRY = timedelta(minutes=1)
_TRIED_ONCE = (
    *(JobKind.RESUME, JobKind.WAKE, JobKind.ANALYSE),
    *(JobKind.REPLY, JobKind.REPLY_TO_THREAD, JobKind.ASSIGN_TASK, JobKind.RELEASE_TASK),
)


class JobRunner:
    def __init__(self, workspace: Workspace, cancel: threading.Event | None = None) -> None:
        self._workspace = workspace
        self._root, self._fleet = workspace.root, workspace.fleet
        self._config = workspace.config_to_use()
        self._cancel = cancel or threading.Event()
        self._handlers: dict[JobKind, Callable[[Job], Conclusion]] = {
            JobKind.RESUME: self._resume,
            JobKind.WAKE: self._wake,
            JobKind.REPLY: self._reply,
            JobKind.REPLY_TO_THREAD: self._reply_to_thread,
            JobKind.ASSIGN_TASK: self._assign_task,
            JobKind.RELEASE_TASK: self._release_task,
            JobKind.WRITE_TASK: self._write_task,
            JobKind.FINISH_TASK: self._finish_task,
            JobKind.WRITE_REPORT: self._write_report,
            JobKind.ANALYSE: self._analyse,
            JobKind.ADD_TO_REPORT: self._add_to_report,
            JobKind.ARCHIVE_REPORT: self._archive_report,
            JobKind.WRITE_RESOLUTION: self._write_resolution,
        }

    def run(self, job_id: str) -> None:
        """Does nothing if another process is at it. A failure is stored, not raised."""
        store, lock = self._workspace.store, f"job-{job_id}"
        with locked(self._root, lock) as is_ours:
            if not is_ours:
                return
            store.refresh()
            if (job := self._fleet.jobs.get(job_id)) and not job.awaits:
                self._run(job)
            if job_id not in self._fleet.jobs:
                with suppress(OSError):
                    lock_path(self._root, lock).unlink()

    def _run(self, job: Job) -> None:
        try:
            conclude = self._handlers[job.kind](job)
        except DatabaseAwayError:
            raise
        except UserError as error:
            if not self._cancel.is_set():
                with self._workspace.store.write() as tx:
                    _fail(tx, job, error)
            return
        with self._workspace.store.write() as tx:
            conclude(tx)
            tx.put(replace(job, gone=True, error=None))

    def _resume(self, job: Job) -> Conclusion:
        agent = self._fleet.agents.get(job.subject)
        if agent is None or agent.recovery.resume is None:
            return lambda tx: None
        if command := resume_plan_of(agent, self._workspace.host, self._root).command:
            entry = resuming_entry(self._config, agent.id)
            environment = environment_of(self._config, entry, os.environ)
            self._workspace.remember_secrets(environment.secrets - self._config.agents.keys())
            env, user = environment.values, entry.user if entry else None
            env.pop("AGENT_CONSOLE_AGENT", None)  # it acts for an operator, and may run our own actions
            ran = run_command(
                command, cwd=self._root, env=env, timeout=_RESUME_TIMEOUT, user=user, cancel=self._cancel
            )
            if not ran.ok:
                raise UserError(f"`{shlex.join(command)}` failed: {ran.problem}")
            outcome = f"ran `{shlex.join(command)}`"
        else:
            cleared = clear_agent(self._root, agent.id)
            did = "cleared its entry" if cleared else "found no entry to clear"
            outcome = f"{did} in {layout.CRASH_HISTORY}; the orchestrator may need a restart to notice"
        return lambda tx: finish_resume_job(tx, job.subject, job.actor, None, outcome)

    def _wake(self, job: Job) -> Conclusion:
        from console.effects.directives import Directives
        from console.effects.messaging import Messenger

        agent = self._fleet.agents.get(job.subject)
        if agent and agent.session and agent.session.takes_messages:
            directives = Directives(self._workspace, all_agents=False)
            directives.recheck(agent.id)  # or its hook could still deny the calls that the message asks for
            directives.sync()
            Messenger(agent.session.conversation_id, self._cancel).send(job.text, seconds=0)
        return lambda tx: None

    def _reply(self, job: Job) -> Conclusion:
        task_changes.reply_to_task(self._root, job.subject, job.text, job.title)
        return lambda tx: None

    def _reply_to_thread(self, job: Job) -> Conclusion:
        task_changes.reply_to_thread(self._root, job.subject, job.text, job.actor, job.created_at, job.title)
        return lambda tx: None

    def _assign_task(self, job: Job) -> Conclusion:
        task_changes.assign_task(self._root, job.subject, job.text, job.title)
        return lambda tx: None

    def _release_task(self, job: Job) -> Conclusion:
        task_changes.release_task(self._root, job.subject, job.text, job.title)
        return lambda tx: None

    def _case_of(self, job: Job) -> tuple[IncidentFacts, PathTest]:
        """The incident's facts, and a test for the files that the store knows to be about something else."""
        files, prefix = self._fleet.files, file_key(job.host, "")

        def is_unrelated(path: str) -> bool:
            file = files.get(prefix + path)
            entry = file.entry if file else None
            return isinstance(entry, (Task, Document)) and entry.incident_id != job.subject

        return incident_facts(self._workspace, job.subject), is_unrelated

    def _write_task(self, job: Job) -> Conclusion:
        path = changes.write_crash_task(self._root, *self._case_of(job))

        def conclude(tx: Transaction) -> None:
            incident = replace(tx.fleet.incidents[job.subject], task=path)
            tx.put(incident)
            if incident.wound_up:
                order(tx, JobKind.FINISH_TASK, job.host, incident.id)

        return conclude

    def _finish_task(self, job: Job) -> Conclusion:
        changes.finish_crash_task(self._root, *self._case_of(job))
        return lambda tx: None

    def _write_report(self, job: Job) -> Conclusion:
        path = changes.write_report(self._root, *self._case_of(job))

        def conclude(tx: Transaction) -> None:
            tx.put(replace(tx.fleet.incidents[job.subject], report=path))
            if self._config.analyst_command:
                order(tx, JobKind.ANALYSE, job.host, job.subject)

        return conclude

    def _analyse(self, job: Job) -> Conclusion:
        report = self._fleet.incidents[job.subject].report
        if report is None or not self._config.analyst_command:
            return lambda tx: None
        facts = incident_facts(self._workspace, job.subject)
        logs = [crash.log_tail for crash in reversed(facts.crashes) if crash.log_tail.strip()]
        wants_diagnosis = bool(logs) and is_open_to_a_model(facts.diagnosis)
        output = run_analyst(self._config, incident_brief(facts, wants_diagnosis), self._cancel)
        if wants_diagnosis:
            self._take_diagnosis(facts, output, logs)
        with self._turn_at_reports():
            changes.add_analysis(self._root, report, output, self._config.language)
        return lambda tx: None

    def _take_diagnosis(self, facts: IncidentFacts, output: str, logs: list[str]) -> None:
        try:
            answer = read_diagnosis(output, logs)
        except ValueError as error:
            with self._workspace.store.write() as tx:
                summary = f"{facts.incident_id}: the analyst's answer changes nothing, since {error}"
                record(tx, EventKind.ANALYSED, facts.agent_id, MONITOR, summary)
        else:
            with self._workspace.store.write() as tx:
                take_models_answer(tx, facts.incident_id, answer)

    def _add_to_report(self, job: Job) -> Conclusion:
        report = self._fleet.incidents[job.subject].report
        if report is None:
            raise UserError(f"the report of {job.subject} has not been written yet")
        with self._turn_at_reports():
            changes.add_section(self._root, report, job.text)
        return lambda tx: None

    @contextmanager
    def _turn_at_reports(self) -> Iterator[None]:
        """An analyst's worker and an operator's command may both be changing one."""
        with locked(self._root, "reports", wait=_REPORTS_TURN_SECONDS) as is_ours:
            if not is_ours:
                raise UserError("another command is still writing a report")
            yield

    def _archive_report(self, job: Job) -> Conclusion:
        with self._turn_at_reports():
            path = changes.archive_report(self._root, self._fleet.incidents[job.subject].report or "")

        def conclude(tx: Transaction) -> None:
            tx.put(replace(tx.fleet.incidents[job.subject], report=path))

        return conclude

    def _write_resolution(self, job: Job) -> Conclusion:
        review = self._fleet.reviews[job.subject]
        text = resolution_text(self._workspace, review)
        changes.write_resolution(self._root, review.id, review.opened_at, text)
        return lambda tx: None


def _fail(tx: Transaction, job: Job, error: UserError) -> None:
    if job.kind not in _TRIED_ONCE and not isinstance(error, NotFoundError):
        delay = backoff(job.attempts, _LONGEST_RETRY)
        tx.put(replace(job, attempts=job.attempts + 1, error=str(error), due_at=tx.now + delay))
        return
    tx.put(replace(job, error=str(error), gone=True))
    if job.kind is JobKind.RESUME:
        finish_resume_job(tx, job.subject, job.actor, str(error), "")
    else:
        record(tx, EventKind(f"{job.kind}_failed"), None, job.actor, f"{job.subject}: {error}")
    if job.kind is JobKind.WAKE:
        finish_resume_job(tx, job.subject, job.actor, str(error), "")
