"""The JSON that commands print. Every key here is a promise."""

from dataclasses import asdict

from console.fleet.views import (
    AgentHistory,
    AgentView,
    DocumentView,
    FleetMoney,
    MonitorView,
    ReviewDetail,
    ReviewView,
    TaskView,
    VitalSigns,
)
from console.fleet.wording import current_diagnosis, hold_note, spell_command
from console.owners.registry import owner_of
from console.rules.loops import spell_rut
from console.rules.sessions import live_session
from console.rules.spending import tokens_used
from store.mailbox.lines import conditions_json
from store.records.agents import Agent, Usage
from store.records.calls import Call
from store.records.cases import Incident, Review
from store.records.diagnosis import Diagnosis
from store.records.history import Message, Note
from store.records.sessions import Session
from store.records.spend import Headroom, Spent
from store.text import clean

Json = dict[str, object]


def of_diagnosis(diagnosis: Diagnosis) -> Json:
    return {
        "category": diagnosis.category,
        "cause": diagnosis.cause,
        "evidence": diagnosis.evidence,
        "fixes": diagnosis.fixes,
        "provider_limit": diagnosis.provider_limit,
        "source": diagnosis.source,
        "changes": diagnosis.changes,
        "said_by": diagnosis.override.actor if diagnosis.override else None,
        "said_at": diagnosis.override.at if diagnosis.override else None,
    }


def of_monitor(view: MonitorView) -> Json:
    return {
        "host": view.host,
        "state": view.state,
        "last_pass_at": view.last_pass_at,
        "last_acted_at": view.last_acted_at,
        "trouble": view.trouble,
        "needs_attention": view.needs_attention,
    }


def of_agent(view: AgentView, summary: str, is_shared: bool) -> Json:
    agent, diagnosis = view.agent, current_diagnosis(view)
    vitals, held = agent.work.vitals, agent.claim or agent.question
    return {
        "id": agent.id,
        "kind": agent.kind,
        "role": agent.role,
        "host": agent.host if is_shared or owner_of(agent).is_governed else None,
        "pid": _pid_of(agent),
        "state": view.state,
        "reason": view.reason,
        "needs_attention": view.needs_attention,
        "since": view.since,
        "until": view.until,
        "next_run_at": None if agent.runs.current else agent.runs.start_at,
        "summary": summary,
        "crashes": agent.crashes.count,
        "coherence": vitals.coherence if vitals else None,
        "risk": vitals.risk if vitals else None,
        "void_active": vitals.void_active if vitals else None,
        "derived": vitals.derived if vitals else None,
        "margin": view.margin,
        "stalling": view.stall is not None,
        "stall": view.stall and {"since": view.stall.since, "evidence": spell_rut(view.stall)},
        "tags": agent.tags,
        "task_id": held.task_id if held else None,
        "blocks": view.blocks,
        "session_id": agent.cases.review_id,
        "incident_id": agent.cases.incident_id,
        "diagnosis": of_diagnosis(diagnosis) if diagnosis else None,
        "hold": hold_note(agent),
        "conditions": conditions_json(agent.restraints.probation.conditions)
        if agent.restraints.probation
        else {},
        "last_seen_at": agent.life.last_at,
        "tool_call": agent.work.doing,
        "last_error": agent.work.last_error,
        "resets_at": agent.work.resets_at,
        **_of_usage(agent.usage or Usage()),
        **_of_session(agent.session),
    }


def _of_usage(usage: Usage) -> Json:
    tokens, headroom = tokens_used(usage), usage.headroom or Headroom()
    return {
        "tokens": tokens if tokens or usage.cost is not None else None,
        "cost": None if usage.cost is None else round(usage.cost, 6),
        "usage": of_spent(usage.spending.total) if usage.spending else None,
        "context_tokens": headroom.context_tokens,
        "context_window": headroom.context_window,
        "quotas": [asdict(quota) for quota in headroom.quotas],
    }


def of_money(money: FleetMoney) -> Json:
    brake = money.brake
    return {
        **of_today(money.today, money.hourly_rate),
        "brake": {"since": brake.since, "by": brake.by, "reason": brake.why} if brake else None,
    }


def of_today(today: Spent, hourly_rate: float) -> Json:
    cost = today.known_cost if today.cost or today.tokens.total else None
    return {"cost_today": cost, "cost_per_hour": None if cost is None else round(hourly_rate, 6)}


def of_spent(spent: Spent) -> Json:
    return {
        "input_tokens": spent.tokens.input,
        "output_tokens": spent.tokens.output,
        "cache_read_tokens": spent.tokens.cache_read,
        "cache_write_tokens": spent.tokens.cache_write,
        "cost": spent.known_cost,
        "estimated": spent.estimated_tokens > 0,
        "unpriced_tokens": spent.unpriced_tokens,
    }


def _pid_of(agent: Agent) -> int | None:
    source = agent.runs.current or (None if agent.gone else live_session(agent))
    return source.pid if source else None


