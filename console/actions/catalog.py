"""Every operator action, declared once. Footer, help, palette and command line derive from this."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from typing import Any

from console.actions import (
    agents,
    approvals,
    braking,
    connecting,
    correcting,
    incidents,
    monitors,
    reloading,
    replies,
    resume,
    reviews,
    talking,
    tasks,
)
from console.actions.model import Action, Input, Operator, Outcome, Request
from console.fleet.lookup import with_outages, with_replicas, with_same_cause
from console.fleet.views import AgentView, MonitorView, TaskView
from store.db.fleet import Fleet
from store.errors import UserError, spell_os_error
from store.records.cases import Incident
from store.text import one_line


def _says(effect: str) -> Callable[[Operator, Any], str]:
    return lambda operator, subject: effect


def _lazy(module: str, function: str) -> Callable[[Operator, Request], Iterator[Outcome]]:
    """What writes the config or asks a model is slow to import, and no other action needs it."""

    def perform(operator: Operator, request: Request) -> Iterator[Outcome]:
        yield from getattr(import_module(f"console.actions.{module}"), function)(operator, request)

    return perform


_DECLARED = (
    Action(
        name="resume",
        key="r",
        label="Resume",
        subject=AgentView,
        objection=resume.objection,
        effect=resume.effect,
        perform=resume.perform,
        needs=resume.needs,
        takes_several=True,
    ),
    Action(
        name="approve",
        key="Y",
        label="Answer",
        subject=AgentView,
        objection=approvals.objection,
        effect=_says("Allows this one request."),
        perform=approvals.approve,
        needs=lambda view: Input.ANSWER,
    ),
    Action(
        name="deny",
        key="N",
        label="Deny",
        subject=AgentView,
        objection=approvals.objection,
        effect=_says("The agent is told your reason, and goes on."),
        perform=approvals.deny,
        needs=lambda view: Input.ANSWER,
    ),
    Action(
        name="assign-reviewer",
        key="a",
        label="Assign reviewer",
        subject=AgentView,
        objection=reviews.assign_objection,
        effect=reviews.assign_effect,
        perform=reviews.assign_reviewer,
        needs=lambda view: Input.REVIEWER,
    ),
    Action(
        name="verdict",
        key="v",
        label="Verdict",
        subject=AgentView,
        objection=reviews.verdict_objection,
        effect=_says("A resume takes effect under its conditions; a block suspends the agent."),
        perform=reviews.move,
        needs=lambda view: Input.VERDICT,
    ),
    Action(
        name="send",
        key="m",
        label="Message",
        subject=AgentView,
        objection=talking.send_objection,
        effect=_says("It arrives as your own prompt. A session at work reads it after its current step."),
        perform=talking.send,
        needs=lambda view: Input.TEXT,
        takes_several=True,
    ),
    Action(
        name="interrupt",
        key="I",
        label="Interrupt",
        subject=AgentView,
        objection=talking.interrupt_objection,
        effect=_says("Ends its turn, as Esc does. It then waits at its prompt."),
        perform=talking.interrupt,
        takes_several=True,
    ),
    Action(
        name="start",
        key="s",
        label="Start",
        subject=AgentView,
        objection=agents.start_objection,
        effect=_says("The monitor starts it."),
        perform=agents.start,
        takes_several=True,
    ),
    Action(
        name="stop",
        key="x",
        label="Stop",
        subject=AgentView,
        objection=agents.stop_objection,
        effect=agents.stop_effect,
        perform=agents.stop,
        takes_several=True,
    ),
    Action(
        name="restart",
        key="R",
        label="Restart",
        subject=AgentView,
        objection=agents.restart_objection,
        effect=_says("The monitor stops it and starts it again. This counts as no crash."),
        perform=agents.restart,
        takes_several=True,
    ),
    Action(
        name="forget",
        key="D",
        label="Forget",
        subject=AgentView,
        objection=agents.forget_objection,
        effect=_says("Takes it off the table and closes its incident. Its history stays."),
        perform=agents.forget,
        takes_several=True,
    ),
    Action(
        name="ack",
        key="A",
        label="Acknowledge",
        subject=Incident,
        objection=incidents.ack_objection,
        effect=incidents.ack_effect,
        perform=incidents.ack,
        takes_several=True,
    ),
    Action(
        name="close",
        key="c",
        label="Close",
        subject=Incident,
        objection=incidents.close_objection,
        effect=_says("Closes it. This does not resume the agent."),
        perform=incidents.close,
        takes_several=True,
    ),
    Action(
        name="correct",
        key="F",
        label="Correct",
        subject=Incident,
        objection=lambda incident: None,
        effect=correcting.effect,
        perform=correcting.correct,
        needs=lambda incident: Input.CORRECTION,
    ),
    Action(
        name="ask",
        key="W",
        label="Ask",
        subject=AgentView,
        objection=lambda subject: None,
        effect=_says("The analyst gets your question and the evidence, with secrets masked."),
        perform=_lazy("asking", "ask"),
        needs=lambda subject: Input.QUESTION,
        takes_incident=True,
    ),
    Action(
        name="reply",
        key="e",
        label="Reply",
        subject=TaskView,
        objection=replies.objection,
        effect=replies.effect,
        perform=replies.reply,
        needs=lambda view: Input.TEXT,
        takes_thread=True,
        begins_workspace=True,
    ),
    Action(
        name="task-add",
        key="o",
        label="Add task",
        subject=MonitorView,
        objection=lambda view: None,
        effect=tasks.add_effect,
        perform=tasks.add,
        needs=lambda view: Input.TASK,
        begins_workspace=True,
    ),
    Action(
        name="task-assign",
        key="d",
        label="Reassign",
        subject=TaskView,
        objection=tasks.assign_objection,
        effect=tasks.assign_effect,
        perform=tasks.assign,
        needs=lambda view: Input.ROLE,
        begins_workspace=True,
    ),
    Action(
        name="task-release",
        key="u",
        label="Release task",
        subject=TaskView,
        objection=tasks.release_objection,
        effect=tasks.release_effect,
        perform=tasks.release,
        begins_workspace=True,
    ),
    Action(
        name="connect",
        key="C",
        label="Connect",
        subject=AgentView,
        objection=connecting.objection,
        effect=connecting.effect,
        perform=connecting.perform,
        needs=connecting.needs,
    ),
    Action(
        name="brake",
        key="B",
        label="Brake",
        subject=MonitorView,
        objection=lambda view: None,
        effect=braking.effect,
        perform=braking.apply,
        is_fleet_wide=True,
    ),
    Action(
        name="release-brake",
        key="b",
        label="Release",
        subject=MonitorView,
        objection=braking.release_objection,
        effect=braking.release_effect,
        perform=braking.release,
        is_fleet_wide=True,
    ),
    Action(
        name="start-monitor",
        key="M",
        label="Start monitor",
        subject=MonitorView,
        objection=monitors.start_objection,
        effect=_says("Runs `agent-console monitor --detach`, which outlives this terminal."),
        perform=monitors.start,
    ),
    Action(
        name="add",
        key="+",
        label="Add agent",
        subject=MonitorView,
        objection=reloading.objection,
        effect=_says("Adds it to the config and starts it, with a monitor if none runs."),
        perform=_lazy("adding", "add"),
        changes_config=True,
        begins_workspace=True,
    ),
    Action(
        name="scale",
        key="S",
        label="Scale",
        subject=MonitorView,
        objection=reloading.objection,
        effect=_says("Sets `replicas` in the config, and reloads it."),
        perform=_lazy("tables", "scale"),
        changes_config=True,
    ),
    Action(
        name="remove",
        key="-",
        label="Remove",
        subject=AgentView,
        objection=agents.remove_objection,
        effect=_says("Deletes its table from the config, and reloads it. Its logs and history stay."),
        perform=_lazy("tables", "remove"),
        changes_config=True,
    ),
    Action(
        name="edit-config",
        key="E",
        label="Edit config",
        subject=MonitorView,
        objection=reloading.objection,
        effect=_says("Your edit is saved, and the config is valid."),
        perform=reloading.reload,
        changes_config=True,
    ),
    Action(
        name="edit-env",
        key="V",
        label="Edit env file",
        subject=AgentView,
        objection=agents.env_objection,
        effect=_says("Sets `env_file` in the config, and reloads it."),
        perform=_lazy("tables", "give_env_file"),
        changes_config=True,
    ),
    Action(
        name="use-model",
        key="U",
        label="Use a model",
        subject=MonitorView,
        objection=reloading.objection,
        effect=_says(
            "From now on it is sent the report of each new incident, the brief of each review that it gets, "
            "and your questions, with secrets masked. It runs on your account, with no tools."
        ),
        perform=_lazy("using_models", "use_model"),
        changes_config=True,
    ),
    Action(
        name="reload",
        key="ctrl+r",
        label="Reload",
        subject=MonitorView,
        objection=reloading.objection,
        effect=_says("The config is valid."),
        perform=reloading.reload,
        changes_config=True,
    ),
)
ACTIONS = {action.name: action for action in _DECLARED}


def perform(operator: Operator, action: Action, request: Request) -> Iterator[Outcome]:
    """Blocks while it waits. A refusal of the whole request is raised as a UserError."""
    try:
        prepare(operator, action.begins_workspace)
        if action.takes_several:
            with operator.workspace.store.lock:
                request = replace(request, targets=_spelled_out(operator.workspace.fleet, action, request))
        yield from action.perform(
            operator, replace(request, reason=one_line(request.reason or "", 500) or None)
        )
    except OSError as error:
        raise UserError(spell_os_error(error)) from error


def _spelled_out(fleet: Fleet, action: Action, request: Request) -> tuple[str, ...]:
    """The targets, with those that stand for several agents or incidents replaced by them."""
    if action.subject is not AgentView:
        return with_outages(fleet, request.targets, attrgetter("id"))
    if request.same_cause:
        return with_same_cause(fleet, with_outages(fleet, request.targets, attrgetter("id")))
    return with_outages(fleet, with_replicas(fleet, request.targets), attrgetter("agent_id"))


def prepare(operator: Operator, may_begin: bool = False) -> None:
    """Make sure that this is an operator who may write, and that what they act on is current."""
    refuse_agents()
    with operator.turn:
        operator.workspace.notice_first_files()
        if may_begin and operator.workspace.is_empty and not operator.workspace.read_only:
            return
        operator.workspace.prepare_to_write()
        operator.ingest.everything()


def refuse_agents() -> None:
    if agent_id := os.environ.get("AGENT_CONSOLE_AGENT"):
        raise UserError(
            f"agents may not do this, and AGENT_CONSOLE_AGENT names {one_line(agent_id, 70)}. "
            "Ask an operator, or unset it if you are one."
        )
