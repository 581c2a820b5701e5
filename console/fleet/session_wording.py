"""A coding session in a few words."""

import os
from collections.abc import Callable

from console.coding_agents.registry import hook_dialect_named
from console.fleet.views import AgentView
from console.rules.sessions import waits_at_its_own_dialog
from console.runners.registry import runner_type
from store.records.agents import Agent
from store.records.sessions import RequestKind, Session
from store.records.vocabulary import State
from store.text import one_line

KeyOf = Callable[[str], str]
"""The console's key for a binding, which the config may have remapped. Empty if it has none."""
_AT_A_DIALOG = "a dialog is open in its terminal"


def session_headline(view: AgentView) -> str | None:
    """What it asks, or else its last words, where its state has no better explanation."""
    session, work = view.agent.session, view.agent.work
    if session is None:
        is_asking = view.state is State.WAITING and not view.reason and waits_at_its_own_dialog(view.agent)
        return _AT_A_DIALOG if is_asking and has_terminal(view.agent) else None
    if view.agent.gone:
        return f"ended: {last_words(session)}" if session.last_message else "ended"
    if view.state is State.WAITING and not (view.agent.restraints.hold or work.failing):
        if session.request and session.request.kind is RequestKind.QUESTION:
            return f"asks: {one_line(session.request.text)}"
        return None if view.reason else _AT_A_DIALOG
    if view.state is State.IDLE and session.was_interrupted:
        return "interrupted; waits for a prompt"
    if view.state is State.IDLE and not view.until:
        return last_words(session) or "at its prompt"
    if view.state is State.WORKING and not work.doing:
        return last_words(session) or session.title
    return None


def no_key(binding_id: str) -> str:
    """Outside the console, a step names only its command."""
    return ""


def how_to_answer(agent: Agent, key_of: KeyOf = no_key) -> tuple[str, ...]:
    """For one that waits at a dialog."""
    session = agent.session
    approve, deny, attach, connect = map(key_of, ("approve", "deny", "attach", "connect"))
    if session and session.request and session.is_answerable:
        if session.request.kind is RequestKind.QUESTION:
            lead = f"{approve} answers it, or" if approve else "Answer it"
            return (f"{lead}: agent-console send {agent.id} TEXT",)
        by_keys = f"{approve} shows it for approval, and {deny} denies it. Or"
        return (f"{by_keys if approve else 'Approve or deny it'}: agent-console approve {agent.id}",)
    steps = ["Answer it in its own terminal" + (f", as pid {session.pid}" if session and session.pid else "")]
    if has_terminal(agent):
        lead = f"{attach} opens its own dialog here, or" if attach else "Open its own dialog"
        steps = [f"{lead}: agent-console attach {agent.id}"]
    if session and session.request and session.request.kind is RequestKind.PERMISSION:
        if connect:
            steps.append(f"{connect} connects it, so that {approve} answers its next prompt")
        else:
            steps.append(f"To answer its next prompt from here: {connect_command(session.program)}")
    return tuple(steps)


def connect_command(program: str) -> str:
    """The command after which this program's prompts can be answered from the console."""
    approvals = " --approvals" if hook_dialect_named(program).hides_dialog else ""
    return f"agent-console connect {program} --user{approvals}"


def has_terminal(agent: Agent) -> bool:
    """Whether we can show its screen."""
    run = agent.runs.current
    is_ours = run is not None and runner_type(run.runner.kind).has_screen
    return is_ours or (agent.session is not None and agent.session.takes_messages)


def last_words(session: Session) -> str | None:
    """The last paragraph, since that is where a reply sums up or asks."""
    return one_line(session.last_message.strip().rpartition("\n\n")[2]) if session.last_message else None


def spell_place(session: Session) -> str:
    """Which session this is: its project, branch and pane."""
    parts = [one_line(os.path.basename(session.cwd) or session.cwd, 80), session.branch]
    return " · ".join(filter(None, [*parts, f"tmux {session.pane.name}" if session.pane else None]))


def branch_and_pane(session: Session) -> str:
    """For a row, whose id has the project."""
    return " · ".join(filter(None, (session.branch, session.pane.name if session.pane else None)))


def spell_identity(session: Session) -> str:
    """All that tells this session from others, for a filter."""
    return " ".join(filter(None, (spell_place(session), session.title)))


def session_facts(session: Session) -> list[tuple[str, str | None]]:
    """For a detail, the most urgent first."""
    request = session.request
    options = (
        "\n".join(f"{number}. {option}" for number, option in enumerate(request.options, 1))
        if request
        else None
    )
    program = " · ".join(filter(None, (session.program, session.model, session.conversation_id)))
    return [
        ("Asks", request.text if request else None),
        ("Options", options),
        ("Last said", session.last_message),
        ("Session", spell_place(session)),
        ("Began with", session.title),
        ("Folder", one_line(session.cwd, 500)),
        ("Program", program),
        ("Judged by", session.governor and f"the workspace {one_line(session.governor, 500)}"),
    ]


def resume_message(agent: Agent) -> str:
    """It begins with our own words, so that nothing that a reviewer wrote can be taken for a command."""
    probation = agent.restraints.probation
    instruction = probation.conditions.instruction if probation else None
    advice = f" Your reviewer's instruction: {one_line(instruction, 2000)}" if instruction else ""
    return f"agent-console has resumed you. Go on with your task.{advice}"
