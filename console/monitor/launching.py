"""From an agent's config to what a runner needs."""

import os
from dataclasses import replace

from console.config.model import AgentConfig, Config
from console.config.variables import agent_environment
from console.fleet.details import log_path_of
from console.runners.protocol import Launch
from console.workspace.workspace import Workspace
from store.errors import UserError
from store.files import layout
from store.mailbox.directive import make_mailbox
from store.records.agents import Agent, Run
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category


def launch_of(
    workspace: Workspace, config: Config, agent: Agent, run: Run
) -> tuple[Launch, Diagnosis | None]:
    """With a diagnosis, the launch is fit to adopt or stop a run, but not to start one."""
    container = dict(run.runner.settings).get("container")
    log = workspace.root / log_path_of(agent)
    launch = Launch(agent.id, run.id, log, workspace.fleet.policy_of(agent).stop_timeout, container=container)
    entry = config.agents.get(agent.id)
    if entry is None or not (entry.command or container):
        return launch, Diagnosis(Category.CONFIG, "it is not in the config", None, ("Reload the monitor",))
    try:
        layout.make_folder(str(log.parent))
        mailbox = make_mailbox(workspace.root, agent.id, entry.user)
        env = {} if container else environment_of(config, entry)
    except UserError as error:
        cause, _, fix = str(error).partition("; ")
        return launch, Diagnosis(Category.CONFIG, cause, str(error), (fix[:1].upper() + fix[1:] or cause,))
    except OSError as error:
        fix = f"Check the permissions of {layout.STATE}, and the disk's free space"
        return launch, Diagnosis(Category.ENVIRONMENT, "its mailbox cannot be made", str(error), (fix,))
    env["AGENT_CONSOLE_MAILBOX"] = str(mailbox)
    return replace(launch, command=entry.command, cwd=entry.cwd, env=env, user=entry.user), None


def environment_of(config: Config, entry: AgentConfig) -> dict[str, str]:
    return {**agent_environment(config, entry, os.environ), "AGENT_CONSOLE_AGENT": entry.id}
