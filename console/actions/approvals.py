"""Answering a coding session's permission prompt or question, through the hook that waits on it."""

from collections.abc import Iterator

from console.actions import steps
from console.actions.model import DONE, UNVERIFIED, Operator, Outcome, Request
from console.coding_agents.approvals.callers import sign_of_an_agent
from console.coding_agents.approvals.channel import HookRequest, Receipt, deliver, waiting_requests
from console.coding_agents.approvals.wording import LONGEST_REQUEST, call_of
from console.coding_agents.discovery import request_of
from console.coding_agents.registry import PROGRAMS
from console.coding_agents.signals import labels_of, text_at
from console.fleet.lookup import find_agent
from console.fleet.session_wording import connect_command, how_to_answer
from console.fleet.views import AgentView
from console.transitions.journal import because, record
from store.errors import UserError
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.sessions import PendingRequest, RequestKind
from store.records.vocabulary import Reason
from store.text import one_line

_HOOK_STARTS_WITHIN = 2.0
_EFFECT_SECONDS = 10.0


def refuse_agents_processes() -> None:
    """Stricter than the check of other actions, since this speaks to an agent with a person's authority."""
    if sign := sign_of_an_agent():
        raise UserError(f"agents may not do this, and {sign}. Run it in a terminal of your own.")


def objection(view: AgentView) -> str | None:
    if _pending(view.agent) or view.reason is Reason.PERMISSION:
        return None
    return f"{view.id} asks for nothing now; it may have been answered already"


def approve(operator: Operator, request: Request) -> Iterator[Outcome]:
    """With a text, as the console's dialog gives it, this answers a question."""
    agent = _agent_named(operator, request)
    if request.text:
        yield answer_question(operator, agent, request.text, request.request_id, request.reason)
        return
    waiting = waiting_request(operator, agent.id, request.request_id)
    call = call_of(waiting)
    if call.asks is RequestKind.QUESTION:
        raise UserError(f"{agent.id} asks a question; answer it with `agent-console send {agent.id} TEXT`")
    if len(call.text) > LONGEST_REQUEST:
        raise UserError(f"{agent.id}'s request is too long to show whole; deny it, or use its own prompt")
    decision: dict[str, object] = {"behavior": "allow"}
    if waiting.tool == "ExitPlanMode":  # a tool that needs a person ignores a bare allow
        decision["updatedInput"] = waiting.given
        # Otherwise it would go on to accept every edit unasked, which is more than was shown.
        decision["updatedPermissions"] = [{"type": "setMode", "mode": "default", "destination": "session"}]
    yield _decide(operator, agent.id, waiting, decision, f"approved {call.summary}", request.reason)


def deny(operator: Operator, request: Request) -> Iterator[Outcome]:
    agent = _agent_named(operator, request)
    waiting = waiting_request(operator, agent.id, request.request_id)
    decision: dict[str, object] = {"behavior": "deny", "message": request.reason or "The user denied this."}
    yield _decide(operator, agent.id, waiting, decision, f"denied {call_of(waiting).summary}", request.reason)


def answer_question(
    operator: Operator, agent: Agent, text: str, request_id: str | None = None, reason: str | None = None
) -> Outcome:
    """The text is an option's text or number, or free text. Several questions take a line each."""
    refuse_agents_processes()
    seen = _pending(agent)
    waiting = waiting_request(operator, agent.id, request_id or (seen.id if seen else None))
    if call_of(waiting).asks is not RequestKind.QUESTION:
        raise UserError(f"{agent.id} waits at a permission prompt; `approve` or `deny` it")
    questions = waiting.given["questions"]
    replies = [text.strip()] if len(questions) == 1 else text.strip().splitlines()
    if len(replies) != len(questions) or not all(map(str.strip, replies)):
        raise UserError(f"{agent.id} needs {len(questions)} answer(s), each on a line of its own")
    answers = {
        text_at(question, "question"): _chosen(question, reply.strip())
        for question, reply in zip(questions, replies, strict=True)
    }
    decision: dict[str, object] = {"behavior": "allow", "updatedInput": {**waiting.given, "answers": answers}}
    deed = f"answered {one_line('; '.join(answers.values()))}"
    return _decide(operator, agent.id, waiting, decision, deed, reason)


