"""`status` and `show`."""

from argparse import Namespace
from dataclasses import asdict
from datetime import datetime

from console.commands import shapes
from console.commands.printing import coloured, moment, say, say_fields, say_json, say_table
from console.commands.snapshot import Snapshot, snapshot
from console.fleet import wording
from console.fleet.details import agent_history
from console.fleet.session_wording import session_facts
from console.fleet.views import AgentHistory, AgentView, MonitorState, MonitorView
from console.rules.vitals import figures_of
from console.workspace.options import Options
from store.durations import short_age
from store.records.vocabulary import State, TaskStatus

_NEEDS_ATTENTION = 3
_SHOWN_TASKS = 12
_EXPLAINED = 5


def status(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        summary, now = look.summary, look.workspace.now()
        views = sorted(look.fleet.agents.values(), key=lambda view: view.order)
        if args.ended:
            views += sorted(look.departed(), key=lambda view: view.since, reverse=True)
        if args.json:
            agents = [_agent_json(look, view, now) for view in views]
            monitors = [shapes.of_monitor(monitor) for monitor in summary.monitors]
            say_json(
                {"monitors": monitors, "agents": agents, "warnings": [asdict(w) for w in summary.warnings]}
            )
        else:
            _say_status(look, views, now)
    is_troubled = summary.needing_attention or any(monitor.needs_attention for monitor in summary.monitors)
    return _NEEDS_ATTENTION if is_troubled else 0


def show(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        view, now = look.agent(args.agent), look.workspace.now()
        history = agent_history(look.workspace, view)
        if args.json:
            say_json(_agent_json(look, view, now) | shapes.of_history(history))
        else:
            _say_agent(view, history, now)
    return 0


def _agent_json(look: Snapshot, view: AgentView, now: datetime) -> shapes.Json:
    is_shared = look.workspace.store.database.is_shared or look.summary.several_hosts
    return shapes.of_agent(view, wording.headline(view, now), is_shared)


def _say_status(look: Snapshot, views: list[AgentView], now: datetime) -> None:
    summary = look.summary
    if not summary.is_workspace:
        say(f"{look.workspace.root} shows no sign of a fleet.")
        say("Name a workspace with -C, begin one with `agent-console init`, or try `agent-console demo`.")
        return
    if views:
        rows = [
            (
                ("! " if view.needs_attention else "  ")
                + view.id
                + (f"@{view.agent.host}" if summary.several_hosts else ""),
                wording.spell_state(view.state),
                short_age(now - view.since),
                len(view.blocks) or None,
                wording.headline(view, now),
            )
            for view in views
        ]
        say_table(("  AGENT", "STATE", "FOR", "BLOCKS", "WHY"), rows, [_colour(view) for view in views])
    else:
        say("No agents yet. List them in agent-console.toml (`agent-console init`), or have one check in.")
    say()
    steps: dict[str, list[str]] = {}
    for view in views:
        if first := next(iter(wording.next_steps(view)), None):
            steps.setdefault(first, []).append(view.id)
    for step, names in list(steps.items())[:_EXPLAINED]:
        say(f"{', '.join(names) if len(names) <= 3 else wording.counted(len(names), 'agent')}: {step}")
    asking = sum(view.task.status is TaskStatus.NEEDS_INPUT for view in look.fleet.tasks.values())
    unanswered = sum(view.document.is_open for view in look.fleet.documents.values())
    for count, noun, where in (
        (asking, "task", "agent-console tasks"),
        (unanswered, "thread", "decisions/threads"),
    ):
        if count:
            say(f"{wording.counted(count, noun)} awaiting an answer: see {where}")
    for monitor in summary.monitors:
        say(
            coloured(
                _spell_monitor(monitor, summary.several_hosts, now),
                "red" if monitor.needs_attention else "dim",
            )
        )
    for warning in summary.warnings:
        say(coloured(f"warning: {warning.path}: {warning.message}", "yellow"))


def _spell_monitor(monitor: MonitorView, with_host: bool, now: datetime) -> str:
    name = f"monitor on {monitor.host}" if with_host or not monitor.is_local else "monitor"
    if monitor.state is MonitorState.RUNNING:
        acted = f", last acted {short_age(now - monitor.last_acted_at)} ago" if monitor.last_acted_at else ""
        return f"{name}: running{acted}"
    last = f", last pass {short_age(now - monitor.last_pass_at)} ago" if monitor.last_pass_at else ""
    step = "; start it with `agent-console monitor --detach`" if monitor.needs_attention else ""
    return f"{name}: {monitor.state}{last}{step}"


def _colour(view: AgentView) -> str | None:
    if view.state in (State.SUSPENDED, State.ESCALATED, State.CRASHED):
        return "red"
    return "yellow" if view.needs_attention else None


def _say_agent(view: AgentView, history: AgentHistory, now: datetime) -> None:
    agent, diagnosis = view.agent, wording.current_diagnosis(view)
    reason = f" ({view.reason})" if view.reason else ""
    since = f"for {short_age(now - view.since)}, since {moment(view.since)} UTC"
    pid = f"pid {agent.runs.current.pid}" if agent.runs.current and agent.runs.current.pid else None
    more = f" and {len(view.blocks) - _SHOWN_TASKS} more" if len(view.blocks) > _SHOWN_TASKS else ""
    probation, setback, vitals = agent.restraints.probation, agent.recovery.setback, agent.work.vitals
    conditions = wording.spell_conditions(probation.conditions) if probation else ()
    say_fields(
        (
            ("Agent", f"{agent.id} ({', '.join(filter(None, (agent.kind, agent.role, pid)))})"),
            ("State", f"{wording.spell_state(view.state)}{reason} {since}"),
            ("Why", wording.headline(view, now)),
            ("Evidence", diagnosis and diagnosis.evidence),
            ("Last resume", setback and setback.text),
            *(("Fix", step) for step in wording.next_steps(view)),
            ("Then", agent.restraints.suspension and f"agent-console resume {agent.id}"),
            ("Task", agent.claim and f"{agent.claim.task_id} {agent.claim.title}"),
            ("Blocks", ", ".join(view.blocks[:_SHOWN_TASKS]) + more),
            *(session_facts(agent.session) if agent.session else ()),
            ("Incident", agent.cases.incident_id),
            ("Review", view.review and f"{view.review.id}, {view.review.phase}"),
            ("Runs as", wording.spell_runner(agent)),
            ("Hold", wording.hold_note(agent)),
            *(("Conditions", condition) for condition in conditions),
            ("Figures", vitals and f"{figures_of(vitals)}; margin {view.margin or 'unknown'}"),
            ("Tool call", agent.work.doing),
            ("Last error", agent.work.last_error),
            ("Resets at", agent.work.resets_at and f"{moment(agent.work.resets_at)} UTC"),
            ("Used", agent.usage and wording.spell_usage(agent.usage)),
            *(("Crashes", f"{moment(c.at)}  {c.status}: {c.diagnosis.cause}") for c in history.crashes[-5:]),
            *(("Seen before", f"{moment(note.at)}  {note.summary}") for note in history.seen_before),
            *(("History", f"{moment(e.at)}  {e.actor}: {e.summary}") for e in history.events[-10:]),
        )
    )
