"""`[[kubernetes]]` tables, and an operator's console, against a real API server."""

import subprocess
import sys

import pytest

from tests.kubernetes.watching import LABELS, QUICK, SELECTED, supervise, wait_log, wait_until, wait_warning
from tests.support.feishu import FeishuServer
from tests.support.fleet import MISSING_KEY, CommandLineFleet
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401
from tests.support.waiting import wait_for

pytestmark = pytest.mark.real_kubernetes


def wait_agents(fleet, *names):
    wait_for(
        lambda: sorted(fleet.agents()) == sorted(names), lambda: f"{fleet.states()}\n{fleet.monitor_log()}"
    )


def test_workloads_of_each_kind_come_and_go_with_their_labels(fleet, kube):
    kube.deployment("a", labels=LABELS)
    kube.deployment("bystander")
    supervise(fleet, SELECTED + 'role = "writer"\n')
    kube.statefulset("b", labels=LABELS)
    kube.job("c", labels=LABELS)
    wait_agents(fleet, "a", "b", "c")
    assert {agent["role"] for agent in fleet.agents().values()} == {"writer"}
    assert "selector fleet=agents" in fleet.run("remove", "a").err
    kube.patch("deployments", "a", {"metadata": {"labels": {"fleet": None}}})
    kube.delete("jobs", "c")
    wait_agents(fleet, "b")
    fleet.configure(QUICK)
    fleet.ok("monitor", "reload")
    wait_agents(fleet)
    assert (kube.replicas("a"), kube.replicas("b", "statefulsets")) == (1, 1)


def test_a_suspension_outlasts_a_restart_of_the_monitor_and_an_edit_of_the_selector(fleet, kube):
    kube.deployment("planner", replicas=2, labels=LABELS)
    supervise(fleet, SELECTED + "crash_limit = 1\n")
    fleet.wait_state("planner", "resuming")
    for pod in kube.pods("planner", 2):
        kube.crash(pod)
    wait_for(lambda: kube.replicas("planner") == 0, fleet.monitor_log)
    fleet.ok("monitor", "stop")
    fleet.configure(SELECTED.replace("fleet=agents", "fleet in (agents, others)"))
    assert fleet.states() == {"planner": "suspended"}
    fleet.start_monitor()
    kube.deployment("other", labels={"fleet": "others"})
    wait_agents(fleet, "planner", "other")
    assert "No agent changes" in fleet.ok("monitor", "reload").out
    assert fleet.states()["planner"] == "suspended"
    fleet.ok("resume", "planner", "--no-wait")
    kube.pods("planner", 2)


def test_a_workload_is_one_agent_and_a_name_is_one_workloads(fleet, kube):
    for name in ("named", "twin", "monitor"):
        kube.deployment(name, labels=LABELS)
    own = f'[agents.own]\nkubernetes = "deploy/named"\nnamespace = "{kube.name}"\n'
    supervise(fleet, SELECTED + '[[kubernetes]]\nselector = "fleet"\n' + own)
    wait_agents(fleet, "own", "twin")
    kube.job("twin", labels=LABELS)
    wait_warning(fleet, "twin is left out, as another agent has that name")
    wait_warning(fleet, "monitor is left out")
    assert "deployment/twin" in fleet.ok("show", "twin").out
    assert len(fleet.status()["warnings"]) == 2


def test_a_single_pass_finds_and_judges_them(fleet, kube):
    kube.deployment("planner", labels=LABELS)
    kube.crash(kube.pod("planner"))
    fleet.configure(SELECTED + "crash_limit = 1\n")
    fleet.ok("monitor", "--once")
    assert fleet.states() == {"planner": "suspended"}
    assert kube.replicas("planner") == 0


def test_an_operator_needs_only_the_database_and_is_told_of_a_suspension(kube, tmp_path, postgres_url):  # noqa: F811
    in_cluster = CommandLineFleet(tmp_path / "monitor", postgres_url, "cluster")
    operator = CommandLineFleet(tmp_path / "laptop", postgres_url, "laptop")
    operator.env["KUBECONFIG"] = str(tmp_path / "none")
    kube.deployment("planner", labels=LABELS)
    kube.run(pod := kube.pod("planner"))
    try:
        with FeishuServer() as feishu:
            supervise(
                in_cluster, f'{SELECTED}crash_limit = 1\n[[notify]]\nkind = "feishu"\nurl = "{feishu.url}"\n'
            )
            kube.say(pod, "at work\n")
            wait_log(operator, "at work")
            kube.crash(pod, log=MISSING_KEY)
            assert "OPENAI_API_KEY" in operator.wait_state("planner", "suspended")["diagnosis"]["cause"]
            wait_for(lambda: "OPENAI_API_KEY" in str(feishu.requests))
        wait_for(lambda: kube.replicas("planner") == 0)
        wait_log(operator, "OPENAI_API_KEY")
        resume = operator.spawn("resume", "planner")
        kube.run(kube.pod("planner", other_than=pod))
        assert resume.wait(60) == 0
        wait_until(operator, lambda agent: agent["state"] == "working")
        operator.ok("stop", "planner")
        assert kube.replicas("planner") == 0
        script = "import sys, console.commands.main as m; m.execute(sys.argv[1:]); print(*sys.modules)"
        command = [sys.executable, "-c", script, "-C", operator.root, "--db", postgres_url, "show", "planner"]
        shown = subprocess.check_output(command, text=True)
        assert "deployment/planner" in shown
        assert "lightkube" not in shown.split()
    finally:
        in_cluster.close()
