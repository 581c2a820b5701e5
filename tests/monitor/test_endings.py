"""No loop spins unseen, and nothing that was asked to run is down without attention."""

import json
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.support.waiting import wait_for


def entry(name, script, *lines):
    return "\n".join((f"[agents.{name}]", f"command = {json.dumps(['sh', '-c', script])}", *lines, ""))


def runs_of(fleet, name):
    path = fleet.root / name
    return len(path.read_text().splitlines()) if path.exists() else 0


def test_instant_exits_back_off_and_get_attention_unless_they_are_meant(fleet):
    always = 'restart = "always"'
    fleet.configure(
        entry("spinner", "[ -e mended ] && exec sleep 600; echo >> spinner", always, 'stable_after = "1s"')
        + entry("poller", "echo >> poller", always, 'restart_delay = "300ms"')
        + entry("rare", "true", always, 'restart_delay = "1h"')
        + entry("limited", 'echo "You\'ve hit your session limit · resets 3:45pm"', always)
        + entry(
            "talker", "echo 'Request rejected (429)'; sleep 1.2; echo done", always, 'stable_after = "1s"'
        )
    )
    fleet.start_monitor()
    spinner = fleet.wait_state("spinner", "stuck")
    assert spinner["reason"] == "restart_loop"
    assert spinner["needs_attention"]
    assert "restart_delay" in fleet.ok("show", "spinner").out
    assert runs_of(fleet, "spinner") <= 4
    wait_for(lambda: runs_of(fleet, "poller") > 4, "the poller's runs")
    agents = fleet.agents()
    assert not agents["poller"]["needs_attention"]
    assert agents["rare"]["state"] == "idle"
    assert agents["rare"]["summary"].startswith("next run in")
    assert agents["limited"]["reason"] == "provider_limit"
    assert agents["limited"]["crashes"] == 0
    assert agents["talker"]["state"] != "paused"
    fleet.write("mended", "")
    assert not fleet.wait_state("spinner", "working")["needs_attention"]


@pytest.mark.parametrize("launch", ["nohup sleep 601 &", "setsid sleep 601 >/dev/null 2>&1 </dev/null &"])
def test_a_launcher_that_leaves_a_daemon_is_told_of(fleet, launch):
    fleet.configure(entry("bot", f"{launch} echo $! > pid") + entry("tidy", "(sleep 0.1; echo bye) & true"))
    fleet.start_monitor()
    bot = fleet.wait_state("bot", "stopped")
    assert bot["needs_attention"]
    assert bot["diagnosis"]["evidence"] == "sleep 601"
    assert "foreground" in bot["diagnosis"]["fixes"][0]
    assert not fleet.wait_state("tidy", "stopped")["needs_attention"]
    assert [each for each in fleet.processes() if each.pid == int((fleet.root / "pid").read_text())] == []
    fleet.ok("stop", "bot")
    assert not fleet.agent("bot")["needs_attention"]


def test_only_a_successor_of_a_long_run_is_told_of_and_helpers_never(fleet):
    brief, loop = 'stable_after = "1s"', "(while :; do sleep 600; done) &"
    credential = r"printf 'protocol=https\nhost=h\nusername=u\npassword=p\n'"
    fleet.configure(
        entry("respawns", f"sleep 1.5; {loop}", brief)
        + entry("always", f"echo >> always; sleep 1.5; {loop}", brief, 'restart = "always"')
        + entry("served", f"{loop} sleep 3", brief)
        + entry("watchdog", "(sleep 600; kill $$) & sleep 2; kill $!")
        + entry("git", f'{credential} | git credential-cache --socket "$PWD/git/s" store')
    )
    fleet.start_monitor()
    respawns = fleet.wait_state("respawns", "stopped")
    assert respawns["needs_attention"]
    assert respawns["reason"] == "daemon"
    for name in ("served", "watchdog", "git"):
        assert not fleet.wait_state(name, "stopped")["needs_attention"], name
    wait_for(lambda: runs_of(fleet, "always") >= 2, "the next run")
    assert not fleet.agent("always")["needs_attention"]


