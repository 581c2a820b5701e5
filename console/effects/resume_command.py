"""What resumes an agent that we do not run."""

import shutil
from pathlib import Path

from console.config.variables import fill
from console.owners.protocol import ResumePlan
from console.rules.resuming import plan_resume
from store.records.agents import Agent
from store.records.hosts import Host


def resume_plan_of(agent: Agent, host: Host | None, root: Path) -> ResumePlan:
    """The plan with its command filled in: the agent's own, else the fleet's, else its orchestrator's."""
    plan = plan_resume(agent, (host and host.resume_command) or _orchestrators_own(root))
    return ResumePlan(plan.route, fill(plan.command, agent.id))


def _orchestrators_own(root: Path) -> tuple[str, ...]:
    if not (root / "orchestrator_v2").is_dir():
        return ()
    own = root / ".venv" / "bin" / "python"
    on_path = "python" if shutil.which("python") else "python3"
    python = str(own) if own.is_file() else on_path
    return python, "-m", "orchestrator_v2", "resume-agent", "{agent}"
