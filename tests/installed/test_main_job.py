"""A newcomer's first hour with the wheel, installed on each Python in AGENT_CONSOLE_TEST_PYTHONS."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.installed.floors import EXTRAS, lowest_pins
from tests.support.feishu import LoopbackServer
from tests.support.installed_workspace import InstalledWorkspace
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401
from tests.support.shells import completes, completing_shell
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

CHECKOUT = Path(__file__).parents[2]
PYTHONS = os.environ.get("AGENT_CONSOLE_TEST_PYTHONS", sys.executable).split(os.pathsep)
AT_FLOORS = bool(os.environ.get("AGENT_CONSOLE_TEST_FLOORS"))
# It never flushes, and it reads its setting from a file so that the test can break and mend it.
WORKER = """\
import os
import time

print("worker is up")
while os.path.exists("settings.json"):
    time.sleep(0.05)
open("settings.json")
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT], check=True)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module", params=PYTHONS)
def program(request, wheel, tmp_path_factory):
    """The wheel by itself, far from the checkout: with no extras, or with all of them at their floors."""
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([request.param, "-m", "venv", venv], check=True)
    pip = [venv / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
    wanted = ["--constraint", CHECKOUT / "constraints.txt", wheel]
    if AT_FLOORS:
        wanted = ["--only-binary=:all:", f"{wheel}[{','.join(EXTRAS)}]", *lowest_pins()]
    subprocess.run([*pip, *wanted], check=True)
    return venv / "bin/agent-console"


@pytest.fixture
def workspace(program, tmp_path):
    with InstalledWorkspace(tmp_path, program) as workspace:
        yield workspace


@pytest.fixture
def worker(workspace):
    """The README's steps, up to a running worker."""
    (command,) = re.findall(r"(?m)^agent-console (add .*)$", (CHECKOUT / "README.md").read_text())
    workspace.write("worker.py", WORKER)
    workspace.write("settings.json", "{}")
    workspace.run(*command.split())
    workspace.run("doctor")
    return workspace.wait_agent("worker", "working")


def console(workspace, *arguments, **variables):
    inherited = dict.fromkeys(set(os.environ) - {"TERM", "COLORTERM"})
    env = inherited | workspace.env | variables
    return Terminal(*arguments, program=workspace.program, cwd=workspace.root, env=env, size=(120, 36))


def test_the_demo_runs_and_leaves_nothing_behind(workspace):
    with console(workspace, "demo", TMPDIR=str(workspace.root)) as terminal:
        terminal.see("suspended", "DEPLOY_REGION is not set", timeout=90)
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert list(workspace.root.iterdir()) == []


def test_the_workers_print_shows_in_logs_and_in_the_console(workspace, worker):
    wait_for(lambda: "worker is up" in workspace.run("logs", "worker"), "the worker's line in `logs`")
    with console(workspace) as terminal:
        terminal.see("worker", "working")
        before = terminal.text
        terminal.press("l")
        # The detail pane may show the log's end too, so the line counts only once the table has gone.
        assert "STATE" in before
        terminal.see_no("STATE")
        terminal.see("worker is up")
        terminal.press("escape")
        terminal.see("STATE")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert workspace.agents()["worker"]["pid"] == worker["pid"]


def test_three_crashes_give_a_suspension_a_task_a_report_and_a_verified_resume(workspace, worker):
    (workspace.root / "settings.json").unlink()
    suspended = workspace.wait_agent("worker", "suspended")
    assert suspended["crashes"] == 3
    assert "settings.json" in suspended["diagnosis"]["evidence"]
    (task,) = wait_for(lambda: list(workspace.root.glob("tasks/blocked/*.md")), "the task")
    assert "worker" in task.read_text()
    (report,) = wait_for(lambda: list(workspace.root.glob("decisions/incidents/INCIDENT-*.md")), "the report")
    assert "FileNotFoundError" in report.read_text()

    workspace.write("settings.json", "{}")
    workspace.run("resume", "worker", "--reason", "put the settings back")
    assert workspace.agents()["worker"]["state"] == "working"
    assert "verified" in [event["kind"] for event in workspace.json("events")]
    assert [incident["status"] for incident in workspace.json("incidents")] == ["closed"]
    wait_for((workspace.root / "tasks/done" / task.name).exists, "the task to be done")
    workspace.run("monitor", "stop", "--agents")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_works(workspace, shell, tmp_path_factory):
    workspace.write("agent-console.toml", "[agents.builder-1]\ncommand = 'true'")
    with completing_shell(shell, workspace.program, tmp_path_factory.mktemp("home")) as terminal:
        completes(terminal, "agent-console assi", "assign-reviewer")
        completes(terminal, f"agent-console -C {workspace.root} show bu", "builder-1")


@pytest.mark.skipif(not AT_FLOORS, reason="only `make test-floors` installs the extras")
def test_the_extras_and_the_rarer_libraries_work(workspace, postgres_url):  # noqa: F811
    workspace.write(".env", "REGION=north")
    with LoopbackServer() as server:
        channels = {"webhook": server.url, "apprise": server.url.replace("http", "json")}
        config = "[agents.a]\ncommand = 'true'\nenv_file = '.env'\nschedule = '0 2 * * *'\n"
        config += "".join(f"[[notify]]\nkind = '{kind}'\nurl = '{url}'\n" for kind, url in channels.items())
        workspace.write("agent-console.toml", config)
        workspace.run("--db", postgres_url, "monitor", "--once")
        workspace.run("--db", postgres_url, "doctor", "--notify")
    assert len(server.requests) == 2
    modules = "import console.coding_agents.mcp_server, console.monitor.upkeep.metrics, prometheus_client"
    subprocess.run([workspace.program.with_name("python"), "-I", "-c", modules], check=True)
