import os
import signal
import subprocess
from contextlib import closing
from datetime import timedelta

import psutil

from console.monitor.loop import Monitor
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from tests.monitor.agents import NEEDS_KEY, QUICK, agent
from tests.support.waiting import wait_for


def is_gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


def test_agents_outlive_the_monitor_and_missed_exits_keep_their_status(fleet):
    quitter = "['sh', '-c', 'while ! rm quit; do sleep 0.05; done 2>/dev/null; exit 7']"
    fleet.configure(QUICK + agent("stays") + agent("quits", quitter))
    monitor = fleet.start_monitor()
    stays, quits = fleet.wait_pid("stays"), fleet.wait_pid("quits")
    monitor.kill()
    fleet.write("quit", "")
    wait_for(lambda: is_gone(quits))
    fleet.start_monitor()
    fleet.wait_pid("quits", other_than=quits)
    assert fleet.agent("stays")["pid"] == stays
    assert [crash["status"] for crash in fleet.list("show", "quits")["crash_history"]] == ["exit 7"]

    fleet.ok("monitor", "stop")
    assert not is_gone(stays)
    status = fleet.run("status", "--json")
    assert (status.code, status.json["monitors"][0]["state"]) == (3, "stopped")
    assert set(fleet.states().values()) == {"unknown"}
    assert fleet.run("stop", "stays").code == 5
    fleet.start_monitor()
    wait_for(lambda: is_gone(stays))


def test_start_stop_and_restart_are_no_crashes(fleet):
    fleet.configure(QUICK + agent("a") + agent("brief", "['true']"))
    fleet.start_monitor()
    pids = {fleet.wait_pid("a")}
    for _ in range(3):
        fleet.ok("restart", "a")
        pids.add(fleet.agent("a")["pid"])
    assert (len(pids), fleet.agent("a")["crashes"]) == (4, 0)
    fleet.ok("stop", "a", "--reason", "maintenance")
    assert all(map(is_gone, pids))
    assert fleet.states() == {"a": "stopped", "brief": "stopped"}
    assert (fleet.run("status").code, fleet.run("stop", "a").code) == (0, 1)
    fleet.ok("start", "a")
    assert fleet.run("start", "a").code == 1


def test_a_config_takes_effect_on_reload_and_a_bad_one_never(fleet):
    fleet.configure(QUICK + agent("kept") + agent("changed") + agent("dropped"))
    fleet.start_monitor()
    pids = {name: fleet.wait_pid(name) for name in ("kept", "changed", "dropped")}
    fleet.configure("[agents.kept]\ncomand = 'x'")
    assert fleet.run("monitor", "reload").code == 2
    assert "comand" in fleet.status()["warnings"][0]["message"]
    fleet.configure(QUICK + agent("kept") + agent("changed", "['sleep', '601']") + agent("added"))
    assert "monitor reload" in fleet.status()["warnings"][0]["message"]
    assert {name: each["pid"] for name, each in fleet.agents().items()} == pids
    fleet.ok("monitor", "reload")
    fleet.wait_pid("added")
    fleet.wait_pid("changed", other_than=pids["changed"])
    wait_for(lambda: "dropped" not in fleet.states())
    assert (fleet.agent("kept")["pid"], is_gone(pids["dropped"]), fleet.status()["warnings"]) == (
        pids["kept"],
        True,
        [],
    )


def test_two_monitors_make_one_restart_a_crash_and_one_incident(fleet):
    fleet.configure(agent("a", NEEDS_KEY))
    rivals = [fleet.spawn("monitor", stderr=subprocess.PIPE, text=True) for _ in range(2)]
    fleet.monitors += rivals
    fleet.wait_state("a", "suspended")
    (loser,) = wait_for(lambda: [rival for rival in rivals if rival.poll() is not None])
    assert (loser.returncode, "already runs" in loser.stderr.read()) == (1, True)
    assert (fleet.run("monitor", "--once").code, fleet.run("monitor", "--detach").code) == (1, 1)
    assert [len(fleet.events(kind)) for kind in ("crashed", "restarted", "suspended")] == [3, 2, 1]


def test_a_frozen_monitor_is_seen_to_be_silent(fleet):
    fleet.configure(QUICK + agent("a"))
    monitor = fleet.start_monitor()
    fleet.wait_state("a", "working")
    monitor.send_signal(signal.SIGSTOP)
    fleet.wait_state("a", "unknown")
    ran = fleet.run("status")
    assert (ran.code, "monitor: silent" in ran.out) == (3, True)
    monitor.send_signal(signal.SIGCONT)
    fleet.wait_state("a", "working")


def test_a_hangup_is_ignored_and_a_termination_is_orderly(fleet):
    monitor = fleet.start_monitor()
    monitor.send_signal(signal.SIGHUP)
    fleet.ok("monitor", "reload")
    monitor.terminate()
    assert (monitor.wait(), fleet.status()["monitors"][0]["state"]) == (0, "stopped")


def test_endless_binary_output_stalls_nothing(fleet):
    fleet.configure(
        QUICK
        + agent("noisy", "['sh', '-c', 'while :; do head -c 300000 /dev/urandom; sleep 0.02; done']")
        + agent("a")
    )
    fleet.start_monitor()
    wait_for(lambda: (fleet.root / ".agent-console/logs/noisy.log.1").exists())
    for name in ("a", "noisy"):
        os.kill(pid := fleet.wait_pid(name), signal.SIGKILL)
        fleet.wait_pid(name, other_than=pid)
    assert "Traceback" not in fleet.monitor_log()


def test_a_clock_that_jumps_makes_nobody_stuck(fleet):
    fleet.checkin("a", coherence=0.35, risk=0.65)
    decisions = []
    with closing(Workspace(Options(fleet.root))) as workspace:
        monitor = Monitor(workspace, decisions.append)
        monitor.begin()
        for hours in (0, 8, -1):
            workspace.clock.skew += timedelta(hours=hours)
            monitor.run_pass(None)
            assert workspace.now() - workspace.fleet.agents["a"].life.quiet_since < timedelta(minutes=1)
        monitor.end()
    assert (decisions, len(fleet.events("clock_jump"))) == ([], 2)


def test_the_monitor_never_imports_textual(fleet):
    monitor = fleet.spawn(
        "monitor", "--once", env={"PYTHONPROFILEIMPORTTIME": "1"}, stderr=subprocess.PIPE, text=True
    )
    imported = monitor.communicate()[1]
    assert ("sqlmodel" in imported, "textual" in imported) == (True, False)


def test_structured_output_gives_the_tool_call_tokens_and_a_budget_hold(fleet):
    source = """if True:
        import json, time
        use = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "make test"}}
        message = {"id": "m1", "usage": {"input_tokens": 700, "output_tokens": 500}, "content": [use]}
        for _ in range(2):
            print(json.dumps({"type": "assistant", "session_id": "s", "message": message}))
        time.sleep(600)
    """
    fleet.configure(QUICK + agent("coder", fleet.script("coder", source), "token_budget = 1000"))
    fleet.start_monitor()
    held = fleet.wait_state("coder", "waiting")
    assert (held["reason"], held["tokens"], held["cost"], "make test" in held["tool_call"]) == (
        "budget",
        1200,
        None,
        True,
    )
    wait_for(lambda: psutil.Process(held["pid"]).status() == "stopped")
    assert "session_id" not in fleet.ok("logs", "coder").out
    fleet.ok("resume", "coder", "--force", "--reason", "worth it")
    wait_for(lambda: psutil.Process(held["pid"]).status() != "stopped")
    assert fleet.states() == {"coder": "working"}


def test_a_dead_runs_loop_does_not_hold_the_next_run(fleet):
    source = """if True:
        import json, os, time
        if os.path.exists("looped"):
            print("a fresh start")
            time.sleep(600)
        open("looped", "w").close()
        call = {"type": "command_execution", "command": "ls", "aggregated_output": "a", "exit_code": 0}
        for number in range(8):
            print(json.dumps({"type": "item.completed", "item": {"id": f"item_{number}", **call}}))
        raise SystemExit(1)
    """
    fleet.configure(QUICK + agent("coder", fleet.script("coder", source)))
    fleet.start_monitor()
    wait_for(lambda: len(fleet.list("show", "coder")["checkins"]) == 8)
    assert (fleet.wait_state("coder", "working")["risk"], fleet.list("reviews")) == (None, [])
