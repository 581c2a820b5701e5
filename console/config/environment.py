"""The environment that an agent or a command starts with: the monitor's, then `env_file`, then `env`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from console.config.env_files import Assignment, read_env_files
from console.config.login import after_login
from console.config.variables import REPLICA_VARIABLE, UnsetVariableError, expand, handed_on, references_in
from store.errors import FixableError
from store.files.accounts import other_account
from store.secret_choice import secrets_among

if TYPE_CHECKING:
    from console.config.model import AgentConfig, Config


@dataclass(frozen=True, slots=True)
class Environment:
    values: dict[str, str] = field(repr=False)
    assignments: tuple[Assignment, ...] = ()
    """What its env files said, in order."""

    @property
    def secrets(self) -> set[str]:
        """The values that are to be masked. A log may show one line of an env file's value alone."""
        values = [assignment.value for assignment in self.assignments if assignment.is_secret]
        lines = (line.strip() for value in values for line in value.splitlines())
        return {*values, *lines, *secrets_among(self.values)}


def environment_of(config: Config, entry: AgentConfig | None, environ: Mapping[str, str]) -> Environment:
    """It reads the env files anew. `environ` is the monitor's. Raises FixableError."""
    inherited = handed_on(config, environ)
    if entry is None:
        return Environment(inherited)
    if account := other_account(entry.user):
        inherited = after_login(account, inherited)
    identity = {"AGENT_CONSOLE_AGENT": entry.id}
    if entry.replica:
        identity[REPLICA_VARIABLE] = str(entry.replica)
    assignments = read_env_files(entry, inherited | identity)
    values = inherited | {assignment.name: assignment.value for assignment in assignments}
    overruled = {each.name for each in assignments if _is_plain(entry.env.get(each.name))}
    known = {name: value for name, value in {**environ, **values}.items() if name not in overruled}
    own = _own_variables(entry, known | identity)
    return Environment(values | own | identity, tuple(assignments))


def resuming_entry(config: Config, agent_id: str) -> AgentConfig | None:
    """The entry whose variables and user the command that resumes this agent gets.

    It keeps `user` only beside an `env_file`, which that user might write, and so steer a command of root's.
    """
    entry = config.agents.get(agent_id)
    if entry is None or entry.env_file:
        return entry
    return entry.model_copy(update={"user": None}) if entry.resume_command else None


def _own_variables(entry: AgentConfig, known: Mapping[str, str]) -> dict[str, str]:
    """`env`, expanded. A name that nothing else sets may be another key of the same table."""
    own: dict[str, str] = {}
    scope = dict(known)
    for name in sorted(entry.env, key=lambda name: not _is_plain(entry.env[name])):
        try:
            own[name] = expand(entry.env[name], scope)
        except UnsetVariableError as error:
            if entry.env_file:
                raise FixableError(error.cause, f"set it in {entry.env_file[-1]}") from None
            raise FixableError(error.cause, f"{error.fix}, or in a file that `env_file` names") from None
        scope.setdefault(name, own[name])
    return own


def _is_plain(text: str | None) -> bool:
    return text is not None and not references_in(text)
