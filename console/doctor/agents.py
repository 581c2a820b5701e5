"""Whether an agent would start, and with what its author meant."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from console.config.env_files import EnvFileClosedError, unused_env_file
from console.config.environment import Environment, environment_of
from console.config.model import AgentConfig, Config
from console.config.shell_syntax import is_shell_syntax
from console.doctor.isolation import governing_paths, user_problems, writable_part
from console.runners.faults import CannotStartError
from console.runners.path_advice import advice_on_missing
from console.runners.registry import runner_type
from console.workspace.options import Options
from store.errors import UsageError, UserError
from store.files.accounts import closed_folder, find_account, other_account
from store.records.agents import RunnerSpec

RunnerChecks = Callable[[RunnerSpec], list[str]]


def runner_checks(options: Options) -> RunnerChecks:
    """Gives the problems that an agent's runner finds."""
    examiners: dict[str, Callable[[RunnerSpec], Iterable[str]]] = {}

    def problems_of(spec: RunnerSpec) -> list[str]:
        if spec.kind not in examiners:
            examiners[spec.kind] = runner_type(spec.kind).examiner(governing_paths(options))
        problems: list[str] = []
        try:
            problems += examiners[spec.kind](spec)
        except UserError as error:
            problems.append(str(error))
        return problems

    return problems_of


def examine_agent(
    options: Options, config: Config, entry: AgentConfig, environ: Mapping[str, str], checks: RunnerChecks
) -> tuple[list[str], list[str]]:
    """Its problems and its warnings. `environ` is the monitor's."""
    problems: list[str] = []
    warnings = [*entry.warnings, *_user_warnings(options, entry)]
    environment = Environment(dict(environ))
    try:
        environment = environment_of(config, entry, environ)
    except EnvFileClosedError as error:
        is_root = os.geteuid() == 0
        (problems if is_root or not entry.user else warnings).append(str(error))
    except UsageError as error:
        problems.append(str(error))
    problems += _command_problems(entry, environment.values)
    if entry.runner:
        problems += checks(entry.runner)
    if entry.user:
        problems += user_problems(options, entry.user)
    warnings += _env_file_warnings(environment)
    if unused := unused_env_file(entry, options.root):
        warnings.append(unused)
    return problems, warnings


def missing_program(program: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    folders = [os.path.join(cwd, folder) for folder in env.get("PATH", os.defpath).split(os.pathsep)]
    if shutil.which(str(cwd / program) if "/" in program else program, path=os.pathsep.join(folders)):
        return None
    if is_shell_syntax(program):
        return f"{program} is no program, and needs a shell; the warning below has the spelling"
    advice = advice_on_missing(program, str(cwd), env) or "install it, or give its path"
    return f"the program {program} is missing or not executable; {advice}"


def _command_problems(entry: AgentConfig, env: Mapping[str, str]) -> list[str]:
    problems = []
    if not os.path.isdir(entry.cwd):
        problems.append(f"its cwd {entry.cwd} is not a folder; create it, or correct the config")
    commands = filter(None, (entry.command, entry.review_command, entry.resume_command))
    problems += filter(None, (missing_program(command[0], entry.cwd, env) for command in commands))
    if entry.runner and not problems:
        try:
            runner_type(entry.runner.kind).check_command(entry.command, entry.cwd, env)
        except CannotStartError as error:
            problems.append(f"{error.diagnosis.cause}; {', '.join(error.diagnosis.fixes)}")
    return problems


def _user_warnings(options: Options, entry: AgentConfig) -> Iterator[str]:
    account = find_account(entry.user) if entry.user else None
    if account and (folder := closed_folder(options.root, account)):
        yield f"its user {entry.user} cannot enter {folder}, so cannot reach its mailbox"
    if other := other_account(entry.user):
        for path in entry.env_file:
            if weak := writable_part(path.parent, other):
                yield (
                    f"its user {entry.user} can write {weak}, and so choose which file the monitor reads "
                    f"as {path.name}; keep that file in a folder of the monitor's"
                )


def _env_file_warnings(environment: Environment) -> Iterator[str]:
    for assignment in environment.assignments:
        if assignment.is_literal:
            continue
        names = re.findall(r"\$([A-Za-z_]\w+)", assignment.value)
        if name := next((name for name in names if name in environment.values), None):
            yield f"{assignment.place} has ${name}, which is passed as typed; write ${{{name}}}"
        elif re.search(r"\$\([a-z<].{0,500}\)", assignment.value):
            yield f"{assignment.place} has $(...), which is passed as typed; write the value itself"
        elif assignment.value.startswith("~/"):
            yield f"{assignment.place} has ~, which is passed as typed; write ${{HOME}}"
        elif assignment.value.startswith(("“", "‘")):
            yield f"{assignment.place} has curly quotes, which become part of the value; use straight ones"
