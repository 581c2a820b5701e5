"""Changing an agent's table in the config: its replicas, its env file, or taking it out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from console.actions import reloading, resume, steps
from console.actions.adding import path_value
from console.actions.agents import selection_objection, table_name
from console.actions.config_changes import Change, ConfigChanges
from console.actions.model import DONE, Operator, Outcome, Request
from console.config.editing import ConfigDraft, require_writable
from console.config.model import MOST_REPLICAS, Config
from console.fleet.lookup import not_found
from console.ingest.roster import names_of_host
from console.transitions.journal import because, record
from console.workspace.workspace import Workspace
from store.errors import UsageError, UserError
from store.files import layout
from store.records.events import EventKind


def scale(operator: Operator, request: Request) -> Iterator[Outcome]:
    with reloading.turn_to_edit(operator):
        name, draft = scaled(operator.workspace, request)
        said = f"set replicas = {request.replicas} for {name}"
        changes, failure = _commit(operator, request, draft, EventKind.SCALE, name, said)
    if name in changes.of(Change.STOP, Change.DROP) and request.replicas:
        said += f", so {name} becomes {name}-1"
    yield _outcome(operator, request, changes, failure, said)


def scaled(workspace: Workspace, request: Request) -> tuple[str, ConfigDraft]:
    """The table's name, and the config with its new count. It changes nothing."""
    if not 0 <= request.replicas <= MOST_REPLICAS:
        raise UsageError(f"the number of replicas must be from 0 to {MOST_REPLICAS:,}")
    draft = _draft(workspace)
    name = _table_of(workspace, draft, request.targets[0])
    reloading.refuse_other_edits(workspace, reloading.pending(workspace, draft.load()))
    draft = draft.with_key(name, "replicas", request.replicas)
    for agent_id in ids_of(draft.load(), name):
        if (agent := steps.agent_in(workspace, agent_id)) and agent.setup is None:
            step = "Wait until it has stopped" if agent.runs.current else f"`agent-console forget {agent_id}`"
            raise UserError(f"another agent is named {agent_id}. {step}, or rename the table.")
    reloading.require_loadable(workspace, draft.load())
    return name, draft


def scalable(workspace: Workspace) -> dict[str, list[str]]:
    """The tables that have a command, each with its agents."""
    draft = ConfigDraft.of_file(workspace.root)
    found: dict[str, list[str]] = {name: [] for name, table in draft.tables().items() if "command" in table}
    for entry in draft.load().agents.values():
        if entry.command:
            found[entry.table_name].append(entry.id)
    return found


def remove(operator: Operator, request: Request) -> Iterator[Outcome]:
    with reloading.turn_to_edit(operator):
        (name,) = request.targets
        draft, said = removed(operator.workspace, name), f"removed {name} from the config"
        changes, failure = _commit(operator, request, draft, EventKind.REMOVE, name, said)
    if failure and not changes.of(Change.STOP) and not reloading.is_monitored_here(operator.workspace):
        steps.catch_up(operator)  # what does not run needs no monitor to leave
        if not any(steps.agent_now(operator, agent_id) for agent_id in changes.of(Change.DROP)):
            yield Outcome(name, DONE, said)
            return
    yield _outcome(operator, request, changes, failure, said)


def removed(workspace: Workspace, name: str) -> ConfigDraft:
    """The config without this table. It changes nothing."""
    draft = _draft(workspace)
    changes = reloading.pending(workspace, draft.load())
    own = [agent.id for agent in changes.before.values() if table_name(agent) == name]
    is_already_out = own and name not in draft.tables()
    if not is_already_out and (table := _table_of(workspace, draft, name)) != name:
        raise UserError(
            f"{name} is a replica of {table}. Run fewer with `agent-console scale {table} N`, "
            f"or remove them all with `agent-console remove {table}`."
        )
    reloading.refuse_other_edits(workspace, changes, own)
    draft = draft if is_already_out else draft.without_table(name)
    reloading.require_loadable(workspace, draft.load())
    return draft


def give_env_file(operator: Operator, request: Request) -> Iterator[Outcome]:
    with reloading.turn_to_edit(operator):
        assert request.env_file is not None
        name, draft = with_env_file(operator.workspace, request.targets[0], request.env_file)
        said = f"set env_file for {name}"
        changes, failure = _commit(operator, request, draft, EventKind.EDIT, name, said)
    outcome = _outcome(operator, request, changes.apart_from(request.then_resume), failure, said)
    if failure or not request.then_resume:
        yield outcome
        return
    if outcome.code != DONE:
        yield replace(outcome, target=name)
    yield from resume.perform(operator, Request(request.then_resume, reason=said))


def with_env_file(workspace: Workspace, agent_id: str, path: Path) -> tuple[str, ConfigDraft]:
    """The table's name, and the config in which it names this file. It changes nothing."""
    draft = _draft(workspace)
    name = _table_of(workspace, draft, agent_id)
    reloading.refuse_other_edits(workspace, reloading.pending(workspace, draft.load()))
    draft = draft.with_key(name, "env_file", path_value(path, workspace.root))
    reloading.require_loadable(workspace, draft.load())
    return name, draft


def ids_of(config: Config, table: str) -> list[str]:
    return [entry.id for entry in config.agents.values() if entry.table_name == table]


def _draft(workspace: Workspace) -> ConfigDraft:
    require_writable(workspace.root / layout.CONFIG)
    return ConfigDraft.of_file(workspace.root)


def _table_of(workspace: Workspace, draft: ConfigDraft, name: str) -> str:
    """The table that has this name, or this replica. Its agents must be this host's."""
    tables, config = draft.tables(), draft.load()
    if name not in tables and name not in config.agents:
        agent = steps.agent_in(workspace, name)
        if agent and (refusal := selection_objection(agent)):
            raise UserError(refusal)
        if agent:
            raise UserError(
                f"{name} is not in this host's config. `agent-console forget {name}` takes it off the table."
            )
        raise not_found("agent", name, [*tables, *config.agents], "status")
    table = name if name in tables else config.agents[name].table_name
    with workspace.store.lock:
        agents = filter(None, map(workspace.fleet.agents.get, ids_of(config, table)))
        hosts = {agent.host for agent in agents} & workspace.fleet.hosts.keys()
        elsewhere = hosts.difference(names_of_host(workspace.fleet, workspace.store.host))
    if elsewhere:
        raise UserError(f"{table} runs on {min(elsewhere)}. Do this on that host.")
    return table


def _commit(
    operator: Operator, request: Request, draft: ConfigDraft, kind: EventKind, name: str, said: str
) -> tuple[ConfigChanges, Outcome | None]:
    """Save the draft and have it loaded. Gives what that changes, and why it is not in force if it is not."""
    workspace = operator.workspace
    changes = reloading.pending(workspace, draft.load())
    draft.save()
    with workspace.store.write() as tx:
        record(tx, kind, name, operator.actor, said + because(request.reason))
    return changes, reloading.put_in_force(operator, request, may_start=False)


def _outcome(
    operator: Operator, request: Request, changes: ConfigChanges, failure: Outcome | None, said: str
) -> Outcome:
    target = request.targets[0]
    if failure:
        return replace(failure, target=target, message=f"{said}, but {failure.message}")
    said += f": {changes.told() or 'no agent changed'}"
    if changes.is_edited:
        said += "\nThat includes the file's other edits, which awaited a reload."
    return reloading.watch(operator, request, changes, Outcome(target, DONE, said))