def test_the_stop_signal_and_scope_in_force_are_used(fleet):
    script = (
        "trap 'echo asked >> seen' USR1; (until [ -e seen ]; do sleep 0.05; done; echo finished >> seen) & "
        "touch up; wait; wait"
    )
    fleet.configure(entry("worker", script))
    fleet.start_monitor()
    wait_for((fleet.root / "up").exists, "the worker")
    pid = fleet.wait_pid("worker")
    fleet.configure(entry("worker", script, 'stop_signal = "usr1"', 'stop_scope = "main"'))
    fleet.ok("monitor", "reload")
    assert fleet.agent("worker")["pid"] == pid
    fleet.ok("stop", "worker")
    assert (fleet.root / "seen").read_text() == "asked\nfinished\n"


@pytest.mark.parametrize("monitor_first", [True, False])
def test_an_agent_that_exits_with_0_in_a_shutdown_starts_again(fleet, monitor_first):
    fleet.configure(
        entry("polite", "trap 'exit 0' TERM; touch up; while :; do sleep 0.1; done")
        + entry("done", "echo >> done; trap '' TERM; kill 0")
    )
    monitor = fleet.start_monitor()
    pid = fleet.wait_pid("polite")
    fleet.wait_state("done", "stopped")
    wait_for((fleet.root / "up").exists, "the agent's trap")
    if monitor_first:
        fleet.ok("monitor", "stop")
    wrapper = psutil.Process(pid).parent()
    wrapper.terminate()
    psutil.Process(pid).terminate()
    wait_for(lambda: not psutil.pid_exists(pid), "the agent's exit")
    monitor.send_signal(signal.SIGTERM)
    monitor.wait()
    fleet.start_monitor()
    fleet.wait_pid("polite", other_than=pid)
    assert fleet.agent("polite")["crashes"] == 0
    assert runs_of(fleet, "done") == 1


def test_a_silent_agent_is_restarted_on_request_and_suspended_if_it_keeps_hanging(fleet):
    lines = ('on_silence = "restart"', 'activity_timeout = "1s"', "crash_limit = 2")
    fleet.configure(entry("hangs", "echo connecting; exec sleep 600", *lines))
    fleet.start_monitor()
    agent = fleet.wait_state("hangs", "suspended")
    assert agent["crashes"] == 2
    assert agent["diagnosis"]["cause"] == "it was silent for 1s"
    assert agent["diagnosis"]["evidence"] == "connecting"
    assert fleet.list("reviews") == []


def test_a_spinner_hides_no_hang_but_its_progress_is_life(fleet):
    lines = ('on_silence = "restart"', 'activity_timeout = "5s"', "crash_limit = 1")
    spin = r"while :; do for dots in ⠋ ⠙; do n=$((n+1)); printf '\r%s {}' $dots; sleep 0.1; done; done"
    fleet.configure(
        entry("hangs", spin.format("waiting"), *lines) + entry("works", spin.format("'$n'"), *lines)
    )
    fleet.start_monitor()
    assert fleet.wait_state("hangs", "suspended")["diagnosis"]["cause"] == "it was silent for 5s"
    assert fleet.agent("works")["crashes"] == 0


def test_a_schedule_runs_in_the_monitors_zone_and_start_runs_it_now(fleet):
    fleet.configure(
        entry("nightly", "echo >> nightly", 'schedule = "0 2 * * *"')
        + entry("often", "echo >> often", 'schedule = "* * * * * *"')
    )
    fleet.start_monitor(env={"TZ": "UTC-9"})
    wait_for(lambda: runs_of(fleet, "often") >= 2, "two scheduled runs")
    nightly = fleet.wait_state("nightly", "idle")
    due = datetime.fromisoformat(nightly["next_run_at"])
    assert due.astimezone(UTC).strftime("%H:%M") == "17:00"
    assert due - datetime.now(UTC) < timedelta(days=1)
    assert runs_of(fleet, "nightly") == 0
    fleet.ok("start", "nightly")
    wait_for(lambda: runs_of(fleet, "nightly") == 1, "the run that was asked for")
    assert fleet.wait_state("nightly", "idle")["next_run_at"] == nightly["next_run_at"]


@pytest.mark.parametrize("text", ["61 * * * *", "every night", "0 0 30 2 *", "@reboot"])
def test_a_bad_schedule_is_named_with_its_place(fleet, text):
    fleet.configure(entry("a", "true", f'schedule = "{text}"'))
    ran = fleet.run("status")
    assert ran.code == 2
    assert f"agents.a.schedule: '{text}' is no cron schedule" in ran.err
