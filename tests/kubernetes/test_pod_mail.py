"""Real pods report through their output and get directives through exec, with the Role that ships."""

import json

import pytest

from tests.kubernetes.watching import QUICK, wait_warning
from tests.support.kube_cluster import shipped_rules
from tests.support.kube_namespace import FOR_EVER
from tests.support.waiting import wait_for

pytestmark = pytest.mark.real_cluster

MAILBOX = [{"name": "AGENT_CONSOLE_MAILBOX", "value": "/tmp/mailbox"}]
TOOLS = r"""
trap exit TERM
directive=$AGENT_CONSOLE_MAILBOX/directive.json
say() { echo "agent-console: {$1}"; }
await() { until grep -qs "$1" "$directive"; do sleep 0.1; done; }
move() {
  review=$(sed 's/.*"review": {"session_id": "\([^"]*\)".*/\1/' "$directive")
  say "\"type\": \"move\", \"session_id\": \"$review\", \"phase\": \"$1\", $2"
}
loop() {
  say '"type": "checkin", "coherence": 0.3, "risk": 0.7'
  for _ in 1 2 3 4 5; do
    say '"type": "tool_call", "tool": "Read", "input": "plan.md", "result": "no such file"'
  done
}
"""
LOOPS = f"""{TOOLS}
await action
if ! grep -q instruction "$directive"; then
  loop
  await '"role": "agent", "phase": "thesis"'
  grep -q '"action": "hold"' "$directive" && move thesis '"root_cause": "I reread a missing plan, 计划"'
  await '"action": "proceed".*instruction'
fi
grep -o 'Write the plan first' "$directive"
say '"type": "checkin", "coherence": 0.9, "risk": 0.1, "state": "working"'
{FOR_EVER}"""
REVIEWS = f"""{TOOLS}
say '"type": "checkin", "coherence": 0.9, "risk": 0.1, "reviewer": true, "state": "idle"'
await '"role": "reviewer", "phase": "antithesis"'
move antithesis '"reasoning": "Nothing writes that plan"'
await '"role": "reviewer", "phase": "synthesis"'
conditions='"conditions": {{"instruction": "Write the plan first"}}'
move synthesis '"verdict": "resume", "root_cause": "No plan", '"$conditions"
{FOR_EVER}"""


@pytest.fixture
def watched(fleet):
    fleet.configure(QUICK + '[[kubernetes]]\nselector = "!ignored"\n')
    return fleet


def directive_in(cluster, pod):
    return json.loads(cluster.sh(pod, "cat /tmp/mailbox/directive.json 2>/dev/null || echo {}"))


def shown(fleet, name):
    return " ".join(fleet.run("show", name).out.split())


def warning_on(fleet, name):
    return wait_warning(fleet, f"{name}: ")


def test_one_pod_reviews_another(cluster, watched):
    watched.start_monitor()
    cluster.deployment("reviewer", REVIEWS, env=MAILBOX)
    watched.wait_state("reviewer", "idle")
    cluster.statefulset("planner", LOOPS, env=MAILBOX)

    def log():
        return watched.run("logs", "planner").out

    wait_for(lambda: "Write the plan first" in log(), lambda: shown(watched, "planner"), 90)
    review = watched.ok("review", "show", "REV-1").out
    for said in ("I reread a missing plan, 计划", "Nothing writes that plan", "resolved", "reviewer"):
        assert said in review
    wait_for(lambda: watched.agent("planner")["coherence"] == 0.9, "its new check-in")
    assert watched.wait_state("planner", "working")["crashes"] == 0
    assert "agent-console:" not in log()


def test_every_replica_gets_a_hold_and_so_does_a_restarted_container(cluster, watched):
    cluster.deployment("pool", "until [ -e /tmp/die ]; do sleep 0.1; done; exit 1", replicas=2, env=MAILBOX)
    cluster.deployment("plain")
    watched.start_monitor()
    for name in ("pool", "plain"):
        watched.wait_state(name, "working")
    pods = cluster.pods("pool", 2)
    watched.ok("brake")
    for pod in pods:
        wait_for(lambda: directive_in(cluster, pod).get("action") == "hold", "the hold")  # noqa: B023
    cluster.sh(pods[0], "touch /tmp/die")
    wait_for(lambda: (s := cluster.container_status(pods[0]))["restartCount"] and "running" in s["state"])
    wait_for(lambda: directive_in(cluster, pods[0]).get("reason") == "brake", "the hold, again")
    watched.ok("brake", "--release")
    wait_for(lambda: directive_in(cluster, pods[1])["action"] == "proceed", "the release")
    assert not [line for line in cluster.api.requests() if "/plain-" in line and "/exec" in line]


def test_a_directive_that_does_not_arrive_is_said(cluster, watched):
    locked = {"readOnlyRootFilesystem": True}
    cluster.deployment("locked", env=MAILBOX, securityContext=locked)
    cluster.deployment(
        "bare", command=["/bin/sleep", "3600"], env=[*MAILBOX, {"name": "PATH", "value": "/none"}]
    )
    cluster.deployment("deaf", f"{TOOLS}loop; {FOR_EVER}")
    watched.start_monitor()
    assert "Read-only file system" in warning_on(watched, "locked")
    assert '"sh": executable file not found' in warning_on(watched, "bare")
    assert "set AGENT_CONSOLE_MAILBOX" in warning_on(watched, "deaf")


def test_a_role_without_exec_is_named_and_reports_still_arrive(cluster, watched, monkeypatch):
    login = cluster.login([rule for rule in shipped_rules() if "pods/exec" not in rule["resources"]])
    monkeypatch.setenv("KUBECONFIG", str(login.kubeconfig))
    cluster.deployment("plain")
    assert "pods/exec" not in watched.run("doctor").out
    cluster.deployment("reviewer", REVIEWS, env=MAILBOX)
    assert "pods/exec" in watched.run("doctor").out
    watched.start_monitor()
    watched.wait_state("reviewer", "idle")
    assert "may not get and create pods/exec" in warning_on(watched, "reviewer")


def test_our_own_commands_work_in_a_pod_of_a_plain_user(cluster, watched, monitor_image):
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": {}}
    env = [*MAILBOX, {"name": "AGENT_CONSOLE_OUTPUT", "value": "/proc/1/fd/1"}]
    cluster.deployment("coder", f"printf 'half a line'; {FOR_EVER}", env=env, image=monitor_image)
    watched.start_monitor()
    pod = cluster.running("coder")
    cluster.sh(pod, "agent-console checkin --coherence 0.8 --risk 0.2")
    wait_for(lambda: (watched.agent("coder") or {}).get("risk") == 0.2, "the check-in")
    watched.ok("brake")
    wait_for(lambda: directive_in(cluster, pod).get("action") == "hold", "the hold")
    answer = cluster.kubectl("exec", "-i", pod, "--", "agent-console", "hook", stdin=json.dumps(call))
    assert json.loads(answer)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "half a line" in watched.ok("logs", "coder").out
