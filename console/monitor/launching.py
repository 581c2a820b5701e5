"""From an agent's config to what a runner needs."""

import os
from dataclasses import replace

from console.coding_agents.continuing import supervised
from console.config.environment import environment_of
from console.config.model import AgentConfig, Config
from console.fleet.details import log_path_of
from console.monitor.continuing import continuing
from console.runners.protocol import Launch
from console.runners.registry import runner_type
from console.workspace.workspace import Workspace
from store.errors import FixableError
from store.files import layout
from store.mailbox.directive import make_mailbox
from store.records.agents import Agent, Run
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category


def launch_of(
    workspace: Workspace, config: Config, agent: Agent, run: Run
) -> tuple[Launch, Diagnosis | None]:
    """The launch, and why it cannot start, if it cannot. Even then it serves to adopt or stop the run."""
    log = workspace.root / log_path_of(agent)
    launch = Launch(agent.id, run.id, log, workspace.fleet.policy_of(agent).stop_timeout)
    launch = replace(launch, settings=dict(run.runner.settings), began_outside=run.began_outside)
    heard_at = agent.life.last_at if agent.life.has_reported else None
    launch = replace(launch, memo=agent.runner_memo, heard_at=heard_at)
    entry = config.agents.get(agent.id)
    runner = runner_type(run.runner.kind)
    if entry is None or (runner.runs_command and not entry.command):
        return launch, Diagnosis(Category.CONFIG, "it is not in the config", None, ("Reload the monitor",))
    try:
        layout.make_folder(str(log.parent))
        mailbox = make_mailbox(workspace.root, agent.id, entry.user)
        env = fresh_environment(workspace, config, entry) if runner.runs_command else {}
        env["AGENT_CONSOLE_MAILBOX"] = str(mailbox)
        command = supervised(entry.command) if runner.has_screen else entry.command
        launch = replace(launch, command=command, cwd=entry.cwd, env=env, user=entry.user)
        if entry.continue_conversation and run.started_at is None:
            launch = continuing(launch, agent)
    except FixableError as error:
        fix = error.fix[:1].upper() + error.fix[1:]
        return launch, Diagnosis(Category.CONFIG, error.cause, str(error), (fix,))
    except OSError as error:
        fix = f"Check the permissions of {layout.STATE}, and the disk's free space"
        return launch, Diagnosis(Category.ENVIRONMENT, "its mailbox cannot be made", str(error), (fix,))
    return launch, None


def fresh_environment(workspace: Workspace, config: Config, entry: AgentConfig) -> dict[str, str]:
    """The variables to start with now. The monitor masks what the env files hold from here on."""
    environment = environment_of(config, entry, os.environ)
    workspace.remember_secrets(environment.secrets - config.agents.keys())
    return environment.values
