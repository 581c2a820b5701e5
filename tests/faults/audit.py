"""What must hold after the storm. Each check yields what it finds wrong."""

import json
import re
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from itertools import zip_longest

from console.fleet.fleet_view import FleetView
from console.ingest.ingest import Ingest
from console.workspace.workspace import Workspace
from store.db.queries import events_after, history
from store.files import layout
from store.records.history import Crash, Event, Sample
from store.records.vocabulary import Language
from store.workspace.wording import WORDING
from tests.faults.onlookers import PARTS
from tests.faults.rig import CALLER, CRASH_LIMIT, CRASHERS, TALKERS

_OUR_FILES = re.compile(r"tasks/\w+/TASK-\d+\.md|decisions/incidents/(README|INCIDENT-\w+(-\d+)?)\.md")
_FAILED_WRITE = re.compile(rb"disk is full|No space left|disk I/O error|File too large|free some disk")
_ANSWER = "## 用户决策"


def fresh_read(rig):
    return closing(Workspace(replace(rig.options, read_only=True)))


def audit(rig):
    with fresh_read(rig) as workspace:
        for check in (_crashes, _checkins, _actions, _suspensions, _files, _leftovers):
            yield from check(rig, workspace)


def glance(rig):
    """For during the storm: closing an incident removes every copy of its task, and so the evidence."""
    incidents = Counter()
    for path in list(rig.root.glob("tasks/blocked/*")):
        with suppress(FileNotFoundError):
            text = path.read_text()
            incidents.update(set(re.findall(r"INC-\d+", text)))
            if not _is_whole(path.name, text):
                yield f"tasks/blocked/{path.name} was half-written"
    yield from (f"{name} had several blocked tasks" for name, times in incidents.items() if times > 1)


def _crashes(rig, workspace):
    for name in (*CRASHERS, *TALKERS):
        recorded = [crash.status for crash in history(workspace.store, Crash, None, agent_id=name)]
        ran = [status for status in recorded if status != "did not start"]
        real = rig.truth_of(name, "crashes")
        rig.tally["crashes"] += len(real)
        rig.tally["starts that a full disk refused"] += len(recorded) - len(ran)
        if ran != real:
            same = [ours == theirs for ours, theirs in zip_longest(ran, real)].index(False)
            yield f"{name} crashed {len(real)} times, and {len(ran)} are recorded; the first {same} agree"
        if twins := rig.truth_of(name, "twins"):
            yield f"{name} ran twice at once, as {twins}"


def _checkins(rig, workspace):
    calls = [asked for asked in rig.asked if asked.verb == "checkin"]
    said = {name: (rig.truth_of(name, "tried"), rig.truth_of(name, "accepted")) for name in TALKERS}
    said[CALLER] = [it.token for it in calls], [it.token for it in calls if it.was_accepted]
    for name, (tried, accepted) in said.items():
        samples = history(workspace.store, Sample, None, agent_id=name)
        recorded = Counter(f"{sample.coherence:.6f}" for sample in samples)
        rig.tally["accepted check-ins"] += len(accepted)
        for what, figures in (
            ("lost", set(accepted) - set(recorded)),
            ("doubled", {figure for figure, times in recorded.items() if times > 1}),
            ("invented", set(recorded) - set(tried)),
        ):
            if figures:
                yield f"{len(figures)} check-ins of {name} were {what}, such as {min(figures)}"


def _actions(rig, workspace):
    """One that was killed or met an error may have been committed first."""
    events = history(workspace.store, Event, None)
    by_agent = Counter((event.kind, event.summary.rpartition(" ")[2], event.agent_id) for event in events)
    recorded = Counter()
    for (kind, token, _), times in by_agent.items():  # an outage is acknowledged once for each of its agents
        recorded[kind, token] = (
            max(recorded[kind, token], times) if kind == "ack" else recorded[kind, token] + times
        )
    failed = " ".join(event.summary for event in events if event.kind == "reply_failed")
    texts = [path.read_text() for path in rig.root.glob("tasks/*/*.md")]
    for asked in (it for it in rig.asked if it.verb != "checkin"):
        times = recorded[asked.verb, asked.token]
        rig.tally["accepted actions"] += asked.was_accepted
        rig.tally["actions committed by a command that then died or failed"] += times > asked.was_accepted
        if not asked.was_accepted <= times <= 1:
            yield f"{asked} was recorded {times} times"
        if asked.verb == "reply":
            written = sum(text.count(asked.token) for text in texts)
            if written > times or (written < times and f"{asked.target}:" not in failed):
                yield f"{asked} was recorded {times} times, and written {written} times"


