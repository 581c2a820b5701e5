"""The fleet that the release runs: one agent in each situation that an upgrade must carry over."""

import json
from datetime import UTC, datetime, timedelta

import psutil

from tests.support.waiting import wait_for

CONFIG = """\
[policy]
stable_after = "1s"
thesis_timeout = "1h"

[agents.plain]
command = ["sleep", "3600"]
role = "implementer"
tags = ["python"]

[agents.with-env]
command = ["sleep", "3600"]
env = { ZONE = "b", ACCOUNT = "写手", CACHE = "${HOME}/cache" }

[agents.with-cwd]
command = ["sleep", "3600"]
cwd = "sub folder"
restart = "always"

[agents.from-text]
command = "sh -c 'echo \\"a quoted line\\"; exec sleep 3600'"

[agents.killed-later]
command = "sleep 3600"

[agents.dies-unwatched]
command = ["sh", "-c", "until rm die 2>/dev/null; do sleep 0.1; done; echo 'ERROR: out of cheese'; exit 7"]

[agents.held]
command = "sleep 3600"

[agents.stopped]
command = "sleep 3600"

[agents.finished]
command = "true"

[agents.suspended]
command = "sh needs.sh suspended"

[agents.resume-failed]
command = "sh needs.sh resume-failed"

[agents.recovered]
command = "sh needs.sh recovered"
"""
_NEEDS = """\
test -e "$1.fixed" && exec sleep 3600
echo 'ERROR: Missing environment variable: `OPENAI_API_KEY`.'
exit 1
"""
LIVE = ("plain", "with-env", "with-cwd", "from-text", "killed-later", "held", "recovered")
HOOK_FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
LOOP = [{"type": "tool_call", "tool": "Bash", "input": "pytest", "result": "1 failed", "failed": True}] * 5


def populate(workspace):
    """Return once the fleet is at rest, with its monitor running."""
    workspace.write("agent-console.toml", CONFIG)
    workspace.write("needs.sh", _NEEDS)
    (workspace.root / "sub folder").mkdir()
    write_another_orchestrators_files(workspace)
    workspace.run("monitor", "--detach")
    workspace.run("stop", "stopped", "--reason", "not needed today")
    _hold_agents(workspace)
    _settle_a_review(workspace)
    _connect_coding_agents(workspace)
    _resume_agents(workspace)
    workspace.run("checkin", "--agent", "reporter", "--coherence", "0.9", "--risk", "0.1", "--tag", "sql")
    workspace.mail("reporter", {"type": "progress", "doing": "Indexing", "tokens": 1200, "cost": 0.25})
    workspace.wait_agent("reporter", where=lambda agent: agent["tokens"] == 1200)
    wait_for(lambda: all(each["report"] for each in workspace.json("incidents")), "the incidents' reports")


def write_another_orchestrators_files(workspace):
    now = datetime.now(UTC)
    for number, status in ((1, "claimed"), (2, "available")):
        header = f"id: TASK-00{number}\ntitle: 写文档\nrole: implementer\npriority: 1"
        workspace.write(f"tasks/{status}/TASK-00{number}.md", f"---\n{header}\n---\n\nDetails.\n")
    lock = f"key: manual/TASK-001\nagent_id: observed-1\nstarted_at: {now.isoformat()}\nintent: TASK-001: Do"
    workspace.write("current_tasks/manual/TASK-001.md", f"---\n{lock}\n---\n")
    times = [(now - timedelta(minutes=minutes)).isoformat() for minutes in (3, 2, 1)]
    crashes = [{"timestamp": at, "reason": "container_dead", "log_tail": "MemoryError"} for at in times]
    history = {"agent_id": "observed-2", "role": "observed", "crashes": crashes, "is_suspended": True}
    workspace.write(".agent-crash-history.json", json.dumps({"histories": [history]}))


def _hold_agents(workspace):
    pid = workspace.wait_agent("held", where=lambda agent: agent["pid"])["pid"]
    workspace.mail("held", *LOOP)
    session = workspace.wait_agent("held", where=lambda agent: agent["session_id"])["session_id"]
    wait_for(lambda: is_frozen(pid), "the held agent to be frozen")
    workspace.run("review", "thesis", session, "--root-cause", "A flaky test", "--condition", "max_risk=0.5")


def _settle_a_review(workspace):
    workspace.mail("on-probation", *LOOP)
    session = workspace.wait_agent("on-probation", where=lambda agent: agent["session_id"])["session_id"]
    terms = ("--root-cause", "I reran a failing test", "--condition", "instruction=Read the error first")
    workspace.run("review", "thesis", session, *terms)
    give_verdict(workspace, session, *terms)
    workspace.wait_agent("on-probation", where=lambda agent: agent["conditions"])
    workspace.run("checkin", "--agent", "on-probation", "--coherence", "0.8", "--risk", "0.2")
    workspace.wait_agent("on-probation", "working")


def give_verdict(workspace, session, *terms):
    workspace.run("review", "antithesis", session, "--reasoning", "That fits", "--concern", "It may recur")
    workspace.run("review", "synthesis", session, "--verdict", "resume", *terms)


def _connect_coding_agents(workspace):
    for program in HOOK_FILES:
        workspace.run("connect", program)
        for _ in LOOP:
            fire_hook(workspace, program, "PostToolUse", "aaaaaa")
        workspace.wait_agent(f"{program}-fleet-aaaaaa", where=lambda agent: agent["session_id"])


def _resume_agents(workspace):
    for name in ("suspended", "resume-failed", "recovered"):
        workspace.wait_agent(name, "suspended")
    workspace.write("recovered.fixed", "")
    workspace.run("resume", "recovered", "--reason", "set the key")
    workspace.run("resume", "resume-failed", "--reason", "a guess", codes=(1,))
    workspace.wait_agent("resume-failed", "suspended")
    workspace.run("ack", workspace.agents()["suspended"]["incident_id"], "--reason", "looking into it")


def fire_hook(workspace, program, event, session):
    """Run the command in the program's settings through a shell, as the program does. Gives its answer."""
    settings = json.loads((workspace.root / HOOK_FILES[program]).read_text())
    ((hook,),) = [group["hooks"] for group in settings["hooks"][event]]
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(workspace.root)}
    payload |= {"tool_name": "Bash", "tool_input": {"command": "make check"}, "tool_response": "1 failed"}
    answer = workspace.execute(["sh", "-c", hook["command"]], stdin=json.dumps(payload))
    return json.loads(answer)["hookSpecificOutput"] if answer else None


def is_frozen(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED
