"""The runner and a real API server that goes away, falls silent, or refuses it."""

from datetime import timedelta

import pytest

from console.runners.kubernetes.checks import PERMISSIONS
from console.runners.kubernetes.mirror import Pace
from console.runners.kubernetes.runner import KubernetesRunner
from console.runners.protocol import Crashed, Launch, Lost, Started
from tests.kubernetes.watching import (
    LABELS,
    PLANNER,
    SELECTED,
    crash_lines,
    kill,
    supervise,
    wait_crashes,
    wait_until,
    wait_warning,
)
from tests.runners.events import Events
from tests.support.kube_login import rule
from tests.support.waiting import wait_for

pytestmark = pytest.mark.real_kubernetes


def login_without(kube, *resources):
    rules = [
        rule(each.resource, each.verb, each.group) for each in PERMISSIONS if each.resource not in resources
    ]
    return kube.login(rules)


@pytest.fixture
def pod(kube):
    kube.deployment("planner", labels=LABELS)
    kube.run(pod := kube.pod("planner"))
    return pod


@pytest.fixture
def watch(tmp_path):
    """Gives a runner with short watches its run of `planner`."""
    events = Events()
    runner = KubernetesRunner(tmp_path, events, pace=Pace(watch=1, grace=2, retry=0.1, longest_retry=0.2))
    settings = {"kubernetes": "deployment/planner"}
    launch = Launch("planner", "run-1", tmp_path / "log", timedelta(), settings=settings)

    def begin():
        runner.ensure(launch)
        events.started(launch)
        return events, launch

    yield begin
    runner.close()


def test_an_outage_is_unknown_drops_no_agent_and_repeats_no_crash(fleet, kube, pod):
    monitor = supervise(fleet, SELECTED)
    fleet.wait_state("planner", "working")
    kube.crash(pod)
    wait_crashes(fleet, 1)
    kube.api.stop()
    assert "cannot be reached" in fleet.wait_state("planner", "unknown")["summary"]
    kill(monitor)
    fleet.start_monitor()
    wait_warning(fleet, "selector fleet=agents: Kubernetes cannot be reached")
    kube.api.start()
    fleet.wait_state("planner", "crashed")
    kube.crash(pod, 5)
    wait_crashes(fleet, 2)
    assert len(crash_lines(fleet)) == 2
    wait_for(lambda: not fleet.status()["warnings"])


def test_a_watch_that_falls_silent_is_noticed(kube, pod, watch):
    events, launch = watch()
    with kube.api.frozen():
        assert "does not answer" in events.wait(Lost, launch).why
    events.wait(Started, launch, 2)
    kube.crash(pod)
    events.wait(Crashed, launch)


def test_a_version_that_is_too_old_brings_a_new_list_and_no_alarm(kube, pod, watch, monkeypatch):
    from console.runners.kubernetes.mirror import Mirror

    kube.api.restart()  # its cache now begins after version 1
    login = login_without(kube)
    monkeypatch.setenv("KUBECONFIG", str(login.kubeconfig))
    real_watch, aged = Mirror._watch, set()

    async def watch_then_age(mirror, version):
        version = await real_watch(mirror, version)
        return version if mirror in aged else aged.add(mirror) or "1"

    monkeypatch.setattr(Mirror, "_watch", watch_then_age)
    events, launch = watch()
    wait_for(lambda: login.requests().count("list pods") == 2, login.requests)
    kube.crash(pod)
    events.wait(Crashed, launch)
    assert not events.of(Lost, launch)


def test_an_expired_token_is_named_and_a_new_one_taken_up(kube, pod, watch, monkeypatch):
    login = login_without(kube)
    monkeypatch.setenv("KUBECONFIG", str(login.kubeconfig))
    events, launch = watch()
    login.expire()
    assert "refuses the login of context test" in events.wait(Lost, launch).why
    for _ in range(2):
        kube.crash(pod)
    login.renew()
    events.wait(Crashed, launch, 2)
    kube.run(pod)
    events.wait(Started, launch, 2)
    assert len(events.of(Crashed, launch)) == 2


def test_while_nothing_happens_it_only_renews_its_watches(kube, pod, watch, monkeypatch):
    login = login_without(kube)
    monkeypatch.setenv("KUBECONFIG", str(login.kubeconfig))
    watch()
    wait_for(lambda: login.requests().count("watch pods") > 4)
    others = sorted(asked for asked in login.requests() if not asked.startswith("watch "))
    assert others == ["get pods/log", "list deployments", "list events", "list pods"]


def test_a_stop_that_is_refused_is_said_and_holds_up_no_monitor(fleet, kube, pod):
    login = login_without(kube, "deployments/scale", "events")
    monitor = supervise(fleet, PLANNER + "crash_limit = 1\n", {"KUBECONFIG": str(login.kubeconfig)})
    fleet.wait_state("planner", "working")
    kube.crash(pod)
    fleet.wait_state("planner", "suspended")
    assert "deployments/scale" in wait_warning(fleet, "cannot be stopped, and may still be running")
    fleet.ok("monitor", "stop", "--agents")
    assert monitor.wait(30) == 0
    fleet.ok("monitor", "--once")  # with the administrator's login
    assert kube.replicas("planner") == 0


def test_a_log_that_is_refused_is_said_until_it_is_allowed(fleet, kube, pod):
    login = login_without(kube, "pods/log")
    supervise(fleet, env={"KUBECONFIG": str(login.kubeconfig)})
    wait_warning(fleet, "planner: its log may not be read; add `get pods/log`")
    rules = kube.get("roles", login.name)["rules"]
    kube.patch("roles", login.name, {"rules": [*rules, rule("pods/log", "get")]})
    wait_for(lambda: not fleet.status()["warnings"], fleet.monitor_log, 60)


def test_a_change_of_the_current_context_leads_to_no_namesake(fleet, kube, pod, tmp_path):
    kill_later = supervise(fleet)
    fleet.wait_state("planner", "working")
    kill(kill_later)
    fleet.run("stop", "planner")
    kube.delete("deployments", "planner")
    kube.deployment("planner")
    elsewhere = tmp_path / "elsewhere"
    elsewhere.write_text(kube.kubeconfig.read_text().replace(": test", ": production"))
    fleet.start_monitor({"KUBECONFIG": str(elsewhere)})
    wait_warning(fleet, "it was in context test, but the kubeconfig now points to production")
    assert kube.replicas("planner") == 1


def test_a_monitor_without_a_kubeconfig_waits_for_one(fleet, kube, pod, tmp_path):
    supervise(fleet, env={"KUBECONFIG": str(tmp_path / "later")})
    wait_until(fleet, lambda agent: "there is no kubeconfig" in agent["summary"])
    (tmp_path / "later").write_text(kube.kubeconfig.read_text())
    fleet.wait_state("planner", "working")
