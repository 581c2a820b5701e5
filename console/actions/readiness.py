"""Refuses a start that would fail or use old settings, before anything that runs is stopped for it."""

from contextlib import suppress

from console.actions import steps
from console.actions.model import Operator
from console.config.env_files import EnvFileClosedError, read_env_files
from console.config.environment import environment_of
from console.config.model import AgentConfig, Config
from console.ingest.roster import setup_of
from console.runners.faults import CannotStartError
from console.runners.registry import runner_type
from console.workspace.monitor_environment import monitor_environment
from console.workspace.workspace import Workspace
from store.errors import FixableError, UsageError, UserError


def check_start(operator: Operator, agent_id: str, stops_it: bool = False) -> None:
    """Raises UserError. It reads files, so call it outside a transaction."""
    workspace, agent = operator.workspace, steps.agent_now(operator, agent_id)
    if agent is None or agent.setup is None or not agent.setup.launch or agent.host != workspace.store.host:
        return
    is_at_stake = stops_it and agent.runs.is_on
    try:
        config = workspace.read_config()
    except UsageError as error:
        if is_at_stake:
            raise UserError(
                f"{error}\n{agent_id} keeps running. Mend that, and reload the monitor."
            ) from None
        return
    if (entry := config.agents.get(agent_id)) is None:
        return
    if operator.ingest.config_problem and setup_of(entry).launch != agent.setup.launch:
        effect = ", which restarts it" if agent.runs.is_on else " first"
        raise UserError(f"{agent_id} has changed in the config. Run `agent-console monitor reload`{effect}.")
    try:
        _check_entry(workspace, config, entry, is_at_stake)
    except (FixableError, CannotStartError) as error:
        state = "keeps running, as it could not start again" if is_at_stake else "cannot start"
        raise UserError(f"{agent_id} {state}: {error}") from None


def _check_entry(workspace: Workspace, config: Config, entry: AgentConfig, is_at_stake: bool) -> None:
    if not (entry.env_file or is_at_stake):
        return
    environ = monitor_environment(workspace)
    if environ is None:
        with suppress(EnvFileClosedError):
            read_env_files(entry, {})
        return
    env = environment_of(config, entry, environ).values if entry.command else {}
    if is_at_stake and entry.runner:
        runner_type(entry.runner.kind).check_command(entry.command, entry.cwd, env)