def _suspensions(rig, workspace):
    counts, due = Counter(), Counter()
    for _, event in events_after(workspace.store, 0, None):
        counts[event.agent_id] += event.kind == "crashed"
        if event.kind == "resume":
            counts[event.agent_id] = 0
        due[event.agent_id] += event.kind == "crashed" and counts[event.agent_id] == CRASH_LIMIT
    incidents = workspace.fleet.incidents.with_settled()
    rig.tally["suspensions"] = len(incidents)
    if (opened := Counter(incident.agent_id for incident in incidents)) != +due:
        yield f"the crashes called for {dict(+due)} incidents, and there are {dict(opened)}"
    notices, papers = Counter(), defaultdict(list)
    for request in rig.webhook.requests:
        with suppress(ValueError):  # its sender was killed in mid-request
            body = json.loads(request.body)
            notices.update(body["incident_ids"] if body["kind"] == "incident" else ())
    for path in (*rig.root.glob("tasks/*/*.md"), *rig.root.glob("decisions/incidents/INCIDENT-*.md")):
        for name in set(re.findall(r"INC-\d+", path.read_text())):
            papers[name].append(path.parent.name)
    for incident in incidents:
        rig.tally["repeated notices"] += max(0, notices[incident.id] - 1)
        if not notices[incident.id]:
            yield f"{incident.id} had no notice"
        if (found := papers.pop(incident.id, [])) != ["blocked" if incident.is_open else "done", "incidents"]:
            yield f"{incident.id} ({incident.status}) should have one task and one report; it has {found}"
    yield from (f"{name} has files, and no record" for name in papers)


def _files(rig, workspace):
    ids = Counter(path.name for path in rig.root.glob("tasks/*/*"))
    yield from (f"{name} lies in {times} folders" for name, times in ids.items() if times > 1)
    for path in (*rig.root.glob("tasks/**/*"), *rig.root.glob("decisions/**/*")):
        if path.is_dir():
            continue
        if not _OUR_FILES.fullmatch(name := str(path.relative_to(rig.root))):
            yield f"{name} is a stray file"
        elif not _is_whole(name, path.read_text()):
            yield f"{name} is half-written"
    for path in rig.root.glob(f"{layout.MAILBOXES}/*/directive.json"):
        try:
            action = json.loads(path.read_text())["action"]
        except ValueError:
            action = "half-written"
        if action != (
            "hold" if workspace.fleet.agents[path.parent.name].restraints.suspension else "proceed"
        ):
            yield f"the directive of {path.parent.name} is {action}"


def _is_whole(name, text):
    if name.endswith("README.md"):
        return text == WORDING[Language.EN].incidents_readme
    ending = r"token-\d+\." if _ANSWER in text else r"Details\.|`agent-console resume [\w-]+`"
    return re.search(f"(?:{ending})\n\\Z", text) is not None


def _leftovers(rig, workspace):
    for path in (*rig.logs.iterdir(), rig.root / layout.MONITOR_LOG):
        if b"Traceback" in path.read_bytes():
            yield f"there is a traceback in {path}"
        rig.tally["logs that tell of a failed write"] += bool(_FAILED_WRITE.search(path.read_bytes()))
    for pattern in ("runs/*", "locks/job-*", ".draft-*", "mailboxes/*/.directive*"):
        if left := [path.name for path in (rig.root / layout.STATE).glob(pattern)]:
            yield f"{len(left)} files were left in {layout.STATE}/{pattern}, such as {left[0]}"
    if left := rig.fleet.processes():
        yield f"processes were left: {[process.cmdline() for process in left]}"


def differences_of_view(rig):
    """Between the view that followed throughout and one that is read now."""
    with fresh_read(rig) as workspace:
        Ingest(workspace).everything()
        fresh = FleetView(workspace).update()
        events = events_after(workspace.store, 0, None)
    for part in PARTS:
        followed, read = rig.view[part], {key: it for key, it in getattr(fresh, part).items() if it}
        for key in followed.keys() | read.keys():
            if followed.get(key) != read.get(key):
                yield f"the live view has {followed.get(key)}, and a fresh read {read.get(key)}"
    if rig.view.summary != replace(fresh.summary, read_only=None):
        yield f"the live view has {rig.view.summary}, and a fresh read {fresh.summary}"
    if rig.view.events != events:
        yield f"the live view has {len(rig.view.events)} events, and a fresh read {len(events)}"
    on_disk = {str(path.relative_to(rig.root)) for path in rig.root.glob("tasks/*/*.md")}
    if odd := on_disk ^ {path for it in rig.view["tasks"].values() for path in (it.path, *it.also_in)}:
        yield f"the live view and the task folders differ in {sorted(odd)}"
