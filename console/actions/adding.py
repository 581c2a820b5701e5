"""Adding an agent to the config, and seeing it come up."""

import os
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from console.actions import reloading, steps
from console.actions.model import DONE, FAILED, Operator, Outcome, Request
from console.config.editing import ConfigDraft, Value, command_value, literal, require_writable
from console.config.env_files import unused_env_file
from console.runners.registry import runner_type
from console.transitions.journal import because, record
from console.workspace.monitor_environment import monitor_environment
from console.workspace.workspace import Workspace
from store.errors import UsageError, UserError
from store.files import layout
from store.records.events import EventKind
from store.secret_choice import secrets_among
from store.text import mask, one_line

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
"""Taken for the PATH of a monitor that is another user's."""


def add(operator: Operator, request: Request) -> Iterator[Outcome]:
    workspace, (name,) = operator.workspace, request.targets
    if not (workspace.root / layout.STATE).is_dir():
        drafted(workspace, request)  # a refusal must not leave a new workspace behind
    with reloading.turn_to_edit(operator):
        draft = drafted(workspace, request)
        was_monitored = reloading.is_monitored_here(workspace)
        changes = reloading.pending(workspace, draft.load())
        draft.save()
        with workspace.store.write() as tx:
            record(
                tx, EventKind.ADD, name, operator.actor, f"added it to the config{because(request.reason)}"
            )
        failure = reloading.put_in_force(operator, request, may_start=True)
    path = workspace.root / layout.CONFIG
    if failure:
        yield replace(failure, target=name, message=f"added {name} to {path}, but {failure.message}")
        return
    others = changes.apart_from([name])
    said = _secret_advice(request)  # the console shows only the first lines
    if was_monitored and changes.is_edited:
        said.append(f"The file's other edits took effect too: {others.told() or 'no other agent changed'}.")
    elif others.agents:
        said.append(f"The monitor also {others.told()}.")
    entry = draft.load().agents[name]
    said += entry.warnings
    if unused := unused_env_file(entry, workspace.root):
        said.append(f"{unused}.")
    said.append(f"It is in {path}." if was_monitored else f"It is in {path}, and a monitor now runs.")
    own = changes.apart_from(others.agents)
    outcome = reloading.watch(operator, request, own, Outcome(name, DONE, "\n".join(said)))
    yield replace(outcome, message=_with_ending(operator, request, outcome, was_monitored))


def drafted(workspace: Workspace, request: Request, takes_over: bool = False) -> ConfigDraft:
    """The config with the new agent in it. It changes nothing, and raises whatever forbids the addition."""
    (name,) = request.targets
    if workspace.options.now:
        raise UsageError("an agent cannot run on a fixed clock. Leave out --now.")
    if fault := layout.agent_id_fault(name):
        raise UsageError(f"{one_line(name, 70)!r} cannot name an agent: {fault}. Choose another name.")
    draft = ConfigDraft.of_file(workspace.root)
    require_writable(workspace.root / layout.CONFIG)
    if not takes_over or name in draft.tables():
        _refuse_name_in_use(workspace, draft, name)
    reloading.refuse_other_edits(workspace, reloading.pending(workspace, draft.load()))
    draft = draft.with_table(name, _table(workspace, request))
    config = draft.load()
    if runner := config.agents[name].runner:
        runner_type(runner.kind).check_installed()
    reloading.require_loadable(workspace, config)
    return draft


def usual_folder(workspace: Workspace) -> Path:
    """Where an agent that is added in the console runs. The user's own workspace holds no programs."""
    here = Path.cwd()
    return here if workspace.options.is_home or here.is_relative_to(workspace.root) else workspace.root


def _refuse_name_in_use(workspace: Workspace, draft: ConfigDraft, name: str) -> None:
    entry, agent = draft.load().agents.get(name), steps.agent_in(workspace, name)
    if name in draft.tables():
        step = f"run more of it with `agent-console scale {name} N`, or `agent-console remove {name}` first"
        raise UserError(f"{name} is already in the config. Choose another name, {step}.")
    if entry:
        raise UserError(f"{name} is already a replica of {entry.replica_of}. Choose another name.")
    if agent:
        step = "monitor reload" if agent.setup else f"forget {name}"
        raise UserError(
            f"{name} is already an agent of this fleet. Choose another name, or `agent-console {step}` first."
        )


