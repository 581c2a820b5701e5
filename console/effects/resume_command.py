"""What resumes an agent that we do not run."""

import shutil
from pathlib import Path

from console.config.variables import fill
from store.records.agents import Agent
from store.records.hosts import Host
from store.records.vocabulary import Kind


def resume_command_of(agent: Agent, host: Host | None, root: Path) -> tuple[str, ...]:
    """Its own, else for an observed agent the fleet's, else its orchestrator's. Empty if there is none."""
    command = agent.setup.resume_command if agent.setup else ()
    if not command and agent.kind is Kind.OBSERVED:
        command = (host.resume_command if host else ()) or _orchestrators_own(root)
    return fill(command, agent.id)


def _orchestrators_own(root: Path) -> tuple[str, ...]:
    if not (root / "orchestrator_v2").is_dir():
        return ()
    own = root / ".venv" / "bin" / "python"
    python = str(own) if own.is_file() else "python" if shutil.which("python") else "python3"
    return python, "-m", "orchestrator_v2", "resume-agent", "{agent}"
