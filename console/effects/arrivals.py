"""What we push upstream is pending until the fleet's own sync brings it to the workspace."""

from dataclasses import replace

from store.records.hosts import file_key
from store.transaction import Transaction


def confirm_arrivals(tx: Transaction) -> None:
    for job in list(tx.fleet.jobs.values()):
        if job.awaits and job.host == tx.host and has_arrived(tx, job.awaits):
            tx.put(replace(job, gone=True))


def has_arrived(tx: Transaction, path: str) -> bool:
    """A task that we made available may have been claimed before the sync brought it here."""
    stages = ("available", "claimed", "done") if path.startswith("tasks/available/") else ("available",)
    return any(
        file_key(tx.host, path.replace("/available/", f"/{stage}/")) in tx.fleet.files for stage in stages
    )