def waiting_request(operator: Operator, agent_id: str, request_id: str | None) -> HookRequest:
    """What the hook itself waits on. The stored request, which an agent may have forged, must agree."""
    for _ in steps.looks(operator, _HOOK_STARTS_WITHIN):
        agent = steps.agent_now(operator, agent_id)
        shown = _pending(agent)
        if agent and agent.host != operator.workspace.store.host:
            raise UserError(f"{agent_id} runs on {agent.host}; answer it from there")
        if agent is None or agent.session is None or shown is None:
            continue
        request_id = request_id or shown.id
        if shown.id != request_id:
            raise UserError(f"{agent_id} now asks for something else; look at it again")
        for waiting in waiting_requests(agent.session.conversation_id):
            if waiting.id == request_id:
                if request_of(call_of(waiting)) != shown:
                    raise UserError(f"{agent_id} asks for something other than was shown; look at it again")
                return waiting
    if agent is None or (shown is None and not agent.work.awaits_permission):
        raise UserError(f"{agent_id} asks for nothing now; it may have been answered already")
    # A hooked session that was never found is named after its program, unless it was given an id.
    named = next((name for name in PROGRAMS if agent_id.startswith(name)), next(iter(PROGRAMS)))
    connect = connect_command(agent.session.program if agent.session else named)
    raise UserError(
        f"only {agent_id}'s own dialog can answer this one. {how_to_answer(agent)[0]}. "
        f"For its next prompt, connect it: `{connect}`."
    )


def request_to_show(operator: Operator, agent_id: str) -> PendingRequest:
    steps.catch_up(operator)
    return request_of(call_of(waiting_request(operator, agent_id, None)))


def _agent_named(operator: Operator, request: Request) -> Agent:
    refuse_agents_processes()
    with operator.workspace.store.lock:
        return find_agent(operator.workspace.fleet, request.targets[0])


def _pending(agent: Agent | None) -> PendingRequest | None:
    return agent.session.request if agent and agent.session else None


def _chosen(question: object, reply: str) -> str:
    """An option's own text wins over a number, since the options may be numbers."""
    labels = labels_of(question)
    known = {str(number): label for number, label in enumerate(labels, 1)}
    known |= {one_line(label).casefold(): label for label in labels}
    return reply if reply in labels else known.get(reply.casefold(), reply)


def _decide(
    operator: Operator,
    agent_id: str,
    waiting: HookRequest,
    decision: dict[str, object],
    deed: str,
    reason: str | None,
) -> Outcome:
    match deliver(waiting, decision):
        case Receipt.GONE:
            raise UserError(f"{agent_id}'s request was answered or withdrawn meanwhile; nothing was done")
        case Receipt.FROM_AN_AGENT:
            raise UserError("a session may not answer its own request. Run this in a terminal of your own.")
        case Receipt.UNCONFIRMED:
            return Outcome(agent_id, UNVERIFIED, f"{agent_id}'s hook does not respond; look at it again")
    with operator.workspace.store.write() as tx:
        record(tx, EventKind.ANSWERED, agent_id, operator.actor, deed + because(reason))

    def has_gone_on() -> bool:
        pending = _pending(operator.workspace.fleet.agents.get(agent_id))
        return pending is None or pending.id != waiting.id

    if steps.wait_until(operator, _EFFECT_SECONDS, has_gone_on):
        return Outcome(agent_id, DONE, f"{agent_id}: {deed}")
    return Outcome(agent_id, UNVERIFIED, f"{agent_id}: {deed}, but its prompt is still open")
