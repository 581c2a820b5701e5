"""`status` and `show`."""

from argparse import Namespace
from dataclasses import asdict
from datetime import datetime

from console.commands import shapes
from console.commands.printing import coloured, moment, say, say_fields, say_json, say_table
from console.commands.snapshot import Snapshot, snapshot
from console.fleet import wording
from console.fleet.details import agent_history
from console.fleet.money import cost_and_rate, spell_brake, spell_rate, spell_today, usage_facts
from console.fleet.sampling import Sampler
from console.fleet.session_wording import session_facts
from console.fleet.views import AgentHistory, AgentView, MonitorState, MonitorView, VitalSigns
from console.rules.loops import spell_rut
from console.rules.spending import hourly_rate, spending_of, spent_today
from console.rules.vitals import figures_of
from console.workspace.options import Options
from store.durations import short_age
from store.records.vocabulary import State, TaskStatus
from store.text import one_line
from store.workspace.compose import spell_override

_NEEDS_ATTENTION = 3
_SHOWN_TASKS = 12
_EXPLAINED = 5
_FIRST_AGENT = "agent-console add worker -- python3 worker.py"


def status(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        return report_status(look, Sampler(look.workspace), args)


def report_status(look: Snapshot, sampler: Sampler | None, args: Namespace) -> int:
    """A monitor runs this too, for a caller that would get the same from it."""
    summary, now = look.summary, look.workspace.now()
    views = sorted(look.fleet.agents.values(), key=lambda view: view.order)
    if args.ended:
        views += sorted(look.departed(), key=lambda view: view.since, reverse=True)
    signs = _sampled(sampler, views)
    if args.json:
        agents = [_agent_json(look, view, signs[view.id], now) for view in views]
        monitors = [shapes.of_monitor(monitor) for monitor in summary.monitors]
        warnings = [asdict(warning) for warning in summary.warnings]
        money = shapes.of_money(summary.money)
        say_json({"monitors": monitors, "agents": agents, "warnings": warnings, **money})
    else:
        _say_status(look, views, signs, now)
    is_troubled = summary.needing_attention or any(monitor.needs_attention for monitor in summary.monitors)
    return _NEEDS_ATTENTION if is_troubled or summary.money.brake else 0


def show(options: Options, args: Namespace) -> int:
    with snapshot(options, lambda ingest: ingest.spend.catch_up_with(args.agent)) as look:
        view, now = look.agent(args.agent), look.workspace.now()
        history = agent_history(look.workspace, view)
        signs = _sampled(Sampler(look.workspace), [view])[view.id]
        if args.json:
            say_json(_agent_json(look, view, signs, now) | shapes.of_history(history))
        else:
            _say_agent(view, history, signs, now)
    return 0


def _sampled(sampler: Sampler | None, views: list[AgentView]) -> dict[str, VitalSigns]:
    unknown = dict.fromkeys((view.id for view in views), VitalSigns())
    return unknown | sampler.sample_once(views) if sampler else unknown


def _agent_json(look: Snapshot, view: AgentView, signs: VitalSigns, now: datetime) -> shapes.Json:
    is_shared = look.workspace.store.database.is_shared or look.summary.several_hosts
    shaped = shapes.of_agent(view, wording.headline(view, now), is_shared) | shapes.of_signs(view, signs)
    sums = [spending_of(view.agent)]
    return shaped | shapes.of_today(spent_today(sums, now), hourly_rate(sums, now))


def _say_status(look: Snapshot, views: list[AgentView], signs: dict[str, VitalSigns], now: datetime) -> None:
    summary = look.summary
    trouble = summary.monitors[0].trouble
    if not trouble and not summary.is_workspace:
        say(f"{look.workspace.root} shows no sign of a fleet.")
        say(f"Begin one with `{_FIRST_AGENT}`.")
        say("Or name a workspace with -C, run `agent-console init`, or try `agent-console demo`.")
        return
    if views:
        _say_agents(views, signs, summary.several_hosts, now)
    elif not trouble:
        say(f"No agents yet. Run `{_FIRST_AGENT}`, or have one check in.")
    say()
    steps: dict[str, list[str]] = {}
    for view in views:
        if trouble and view.state is State.UNKNOWN and view.agent.host == look.workspace.store.host:
            continue  # the monitor's line has the true cause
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
    if today := spell_today(summary.money):
        say(", ".join(filter(None, (f"spent: {today}", spell_rate(summary.money.hourly_rate)))))
    if summary.money.brake:
        say(coloured(f"brake: on, {spell_brake(summary.money.brake, now)}", "red"))
    for monitor in summary.monitors:
        say(
            coloured(
                _spell_monitor(monitor, summary.several_hosts, now),
                "red" if monitor.needs_attention else "dim",
            )
        )
    for warning in summary.warnings:
        say(coloured(f"warning: {warning.path}: {warning.message}", "yellow"))


def _say_agents(views: list[AgentView], signs: dict[str, VitalSigns], with_host: bool, now: datetime) -> None:
    """A column that is empty for this fleet is left out."""
    money = [cost_and_rate(view.agent, now) for view in views]
    columns: dict[str, list[object]] = {
        "  AGENT": [_name(view, with_host) for view in views],
        "STATE": [wording.spell_state(view.state) for view in views],
        "FOR": [short_age(now - view.since) for view in views],
        "BLOCKS": [len(view.blocks) or None for view in views],
        "TODAY": [cost for cost, _ in money],
        "RATE": [rate for _, rate in money],
        "CPU": [wording.spell_cpu(signs[view.id]) for view in views],
        "MEM": [wording.spell_memory(signs[view.id]) for view in views],
        "OUTPUT": [_output_age(signs[view.id], now) for view in views],
        "WHY": [_why(view, signs[view.id], now) for view in views],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    say_table(list(shown), zip(*shown.values(), strict=True), [_colour(view) for view in views])


def _name(view: AgentView, with_host: bool) -> str:
    mark = "! " if view.needs_attention else "  "
    return f"{mark}{view.id}@{view.agent.host}" if with_host else mark + view.id


def _why(view: AgentView, signs: VitalSigns, now: datetime) -> str:
    words = wording.headline(view, now)
    if view.needs_attention or view.agent.runs.current is None:
        return words
    return "; ".join(filter(None, (_symptom(signs, now), words or signs.last_line)))


def _symptom(signs: VitalSigns, now: datetime) -> str | None:
    return wording.spell_symptom(signs, now - (signs.silent_since or now))


def _output_age(signs: VitalSigns, now: datetime) -> str | None:
    return f"{short_age(now - signs.last_output_at)} ago" if signs.last_output_at else None


def _spell_monitor(monitor: MonitorView, with_host: bool, now: datetime) -> str:
    name = f"monitor on {monitor.host}" if with_host or not monitor.is_local else "monitor"
    if monitor.trouble:
        return f"{name}: {monitor.state}; {one_line(monitor.trouble, 1000)}"
    if monitor.state is MonitorState.RUNNING:
        acted = f", last acted {short_age(now - monitor.last_acted_at)} ago" if monitor.last_acted_at else ""
        return f"{name}: running{acted}"
    last = f", last pass {short_age(now - monitor.last_pass_at)} ago" if monitor.last_pass_at else ""
    step = "; start it with `agent-console monitor --detach`" if monitor.needs_attention else ""
    return f"{name}: {monitor.state}{last}{step}"


def _colour(view: AgentView) -> str | None:
    if view.state in (State.SUSPENDED, State.ESCALATED, State.CRASHED):
        return "red"
    return "yellow" if view.needs_attention or view.is_stalling_at_work else None


def _say_agent(view: AgentView, history: AgentHistory, signs: VitalSigns, now: datetime) -> None:
    agent, diagnosis = view.agent, wording.current_diagnosis(view)
    reason = f" ({view.reason})" if view.reason else ""
    since = f"for {short_age(now - view.since)}, since {moment(view.since)} UTC"
    pid = f"pid {agent.runs.current.pid}" if agent.runs.current and agent.runs.current.pid else None
    more = f" and {len(view.blocks) - _SHOWN_TASKS} more" if len(view.blocks) > _SHOWN_TASKS else ""
    probation, setback, vitals = agent.restraints.probation, agent.recovery.setback, agent.work.vitals
    conditions = wording.spell_conditions(probation.conditions) if probation else ()
    margin = wording.spell_margin(view) if vitals and vitals.derived else f"margin {view.margin or 'unknown'}"
    memory = (wording.spell_memory(signs), wording.spell_memory_in_full(agent, signs))
    say_fields(
        (
            ("Agent", f"{agent.id} ({', '.join(filter(None, (agent.kind, agent.role, pid)))})"),
            ("State", f"{wording.spell_state(view.state)}{reason} {since}"),
            ("Why", wording.headline(view, now)),
            ("Stalling", view.stall and not view.is_stalling_at_work and spell_rut(view.stall)),
            ("Evidence", diagnosis and diagnosis.evidence),
            ("Source", diagnosis and spell_override(diagnosis)),
            *(("Changes", change) for change in (diagnosis.changes if diagnosis else ())),
            ("Last resume", setback and setback.text),
            *(("Fix", step) for step in wording.next_steps(view)),
            ("Then", agent.restraints.suspension and f"agent-console resume {agent.id}"),
            ("Task", agent.claim and f"{agent.claim.task_id} {agent.claim.title}"),
            ("Blocks", ", ".join(view.blocks[:_SHOWN_TASKS]) + more),
            *(session_facts(agent.session) if agent.session else ()),
            ("Incident", agent.cases.incident_id),
            ("Review", view.review and f"{view.review.id}, {view.review.phase}"),
            ("Runs as", wording.spell_runner(agent)),
            ("Caveat", agent.runs.current and agent.runs.current.caveat),
            ("Command", wording.spell_command(agent)),
            ("Signs", _symptom(signs, now)),
            ("Output", ": ".join(filter(None, (_output_age(signs, now), signs.last_line)))),
            ("CPU", wording.spell_cpu(signs)),
            ("Memory", ", ".join(filter(None, memory))),
            ("Hold", wording.hold_note(agent)),
            *(("Conditions", condition) for condition in conditions),
            ("Figures", vitals and f"{figures_of(vitals)}; {margin}"),
            ("Tool call", agent.work.doing),
            ("Last error", agent.work.last_error),
            ("Resets at", agent.work.resets_at and f"{moment(agent.work.resets_at)} UTC"),
            *usage_facts(agent, now),
            *(
                ("Crashes", f"{moment(c.at)}  {wording.spell_crash(c.status, c.diagnosis.cause)}")
                for c in history.crashes[-5:]
            ),
            *(("Seen before", f"{moment(note.at)}  {note.summary}") for note in history.seen_before),
            *(("History", f"{moment(e.at)}  {e.actor}: {e.summary}") for e in history.events[-10:]),
        )
    )
