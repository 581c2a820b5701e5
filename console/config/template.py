"""The commented config that `init` writes."""

import os
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

from console.runners.registry import RUNNERS, runner_type
from store.durations import spell_duration
from store.errors import UserError
from store.files import layout
from store.files.safe_files import create_file
from store.records.policy import Policy

_BEFORE_POLICY = """\
# agent-console's settings for this workspace. Everything is optional; docs/config.md lists every key.
# After a change, run `agent-console monitor reload`.

# The language of the tasks, reports and notices that are written: en or zh.
language = "en"

# How to resume an agent that another orchestrator runs. Commands never pass through a shell.
# resume_command = "python -m orchestrator_v2 resume-agent {agent}"

# Any LLM command line, to add its analysis to incident reports.
# analyst_command = "agent-console consult claude"

# The defaults. An agent's own table may override any of them.
[policy]
"""
_AFTER_POLICY = """
# Budgets for each agent. There are none unless you set them.
# token_budget = 5_000_000
# cost_budget = 25.0
# daily_budget = 10.0

# An agent that the monitor starts, and restarts: on-failure, always or never.
# [agents.implementer]
# command = "python worker.py"
# role = "implementer"
# tags = ["python"]
# restart = "on-failure"
# replicas = 2
# env_file = ".env"
# env = { OPENAI_API_KEY = "${IMPLEMENTER_KEY}" }
"""
_AFTER_RUNNERS = """
# A reviewer for stuck agents. It is never started as an agent.
# [agents.auditor]
# review_command = "codex exec -"

# Where notices go: feishu, webhook or apprise. ${NAME} reads the monitor's environment.
# [[notify]]
# kind = "feishu"
# url = "${FEISHU_WEBHOOK}"
# secret = "${FEISHU_SECRET}"

# A failure of your own for diagnosis to recognise.
# [[diagnosis]]
# pattern = 'licence (?P<name>\\w+) has expired'
# category = "config"
# cause = "licence {name} has expired"
# fixes = ["Renew licence {name}"]

# Prometheus metrics, on loopback.
# [metrics]
# port = 9464
"""


def write_template(root: Path) -> Path:
    """Write the config and return its path. One that exists is a UserError, and is kept."""
    examples = "".join(runner_type(kind).example for kind in RUNNERS)
    return create_config(root, _BEFORE_POLICY + _policy_lines() + _AFTER_POLICY + examples + _AFTER_RUNNERS)


def create_config(root: Path, text: str) -> Path:
    path = root / layout.CONFIG
    try:
        if (root / layout.UPSTREAM).exists():
            _hide_from_git(root)  # first: one untracked file freezes such a fleet's sync
        create_file(path, text)
    except OSError as error:
        if isinstance(error, FileExistsError) and os.path.lexists(path):
            raise UserError(f"{path} already exists; edit it, or move it away first") from None
        raise UserError(
            f"cannot write {error.filename or path} ({error.strerror}); check permissions and free space"
        ) from None
    return path


def _policy_lines() -> str:
    lines = ""
    for key, default in asdict(Policy()).items():
        if isinstance(default, timedelta):
            lines += f'# {key} = "{spell_duration(default)}"\n'
        elif isinstance(default, str):
            lines += f'# {key} = "{default}"\n'
        elif default is not None:
            lines += f"# {key} = {default}\n"
    return lines


def _hide_from_git(root: Path) -> None:
    git = root / ".git"
    if git.is_file():  # a linked work tree or a submodule
        git = root / git.read_text().removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git /= (git / "commondir").read_text().strip()
    if not git.is_dir():
        return
    (git / "info").mkdir(exist_ok=True)
    entry = f"/{layout.CONFIG}".encode()
    with open(git / "info" / "exclude", "a+b") as exclude:
        exclude.seek(0)
        listed = exclude.read()
        if entry not in listed.splitlines():
            exclude.write((b"\n" if listed and not listed.endswith(b"\n") else b"") + entry + b"\n")
