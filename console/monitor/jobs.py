"""Hands this host's jobs and review commands to workers."""

from dataclasses import replace
from datetime import datetime
from operator import attrgetter

from console.config.model import AgentConfig
from console.config.variables import fill
from console.effects.jobs import JobRunner
from console.effects.run_command import run_command
from console.effects.workers import Workers
from console.fleet.briefs import review_brief
from console.monitor.launching import fresh_environment
from console.monitor.log import Decision, on_reviewer_replaced
from console.monitor.review_command import read_answer
from console.rules.reviews import without_antithesis
from console.transitions.journal import MONITOR, record
from console.transitions.reviews import make_move, replace_reviewer
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.errors import UserError
from store.records.cases import Review
from store.records.events import EventKind
from store.records.outbox import Job, JobKind
from store.records.reports import Argument
from store.records.vocabulary import Phase
from store.text import clean

_AT_ONCE = 4
"""Commands of one kind."""
_COMMANDS = (JobKind.RESUME, JobKind.WAKE, JobKind.ANALYSE)
_turn = attrgetter("due_at", "id")
_TRIES = 2
_TAKEN_ELSEWHERE_SECONDS = 1.0


class JobDispatcher:
    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        self.decisions: list[Decision] = []
        """Made by workers, for the monitor to collect."""
        self._workspace = workspace
        self._workers = workers

    def start_due(self) -> datetime | None:
        """Returns when the next job is due."""
        workspace, now = self._workspace, self._workspace.now()
        with workspace.store.lock:
            jobs = [
                job
                for job in workspace.fleet.jobs.values()
                if job.host == workspace.store.host and not job.awaits
            ]
            reviews = [
                r
                for r in workspace.fleet.open_reviews.values()
                if r.phase in (Phase.ANTITHESIS, Phase.SYNTHESIS)
            ]
        due = [job for job in jobs if job.due_at <= now or job.created_at > now]
        commands = [job for job in due if job.kind in _COMMANDS]
        for job in sorted(commands, key=_turn):
            if self._workers.count(job.kind) < _AT_ONCE:
                self._workers.start(f"{job.kind} {job.id}", self._run_job, job)
        if first := min((job for job in due if job.kind not in _COMMANDS), key=_turn, default=None):
            self._workers.start("files", self._run_job, first)  # one at a time, since they share the task ids
        for review in reviews:
            reviewer = workspace.fleet.agents.get(review.reviewer_id or "")
            entry = workspace.config_to_use().agents.get(review.reviewer_id or "")
            is_ours = reviewer is not None and reviewer.host == workspace.store.host
            if entry and entry.review_command and is_ours and self._workers.count("review") < _AT_ONCE:
                self._workers.start(f"review {review.id} {entry.id}", self._review, review, entry)
        return min((job.due_at for job in jobs if job.due_at > now), default=None)

    def _run_job(self, job: Job) -> None:
        JobRunner(self._workspace, self._workers.cancel).run(job.id)
        if self._workspace.fleet.jobs.get(job.id) == job:  # an operator's command is at it
            self._workers.cancel.wait(_TAKEN_ELSEWHERE_SECONDS)

    def _review(self, review: Review, entry: AgentConfig) -> None:
        workspace = self._workspace
        if workspace.fleet.reviews.get(review.id) != review:
            return
        policy = workspace.fleet.policy_of(workspace.fleet.agents.get(review.agent_id))
        answer: Argument | str
        try:
            ran = run_command(
                fill(entry.review_command, review.agent_id),
                stdin=review_brief(workspace, review, for_command=True),
                cwd=entry.cwd,
                env=fresh_environment(workspace, workspace.config_to_use(), entry),
                timeout=policy.reviewer_timeout,
                user=entry.user,
                cancel=self._workers.cancel,
            )
            answer = ran.problem or read_answer(clean(ran.stdout), policy)
        except (UserError, ValueError) as error:
            answer = str(error)
        if self._workers.cancel.is_set():
            return
        with workspace.store.write() as tx:
            decisions = _take_answer(tx, review, answer)
        self.decisions += decisions


def _take_answer(tx: Transaction, asked: Review, answer: Argument | str) -> list[Decision]:
    """`answer` is a text if the command failed."""
    review, reviewer = tx.fleet.reviews[asked.id], asked.reviewer_id
    if not review.is_open or reviewer is None or review.reviewer_id != reviewer:
        return []
    if isinstance(answer, Argument):
        if review.stage is Phase.ANTITHESIS and (answer.reasoning or answer.concerns):
            challenge = Argument(reasoning=answer.reasoning, concerns=answer.concerns)
            review = make_move(tx, review, reviewer, reviewer, Phase.ANTITHESIS, challenge)
            answer = replace(answer, reasoning=None if answer.root_cause else answer.reasoning, concerns=())
        make_move(tx, without_antithesis(review), reviewer, reviewer, Phase.SYNTHESIS, answer)
        return []
    why = f"the review_command of {reviewer} gave no usable answer: {answer}"
    record(tx, EventKind.BAD_ANSWER, review.agent_id, MONITOR, f"{review.id}: {why}")
    tx.put(review := replace(review, bad_answers=review.bad_answers + 1))
    if review.bad_answers < _TRIES:
        return []
    review = replace_reviewer(tx, review, why)
    return [on_reviewer_replaced(review)]
