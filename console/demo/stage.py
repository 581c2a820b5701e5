"""Sets the demo up in a temporary folder, and sees it taken down."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from console.demo.session import private_homes

HINT = (
    "Demo: deployer-1 needs a region. Reply to TASK-001 (4, then e), then resume it (1, then r). "
    "7 shows last night."
)
_TASKS = (
    (
        "needs_input",
        "Which region do we deploy to?",
        "deployer",
        (),
        "Reply with any region, such as eu-west-1.",
    ),
    ("claimed", "Deploy the search service", "deployer", (), "Roll out the new index to staging."),
    ("available", "Smoke-test search in staging", "quality", (2,), "Run the ten saved queries."),
    ("available", "Announce the new search", "docs", (3,), "Write the release note."),
    ("claimed", "Add paging to the orders API", "implementer", (), "Use a cursor, not an offset."),
    ("claimed", "Plan the billing migration", "planner", (), "Split it into steps that can each be undone."),
    ("done", "Index the product catalogue", "indexer", (), "All 48,000 products."),
)
_HOLDERS = {2: "deployer-1", 5: "implementer-1", 6: "planner-1"}
_THREAD = """\
---
id: THR-001
topic: Task TASK-006: keep the old invoices table?
status: open
---

Should the old invoices table be kept read-only for a year, or dropped after the migration?
"""
_CONFIG = """\
[policy]
stable_after = "3s"
stop_timeout = "1s"
critical_margin_timeout = "8s"
probation = "5m"

[prices.scripted-model]
input = 3
output = 15
cache_read = 0.3
cache_write = 3.75

[[diagnosis]]
pattern = "setting DEPLOY_REGION is not set"
category = "config"
cause = "DEPLOY_REGION is not set"
fixes = ["Give it a region: press 4, then e, and reply to TASK-001", "Then press 1 and r to resume it"]
"""
_AGENTS = (
    ("deployer-1", "command", "deployer", ["deploy"]),
    ("implementer-1", "command", "implementer", ["python", "api"]),
    ("quality-1", "command", "quality", ["python", "tests"]),
    ("indexer-1", "command", "indexer", ["search"]),
    ("planner-1", "command", "planner", ["planning", "sql"]),
    ("cache-1", "command", "cache", ["web"]),
    ("crawler-1", "command", "crawler", ["web"]),
    ("scripted-reviewer", "review_command", "reviewer", ["planning", "sql"]),
)


@contextmanager
def staged() -> Iterator[Path]:
    """Run the demo's fleet and give its folder. The keeper removes both even if we are killed."""
    root = Path(tempfile.mkdtemp(prefix="agent-console-demo-")).resolve()
    furnish(root)
    keeper = [sys.executable, "-I", "-m", "console.demo.keeper", str(root)]
    quiet = subprocess.DEVNULL
    with (
        _environment_with(private_homes(root)),
        subprocess.Popen(
            keeper, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ) as keeping,
    ):
        from console.demo.night import play_night  # while the keeper imports as much

        play_night(root, datetime.now(UTC))
        assert keeping.stdin is not None
        os.write(keeping.stdin.fileno(), b"\n")
        yield root


@contextmanager
def _environment_with(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def await_trouble(root: Path, seconds: float = 30.0) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if any(
            b"DEPLOY_REGION" in report.read_bytes()
            for report in root.glob("decisions/incidents/INCIDENT-*.md")
        ):
            return
        time.sleep(0.1)


def furnish(root: Path) -> None:
    files = {"decisions/threads/THR-001.md": _THREAD, "agent-console.toml": _CONFIG}
    session = json.dumps([sys.executable, "-I", "-m", "console.demo.session"], ensure_ascii=False)
    files["agent-console.toml"] += f'\n[agents.coder-1]\ncommand = {session}\nrole = "coder"\n'
    for name, key, role, tags in _AGENTS:
        argv = [sys.executable, "-I", "-u", "-m", "console.demo.agents", role]
        command = json.dumps(argv, ensure_ascii=False)
        files["agent-console.toml"] += (
            f'\n[agents.{name}]\n{key} = {command}\nrole = "{role}"\ntags = {json.dumps(tags)}\n'
        )
        if role == "cache":  # it leaks, and gets there in about five minutes
            files["agent-console.toml"] += 'max_memory = "150M"\n'
    for number, (status, title, role, needs, body) in enumerate(_TASKS, 1):
        header = f"id: TASK-{number:03}\ntitle: {title}\nrole: {role}\npriority: {1 + len(needs)}\n"
        header += f"dependencies: [{', '.join(f'TASK-{needed:03}' for needed in needs)}]\n"
        if number in _HOLDERS:
            header += f"agent_id: {_HOLDERS[number]}\n"
        files[f"tasks/{status}/TASK-{number:03}.md"] = f"---\n{header}---\n\n{body}\n"
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
