"""Sending a coding session a message, interrupting it, and reaching any agent's terminal."""

from collections.abc import Callable, Iterator

from console.actions import steps
from console.actions.approvals import answer_question, refuse_agents_processes
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.effects import panes
from console.effects.messaging import Arrival, Messenger, UnreachableError
from console.fleet.lookup import find_agent
from console.fleet.views import AgentView
from console.rules.sessions import is_ended_by_a_prompt, live_session
from console.runners.registry import runner_type
from console.transitions.journal import because, record
from console.workspace.workspace import Workspace
from store.errors import DatabaseAwayError, UsageError, UserError
from store.files import layout
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.sessions import RequestKind, TmuxPane
from store.records.vocabulary import Activity, Reason
from store.text import clean, without_invisible

_LONGEST_MESSAGE = 100_000
_ARRIVES_WITHIN = 20.0


def _no_session(view: AgentView) -> str | None:
    return None if live_session(view.agent) else f"{view.id} has no running Claude Code or Codex session"


def send_objection(view: AgentView) -> str | None:
    if view.reason is Reason.PERMISSION or _asks(view.agent) is RequestKind.PERMISSION:
        return f"{view.id} waits at a permission prompt; `approve` or `deny` it first"
    if view.agent.restraints.binding and not is_ended_by_a_prompt(view.agent):
        return f"{view.id} is held, and a message would not release it; resume it first"
    return _no_session(view)


def interrupt_objection(view: AgentView) -> str | None:
    session = live_session(view.agent)
    if session and session.activity is Activity.IDLE:
        return f"{view.id} is at its prompt; there is no turn to interrupt"
    return _no_session(view)


def send(operator: Operator, request: Request) -> Iterator[Outcome]:
    refuse_agents_processes()
    if not 0 < len(without_invisible(request.text).strip()) <= _LONGEST_MESSAGE:
        raise UsageError(
            f"a message has 1 to {_LONGEST_MESSAGE:,} characters. Write it as TEXT, or pipe it to -."
        )

    def send_one(agent: Agent, messenger: Messenger) -> Outcome:
        if _asks(agent) is RequestKind.QUESTION:
            return answer_question(operator, agent, request.text, reason=request.reason)
        arrival = messenger.send(request.text, _ARRIVES_WITHIN)
        _record(
            operator, EventKind.MESSAGE, agent, f"sent a message{because(request.reason)}: {request.text}"
        )
        if arrival is Arrival.UNSEEN:
            return Outcome(agent.id, UNVERIFIED, f"the message to {agent.id} is not yet in its conversation")
        when = ", and reads it after its current step" if arrival is Arrival.QUEUED else ""
        return Outcome(agent.id, DONE, f"{agent.id} has the message{when}")

    return _each(operator, request, send_objection, send_one)


def interrupt(operator: Operator, request: Request) -> Iterator[Outcome]:
    def interrupt_one(agent: Agent, messenger: Messenger) -> Outcome:
        after = messenger.interrupt()
        _record(operator, EventKind.INTERRUPT, agent, f"interrupted its turn{because(request.reason)}")
        if after is None:
            return Outcome(agent.id, UNVERIFIED, f"{agent.id} has not yet stopped; look with `peek`")
        now = "at its prompt" if after.activity is Activity.IDLE else "goes on with its queued message"
        return Outcome(agent.id, DONE, f"{agent.id} is interrupted, and {now}")

    return _each(operator, request, interrupt_objection, interrupt_one)


def pane_of(workspace: Workspace, agent: Agent) -> TmuxPane:
    run, session = agent.runs.current, live_session(agent)
    if workspace.store.as_of:
        raise UserError(
            "screens are not kept, so only the present has one; its log or conversation goes back"
        )
    if agent.host != workspace.store.host:
        raise UserError(f"{agent.id} runs on {agent.host}; its terminal can be reached only from there")
    pane = (
        runner_type(run.runner.kind).pane(run.runner, workspace.root / layout.RUNS, run.id) if run else None
    )
    if found := pane or (session.pane if session else None):
        return found
    raise UserError(f"{agent.id} is not running in a tmux pane, so it has no screen; its log has its output")


def screen_of(pane: TmuxPane) -> list[str]:
    return clean("\n".join(panes.capture(pane).lines)).rstrip().splitlines()


def prepare_attach(operator: Operator, agent_id: str) -> list[str]:
    """The command that hands over its terminal. Whoever has that can approve, so this is an action."""
    refuse_agents_processes()
    with operator.workspace.store.lock:
        agent = find_agent(operator.workspace.fleet, agent_id)
    run = agent.runs.current
    command = runner_type(run.runner.kind).attach_command(run.runner, agent.runner_memo) if run else None
    command = command or panes.attach_command(pane_of(operator.workspace, agent))
    _record(operator, EventKind.ATTACH, agent, "attached to its terminal")
    return command


def _asks(agent: Agent) -> RequestKind | None:
    return agent.session.request.kind if agent.session and agent.session.request else None


def _record(operator: Operator, kind: EventKind, agent: Agent, summary: str) -> None:
    with operator.workspace.store.write() as tx:
        record(tx, kind, agent.id, operator.actor, summary)


def _tried(operator: Operator, agent: Agent, act: Callable[[Agent, Messenger], Outcome]) -> Outcome:
    assert agent.session is not None
    try:
        return act(agent, Messenger(agent.session.conversation_id, operator.cancel))
    except UnreachableError as error:
        return Outcome(agent.id, FAILED, f"{agent.id}: {error}")


def _each(
    operator: Operator,
    request: Request,
    objection: Callable[[AgentView], str | None],
    act: Callable[[Agent, Messenger], Outcome],
) -> Iterator[Outcome]:
    for agent_id in dict.fromkeys(request.targets):
        try:
            with operator.workspace.store.write() as tx:
                agent = steps.checked(tx, agent_id, objection).agent
            outcome = _tried(operator, agent, act)
        except DatabaseAwayError:
            raise
        except UserError as error:
            outcome = Outcome(agent_id, error.exit_code, str(error))
        steps.catch_up(operator)
        yield outcome
