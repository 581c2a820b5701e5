"""`digest`."""

from argparse import Namespace
from dataclasses import asdict
from datetime import datetime

from console.commands import shapes
from console.commands.printing import say, say_json
from console.commands.snapshot import snapshot
from console.commands.times import since_of
from console.fleet.digest import USUAL_STRETCH, Digest, PastOutage, digest_of
from console.fleet.digest_wording import digest_markdown
from console.fleet.outages import changes_among
from console.fleet.views import ReviewView
from console.ingest.ingest import Ingest
from console.rules.reviews import turn_of
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.records.history import Crash
from store.times import local_hour


def digest(options: Options, args: Namespace) -> int:
    def start(workspace: Workspace) -> datetime:
        return since_of(args.since, workspace.now()) or workspace.now() - USUAL_STRETCH

    def read_on(ingest: Ingest) -> None:
        ingest.spend.catch_up(local_hour(start(ingest.workspace)))

    with snapshot(options, read_on) as look:
        found = digest_of(look.workspace, look.fleet, look.summary, start(look.workspace))
    if args.json:
        say_json(_of_digest(found))
    else:
        say(digest_markdown(found, options.root.name).rstrip())
    return 0


def _of_digest(found: Digest) -> shapes.Json:
    return {
        "since": found.since,
        "until": found.until,
        "outages": [_of_outage(outage) for outage in found.outages],
        "crashes": [_of_crashes(crashes) for crashes in found.crashes.values()],
        "reviews": [
            shapes.of_review(ReviewView(review, turn_of(review), None)) | {"outcome": review.outcome}
            for review in found.reviews
        ],
        "actions": [asdict(event) for event in found.actions],
        "tasks_done": [shapes.of_task(done.view) | {"completed_at": done.at} for done in found.tasks_done],
        "cost": found.total.known_cost,
        "estimated": found.total.estimated_tokens > 0,
        "unpriced_tokens": found.total.unpriced_tokens,
        "usage": [{"key": key, **shapes.of_spent(spent)} for key, spent in sorted(found.spend.items())],
        "open": [asdict(matter) for matter in found.open],
    }


def _of_crashes(crashes: list[Crash]) -> shapes.Json:
    last = crashes[-1]
    return {
        "agent_id": last.agent_id,
        "count": len(crashes),
        "last_at": last.at,
        "cause": last.diagnosis.cause,
    }


def _of_outage(outage: PastOutage) -> shapes.Json:
    first = outage.incidents[0]
    return {
        "id": first.outage or first.id,
        "agents": outage.agent_ids,
        "incidents": [incident.id for incident in outage.incidents],
        "category": first.diagnosis.category,
        "cause": first.diagnosis.cause,
        "evidence": first.diagnosis.evidence,
        "changes": changes_among(outage.incidents),
        "opened_at": first.opened_at,
        "closed_at": outage.closed_at,
        "seconds": round(outage.length.total_seconds()),
        "fixed_by": outage.fixed_by,
    }