def _of_session(session: Session | None) -> Json:
    if session is None:
        return dict.fromkeys(
            (
                "program",
                "conversation_id",
                "cwd",
                "branch",
                "title",
                "pane",
                "model",
                "last_message",
                "request",
            )
        )
    return {
        "program": session.program,
        "conversation_id": session.conversation_id,
        "cwd": clean(session.cwd),
        "branch": session.branch,
        "title": session.title,
        "pane": session.pane and session.pane.name,
        "model": session.model,
        "last_message": session.last_message,
        "request": session.request and asdict(session.request),
    }


def of_signs(view: AgentView, signs: VitalSigns) -> Json:
    agent = view.agent
    source = (agent.runs.current or agent.setup) if owner_of(agent).starts_runs else None
    return {
        "runner": source.runner.kind if source else None,
        "command": spell_command(agent),
        "cpu_percent": signs.cpu_percent,
        "memory_bytes": signs.memory_bytes,
        "max_memory_bytes": agent.setup.max_memory if agent.setup else None,
        "last_output": signs.last_line,
        "last_output_at": signs.last_output_at,
    }


def of_history(history: AgentHistory) -> Json:
    crashes = [
        {
            "at": crash.at,
            "status": crash.status,
            "task_id": crash.task_id,
            "counted": crash.counted,
            "diagnosis": of_diagnosis(crash.diagnosis),
            "log_tail": crash.log_tail,
        }
        for crash in history.crashes
    ]
    return {
        "history": [asdict(event) for event in history.events],
        "crash_history": crashes,
        "checkins": [{"at": s.at, "coherence": s.coherence, "risk": s.risk} for s in history.samples],
        "seen_before": [of_note(note) for note in history.seen_before],
    }


def of_task(view: TaskView) -> Json:
    task = view.task
    return {
        "id": task.id,
        "title": task.title,
        "status": task.status,
        "role": task.role,
        "priority": task.priority,
        "dependencies": task.dependencies,
        "agent_id": task.agent_id,
        "path": view.path,
        "also_in": view.also_in,
        "waits_on": view.waits_on,
        "failures": view.failures,
        "pending": view.pending,
        "foreign": task.is_foreign,
        "stated_status": task.stated_status,
        "assignee": task.assignee,
    }


def of_document(view: DocumentView) -> Json:
    document = view.document
    return {
        "id": document.id,
        "kind": document.kind,
        "title": document.title,
        "status": document.status,
        "at": document.at,
        "task_id": document.task_id,
        "path": view.path,
    }


def of_incident(incident: Incident) -> Json:
    return {
        "id": incident.id,
        "agent_id": incident.agent_id,
        "status": incident.status,
        "reason": incident.reason,
        "opened_at": incident.opened_at,
        "closed_at": incident.closed_at,
        "outcome": incident.outcome,
        "diagnosis": of_diagnosis(incident.diagnosis),
        "report": incident.report,
        "outage": incident.outage,
        "questions": [asdict(exchange) for exchange in incident.exchanges or ()],
    }


def of_review(view: ReviewView) -> Json:
    review = view.review
    return {
        "id": review.id,
        "agent_id": review.agent_id,
        "reviewer_id": review.reviewer_id,
        "phase": review.phase,
        "reason": review.reason,
        "verdict": review.verdict,
        "evidence": review.evidence,
        "opened_at": review.opened_at,
        "closed_at": review.closed_at,
        "turn": view.turn,
        "deadline": view.deadline,
        "escalation": review.escalation,
    }


def of_review_detail(review: Review, detail: ReviewDetail) -> Json:
    scene, rut = detail.scene, detail.scene.rut
    return {
        "messages": [of_message(message) for message in detail.messages],
        "conditions": conditions_json(review.resolution.conditions) if review.resolution else {},
        "seen_before": [of_note(fix.note) for fix in detail.fixes],
        "task": scene.task,
        "last_calls": [_of_call(call) for call in scene.calls],
        "repeated": [_of_call(call) | {"times": rut.times} for call in rut.repeated] if rut else [],
        "last_words": scene.last_words,
        "spent": scene.spent,
        "candidates": [
            {"id": each.agent_id, "objection": each.objection} for each in detail.candidates or ()
        ],
    }


def _of_call(call: Call) -> Json:
    return {"call": call.summary, "result": call.outcome or None, "failed": call.failed}


def of_message(message: Message) -> Json:
    argument = message.argument
    return {
        "at": message.at,
        "phase": message.phase,
        "author": message.author,
        "drafted": message.drafted,
        "root_cause": argument.root_cause,
        "reasoning": argument.reasoning,
        "concerns": argument.concerns,
        "conditions": conditions_json(argument.conditions),
        "verdict": argument.verdict,
    }


def of_note(note: Note) -> Json:
    return {
        "summary": note.summary,
        "tags": note.tags,
        "agent_id": note.agent_id,
        "at": note.at,
        "session_id": note.review_id,
        "incident_id": note.incident_id,
    }