def _table(workspace: Workspace, request: Request) -> dict[str, Value]:
    folder = Path(os.path.abspath(workspace.root / (request.cwd or "")))
    if not request.command or not request.command[0].strip():
        raise UsageError("the command is missing. Give one, like: python3 worker.py")
    try:
        "".join([*request.command, *request.env, str(folder)]).encode()
    except UnicodeEncodeError:
        raise UsageError("the config holds only UTF-8, and an argument is not. Put it in a script.") from None
    if not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder. Create it, or name another.")
    given = _variables(request)
    env = {name: literal(value) for name, value in given.items()}
    program = request.command[0]
    found = _found(program, folder, given.get("PATH", os.environ.get("PATH", os.defpath)))
    if found is None:
        raise UsageError(_why_not_found(program, folder))
    if "PATH" not in given and not _is_same(found, _found(program, folder, _monitors_path(workspace))):
        env["PATH"] = f"{literal(os.path.dirname(found))}:${{PATH}}"  # as in a virtual environment
    table: dict[str, Value] = {"command": command_value(request.command)}
    if request.terminal:
        table["terminal"] = True
    if request.continue_conversation:
        table["continue_conversation"] = True
    if folder != workspace.root:
        table["cwd"] = path_value(folder, workspace.root)
    if request.env_file:
        table["env_file"] = path_value(request.env_file, workspace.root)
    if env:
        table["env"] = env
    return table


def path_value(path: Path, root: Path) -> str:
    """A path as the config holds it: relative inside the workspace, so that the workspace can move."""
    if not path.is_relative_to(root):
        return str(path)
    relative = str(path.relative_to(root))
    return f"./{relative}" if relative.startswith(("~", "$")) else relative


def _variables(request: Request) -> dict[str, str]:
    variables = {}
    for position, assignment in enumerate(request.env, 1):
        name, equals, value = assignment.partition("=")
        if not name or not equals:  # it may be a secret, so it is not quoted
            raise UsageError(f"variable {position} is not of the form NAME=VALUE. Write it like REGION=eu")
        variables[name] = value
    return variables


def _found(program: str, folder: Path, search: str) -> str | None:
    """The file that a shell in this folder would run."""
    if "/" in program:
        return shutil.which(str(folder / program))
    return shutil.which(
        program, path=os.pathsep.join(str(folder / each) for each in search.split(os.pathsep))
    )


def _is_same(program: str, other: str | None) -> bool:
    """By its folder, since a virtual environment's python is a link to the system's."""
    return other is not None and os.path.samefile(os.path.dirname(program), os.path.dirname(other))


def _why_not_found(program: str, folder: Path) -> str:
    shown = one_line(program, 120)
    if os.path.isfile(folder / program):
        path = shlex.quote(program if "/" in program else f"./{program}")
        return f"{shown} cannot be run so. Put its interpreter first, or `chmod +x` it and write {path}"
    if "=" in program and program.partition("=")[0].isidentifier():
        return f"{program.partition('=')[0]}=... is a variable, not a program. Give it with --env."
    if " " in program:
        return f"there is no program {shown!r}. Leave out the quotes, or write sh -c before them."
    where = f"in {folder}" if "/" in program else "on your PATH"
    return f"there is no program {shown} {where}. Install it, or give its full path."


def _monitors_path(workspace: Workspace) -> str:
    """The PATH that an agent will inherit."""
    environ = monitor_environment(workspace) if reloading.is_monitored_here(workspace) else os.environ
    return (environ or {}).get("PATH", _SYSTEM_PATH)


def _secret_advice(request: Request) -> list[str]:
    names = [
        name
        for name, value in _variables(request).items()
        if secrets_among({name: value}) or mask(value) != value
    ]
    if not names:
        return []
    return [
        f"{', '.join(names)} looks like a secret. Move it from the config to an env_file that git ignores."
    ]


def _with_ending(operator: Operator, request: Request, outcome: Outcome, was_monitored: bool) -> str:
    name, agent = outcome.target, steps.agent_now(operator, outcome.target)
    if outcome.code == FAILED:
        whose = "It has the monitor's environment, not this shell's.\n" if was_monitored else ""
        return (
            f"{outcome.message}\n{whose}Fix the cause and run `agent-console resume {name}`, "
            f"or take it out with `agent-console remove {name}`."
        )
    if outcome.code != DONE or agent is None or not request.wait:
        return outcome.message
    if agent.runs.current is None:
        ending = (
            f'{name} ran and finished with exit 0. To have it run again and again, set restart = "always".'
        )
    else:
        ending = f"{name} is running as pid {agent.runs.current.pid}"
    return f"{ending}\n{outcome.message}"
