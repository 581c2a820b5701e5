"""A real monitor, and a real engine that is restarted and used behind its back."""

import signal

import pytest

from tests.monitor.agents import QUICK
from tests.runners.real_engine import RealEngine, real_docker
from tests.support.private_engine import PrivatePodman
from tests.support.waiting import wait_for

pytestmark = real_docker


@pytest.fixture
def engine():
    with RealEngine() as engine:
        yield engine


def supervise(fleet, engine, *names):
    """Start a monitor with an agent for each container. Gives it, and their PIDs."""
    fleet.configure(QUICK + "".join(f"[agents.{name}]\ncontainer = '{name}'\n" for name in names))
    fleet.env["DOCKER_HOST"] = engine.host
    monitor = fleet.start_monitor()
    pids = {name: fleet.wait_pid(name) for name in names}
    for name in names:
        engine.wait_ready(name)
    return monitor, pids


def assert_back_uncounted(fleet, name, old_pid):
    fleet.wait_pid(name, other_than=old_pid)
    assert fleet.wait_state(name, "working")["crashes"] == 0


@pytest.mark.parametrize("is_watched", [True, False], ids=["watched", "no-monitor"])
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["orderly", "killed"])
def test_agents_come_back_after_the_engine_restarts(fleet, engine, how, is_watched):
    engine.create("polite", on_sigterm="exit 0")
    engine.create("plain")
    engine.create("slow", "--stop-timeout=5", on_sigterm="")  # it keeps a dying engine answering
    engine.create("off")
    monitor, pids = supervise(fleet, engine, "polite", "plain", "slow", "off")
    fleet.ok("stop", "off")
    if not is_watched:
        monitor.kill()
    engine.daemon.restart(how=how)
    if not is_watched:
        fleet.start_monitor()
    for name in ("polite", "plain", "slow"):
        assert_back_uncounted(fleet, name, pids[name])
    assert len(fleet.events("interrupted")) == 3
    assert fleet.agent("off")["state"] == "stopped"


def test_turning_live_restore_on_loses_nobody_and_then_restarts_nobody(fleet, engine):
    _, pids = supervise(fleet, engine, engine.create("box", on_sigterm="exit 0"))
    engine.use_live_restore()
    assert_back_uncounted(fleet, "box", pids["box"])
    pid = fleet.agent("box")["pid"]
    engine.go_away(signal.SIGKILL)
    assert fleet.wait_state("box", "unknown")["needs_attention"]
    engine.come_back()
    assert fleet.wait_state("box", "working")["pid"] == pid
    engine.stop("box")
    fleet.wait_state("box", "stopped")


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_container_that_compose_creates_anew_is_adopted(fleet, engine, is_slow):
    _, pids = supervise(fleet, engine, engine.create("box"))
    engine.create("123abc_box")
    engine.stop("box")
    engine.cli("rm", "box")
    if is_slow:
        fleet.wait_state("box", "stopped")
    engine.cli("rename", "123abc_box", "box")
    engine.start("box")
    assert_back_uncounted(fleet, "box", pids["box"])
    engine.kill("box")
    wait_for(lambda: fleet.agent("box")["crashes"] == 1)


def test_a_stopped_agent_is_adopted_when_started_with_or_without_a_monitor(fleet, engine):
    monitor, pids = supervise(fleet, engine, engine.create("box"))
    engine.stop("box")
    fleet.wait_state("box", "stopped")
    engine.start("box")
    assert_back_uncounted(fleet, "box", pids["box"])
    fleet.ok("stop", "box")
    monitor.kill()
    engine.start("box")
    fleet.start_monitor()
    fleet.wait_state("box", "working")


def test_a_suspended_agent_that_another_starts_is_shown_running_and_stays_suspended(fleet, engine):
    supervise(fleet, engine, engine.create("box"))
    pid = None
    for _ in range(3):
        pid = fleet.wait_pid("box", other_than=pid)
        engine.exit("box", 1)
    fleet.wait_state("box", "suspended")
    for end in (lambda: engine.exit("box", 0), lambda: fleet.ok("stop", "box")):
        engine.start("box")
        wait_for(lambda: "started from outside" in fleet.run("status").out)
        fleet.wait_pid("box")
        end()
        wait_for(lambda: "started from outside" not in fleet.run("status").out)
        assert engine.status("box") == "exited"
        assert fleet.agent("box")["state"] == "suspended"
    engine.start("box")
    fleet.wait_pid("box")
    fleet.ok("resume", "box")
    fleet.wait_state("box", "working")


def test_unhealthy_and_paused_need_attention_while_they_last(fleet, engine):
    check = "--health-cmd=if [ -e /ill ]; then echo database is down; exit 1; fi"
    supervise(fleet, engine, engine.create("box", check, "--health-interval=300ms", "--health-retries=1"))
    engine.cli("exec", "box", "touch", "/ill")
    assert fleet.wait_state("box", "stuck")["needs_attention"]
    assert "unhealthy" in fleet.run("status").out
    assert "database is down" in fleet.run("show", "box").out
    engine.cli("exec", "box", "rm", "/ill")
    fleet.wait_state("box", "working")
    engine.cli("pause", "box")
    assert fleet.wait_state("box", "stuck")["needs_attention"]
    assert "docker unpause box" in fleet.run("show", "box").out
    fleet.ok("restart", "box")
    assert fleet.wait_state("box", "working")["crashes"] == 0


def test_a_start_that_cannot_work_is_explained(fleet, engine):
    engine.create("keyless", script="echo Missing environment variable: API_KEY >&2; exit 1")
    engine.create("stranger", "--user=nobody-here")
    engine.create("greedy", "--memory=16m", "--memory-swap=16m", script="exec tail /dev/zero")
    names = ("keyless", "stranger", "greedy")
    fleet.configure(QUICK + "".join(f"[agents.{name}]\ncontainer = '{name}'\n" for name in names))
    fleet.start_monitor(env={"DOCKER_HOST": engine.host})
    assert fleet.wait_state("stranger", "suspended")["crashes"] == 1
    for name, words in zip(names, ("API_KEY", "unknown user", "out of memory"), strict=True):
        fleet.wait_state(name, "suspended")
        assert words in fleet.run("show", name).out


def test_doctor_and_status_say_that_podman_is_not_supported(fleet):
    with PrivatePodman() as podman, RealEngine(podman) as engine:
        monitor, _ = supervise(fleet, engine, engine.create("box"))
        doctor = fleet.run("doctor")
        assert doctor.code != 0
        assert "Podman" in doctor.out
        assert "Podman" in str(fleet.status()["warnings"])
        engine.exit("box", 3)
        wait_for(lambda: fleet.agent("box")["crashes"] == 1, "an exit to be seen by its event", 15)
        monitor.kill()
