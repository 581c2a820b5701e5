"""What we push upstream is pending until the fleet's own sync brings it to the workspace."""

from dataclasses import replace

from store.db.transaction import Transaction
from store.records.files import file_key
from store.records.outbox import Job, JobKind
from store.records.vocabulary import TaskStatus


def confirm_arrivals(tx: Transaction) -> None:
    for job in list(tx.fleet.jobs.values()):
        if job.awaits and job.host == tx.host and has_arrived(tx, job, job.awaits):
            tx.put(replace(job, gone=True))


def has_arrived(tx: Transaction, job: Job, path: str) -> bool:
    """A task may have moved on before the sync brought it here, even back to where it was."""
    if file_key(tx.host, path) in tx.fleet.files:
        return True
    name = path.rpartition("/")[2]
    stages = [file_key(tx.host, f"tasks/{status}/{name}") for status in TaskStatus]
    if job.kind is JobKind.REPLY:
        return any(job.text in tx.texts.get(key, "") for key in stages)
    return job.kind is JobKind.WRITE_TASK and any(key in tx.fleet.files for key in stages)
