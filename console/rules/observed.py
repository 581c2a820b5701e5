"""How another orchestrator's files change what we know of an agent."""

import hashlib
from dataclasses import replace
from datetime import datetime, timedelta

from console.rules.resuming import died_again, with_setback
from store.records.agents import Agent, Claim, Observation, Restraint, Setback
from store.records.diagnosis import Diagnosis
from store.records.entries import Lock, Task
from store.records.vocabulary import STAGE_OF, Reason, SetbackKind, TaskStatus

_COMPARED_TAIL = 300
"""A crash task keeps less of a tail than the crash history does, so only the ends are compared."""
_KEPT_CRASHES = 10


def with_flag(agent: Agent, flagged: bool) -> Agent:
    """Whether the crash history lists it as suspended."""
    return replace(agent, observation=replace(agent.observation or Observation(), flagged=flagged))


def after_recorded_crash(
    agent: Agent, at: datetime, log_tail: str, diagnosis: Diagnosis
) -> tuple[Agent, bool]:
    """Also returns whether it counts: one that a resume dealt with does not, nor does its repeat."""
    seen, life = agent.observation or Observation(), agent.life.last_at
    if seen.settled_until and at <= seen.settled_until:
        return agent, False
    tail = hashlib.sha256(log_tail.strip()[-_COMPARED_TAIL:].encode()).hexdigest()[:16]
    has_run_since = life is not None and seen.settled_until is not None and seen.settled_until < life < at
    is_repeat = tail == seen.spare_tail and not has_run_since
    seen = replace(seen, spare_tail=None)
    if is_repeat:
        return replace(agent, observation=seen), False
    times = tuple(sorted((*agent.crashes.times, at)))[-_KEPT_CRASHES:]
    crashes = replace(agent.crashes, count=agent.crashes.count + 1, times=times)
    if at == times[-1]:
        has_outlived_it = life is not None and life > at and agent.recovery.resume is None
        crashes = replace(crashes, down_since=None if has_outlived_it else at, diagnosis=diagnosis)
        seen = replace(seen, last_tail=tail)
        agent = died_again(agent, "died again after its resume")
    return replace(agent, observation=seen, crashes=crashes), True


def suspended_by_orchestrator(agent: Agent, since: datetime, diagnosis: Diagnosis) -> Agent:
    if agent.recovery.resume:
        why = "its orchestrator suspended it again; restart that, then resume"
        agent = with_setback(agent, Setback(SetbackKind.NOT_RESUMED, why))
    return replace(
        agent,
        restraints=replace(agent.restraints, suspension=Restraint(Reason.CRASH_LOOP, since)),
        crashes=replace(agent.crashes, diagnosis=diagnosis),
    )


def with_claims(agent: Agent, entries: list[Task | Lock], now: datetime, skew: timedelta) -> Agent:
    """A lock outranks a claimed task, unless its task was finished since."""
    copies = sorted((entry for entry in entries if isinstance(entry, Task)), key=lambda t: STAGE_OF[t.status])
    tasks = {task.id: task for task in copies}
    claims = [
        Claim(task.id, task.title, task.claimed_at and task.claimed_at + skew)
        for task in tasks.values()
        if task.status is TaskStatus.CLAIMED
    ]
    for lock in (entry for entry in entries if isinstance(entry, Lock)):
        task = tasks.get(lock.task_id or "")
        is_over = task is not None and task.status in (TaskStatus.DONE, TaskStatus.FAILED)
        if task and is_over and not (lock.at and task.completed_at and lock.at > task.completed_at):
            continue
        claims.append(
            Claim(lock.task_id, task.title if task else lock.title, lock.at and lock.at + skew, True)
        )
    claim = max(claims, key=lambda claim: (claim.locked, claim.since or agent.first_seen), default=None)
    asked = next((task for task in tasks.values() if task.status is TaskStatus.NEEDS_INPUT), None)
    question = Claim(asked.id, asked.title, now) if asked else None
    if asked and agent.question and agent.question.task_id == asked.id:
        question = replace(agent.question, title=asked.title)
    return replace(agent, claim=claim, question=question)
