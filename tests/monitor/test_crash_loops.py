import json
import os
import signal

import pytest

from tests.monitor.agents import NEEDS_KEY, QUICK, agent
from tests.support.feishu import FeishuServer
from tests.support.waiting import wait_for


def kill_thrice(fleet, name):
    pid = None
    for _ in range(3):
        os.kill(pid := fleet.wait_pid(name, other_than=pid), signal.SIGKILL)
    return fleet.wait_state(name, "suspended")


def test_three_kills_suspend_report_and_notify_and_a_resume_is_verified(fleet):
    with FeishuServer() as feishu:
        fleet.configure(QUICK + agent("worker-1", more="role = 'implementer'") + feishu.config)
        fleet.task(1)
        fleet.ok("monitor", "--detach")
        down = kill_thrice(fleet, "worker-1")
        assert (down["crashes"], down["reason"], down["blocks"], down["pid"]) == (
            3,
            "crash_loop",
            ["TASK-001"],
            None,
        )
        assert len(fleet.events("restarted")) == 2
        (notice,) = wait_for(lambda: feishu.messages)
        assert "worker-1 suspended: killed by SIGKILL" in notice.title
        for part in ("Category: unknown", down["diagnosis"]["fixes"][0], "agent-console resume worker-1"):
            assert part in notice.text
        report = wait_for(lambda: fleet.list("incidents")[0]["report"])
        assert "agent-console resume worker-1" in (fleet.root / report).read_text()
        task = wait_for(lambda: next(fleet.root.glob("tasks/blocked/TASK-002.md"), None))
        assert "[System fault] Agent worker-1 keeps crashing" in task.read_text()
        assert (fleet.root / "decisions/incidents/README.md").exists()
        assert fleet.run("start", "worker-1").code == 1

        assert "verified; INC-1 is closed" in fleet.ok("resume", "worker-1").out
        assert fleet.states() == {"worker-1": "working"}
        assert [incident["status"] for incident in fleet.list("incidents")] == ["closed"]
        wait_for(lambda: (fleet.root / "tasks/done/TASK-002.md").exists() and not task.exists())
        wait_for(lambda: "worker-1 recovered" in feishu.messages[-1].title)
        assert len(feishu.messages) == 2
        assert feishu.url not in fleet.monitor_log()
        fleet.ok("monitor", "stop", "--agents")
        wait_for(lambda: not fleet.processes(), "the monitor and its agents to end")


def test_docker_kill_is_a_crash_and_docker_stop_is_not(fleet, any_engine):
    for name in ("box", "other"):
        any_engine.create(name)
    fleet.configure(QUICK + "[agents.a]\ncontainer = 'box'\n[agents.b]\ncontainer = 'other'")
    fleet.start_monitor(env={"DOCKER_HOST": any_engine.host})
    wait_for(lambda: any_engine.status("other") == "running")
    any_engine.wait_ready("other")
    any_engine.stop("other")
    for _ in range(3):
        wait_for(lambda: any_engine.status("box") == "running")
        any_engine.kill("box")
    assert fleet.wait_state("a", "suspended")["crashes"] == 3
    assert fleet.wait_state("b", "stopped")["crashes"] == 0
    fleet.ok("resume", "a")
    any_engine.go_away()
    assert fleet.wait_state("a", "unknown")["needs_attention"]
    any_engine.come_back()
    fleet.wait_state("a", "working")


def test_a_resume_that_dies_again_fails_with_the_new_evidence(fleet):
    fleet.configure('language = "zh"\n' + QUICK.replace("0.5s", "2s", 1) + agent("a", NEEDS_KEY))
    fleet.start_monitor()
    fleet.wait_state("a", "suspended")
    task = wait_for(lambda: next(fleet.root.glob("tasks/blocked/*.md"), None))
    assert "[系统故障] Agent a 反复崩溃 - 需要用户介入" in task.read_text()
    ran = fleet.run("resume", "a")
    assert (ran.code, "Missing environment variable: API_KEY" in ran.err) == (1, True)
    fleet.wait_state("a", "suspended")
    assert [incident["status"] for incident in fleet.list("incidents")] == ["closed", "open"]


def test_a_crowd_with_one_cause_shares_a_notice_and_resumes_by_waves(fleet):
    names = [f"w{number}" for number in range(6)]
    with FeishuServer() as feishu:
        fleet.configure(
            QUICK.replace("0.5s", "1.5s", 1)
            + "".join(agent(name, NEEDS_KEY) for name in names)
            + feishu.config
        )
        fleet.start_monitor()
        (notice,) = wait_for(lambda: feishu.messages)
        assert notice.title.startswith("6 agents suspended: API_KEY")
        ran = fleet.run("resume", *names)
        assert (ran.code, ran.err.count("was not resumed: w0 had the same cause")) == (1, 5)
        assert [event["agent_id"] for event in fleet.events("resume")] == ["w0"]
        fleet.wait_state("w0", "suspended")
        fleet.write("key", "")
        assert [outcome["ok"] for outcome in fleet.list("resume", *names)] == [True] * 6
        assert set(fleet.states().values()) == {"working"}


@pytest.mark.parametrize(
    "entry",
    [
        "command = 'no-such-program'",
        "command = 'true'\ncwd = 'nowhere'",
        "command = 'true'\nuser = 'no-such-user'",
        "command = 'true'\nenv = {KEY = '${NOT_SET_ANYWHERE}'}",
    ],
)
def test_an_agent_that_cannot_start_is_a_config_incident(fleet, entry):
    fleet.configure(f"[agents.a]\n{entry}")
    assert [decision["action"] for decision in fleet.list("monitor", "--once")] == ["started", "suspended"]
    (incident,) = fleet.list("incidents")
    assert (incident["diagnosis"]["category"], (fleet.root / incident["report"]).exists()) == ("config", True)
    assert "Traceback" not in fleet.monitor_log()


def test_a_provider_limit_pauses_without_counting(fleet):
    limited = (
        """['sh', '-c', 'echo "API Error: 429 Too Many Requests. Please try again in 20 minutes."; exit 1']"""
    )
    fleet.configure(agent("a", limited))
    fleet.start_monitor()
    paused = fleet.wait_state("a", "paused")
    assert (paused["reason"], paused["crashes"], paused["needs_attention"]) == ("provider_limit", 0, False)
    assert "19m left" in paused["summary"]


def test_secrets_stay_out_of_agents_reports_and_the_analyst(fleet):
    leaky = """['sh', '-c', 'env; echo "my word is $OWN_TOKEN"; exit 1']"""
    analyst = "analyst_command = ['sh', '-c', 'echo The model saw:; cat']\n"
    with FeishuServer() as feishu:
        notify = "[[notify]]\nkind = 'feishu'\nurl = '${HOOK}'\nsecret = '${SIGNING}'\n"
        fleet.configure(analyst + "[policy]\ncrash_limit = 1\n" + agent("a", leaky) + notify)
        fleet.start_monitor(env={"HOOK": feishu.url, "SIGNING": feishu.secret, "OWN_TOKEN": "plain-old-word"})
        report = (
            fleet.root / wait_for(lambda: [i["report"] for i in fleet.list("incidents") if i["report"]])[0]
        )
        wait_for(lambda: "The model saw:" in report.read_text() and feishu.messages)
    raw_log = (fleet.root / ".agent-console/logs/a.log").read_text()
    assert "plain-old-word" in raw_log
    assert feishu.url not in raw_log and feishu.secret not in raw_log
    stored = [report, *fleet.root.glob("tasks/*/*.md"), *fleet.root.glob(".agent-console/console.db*")]
    assert not any(b"plain-old-word" in path.read_bytes() for path in stored)


def test_a_failing_analyst_costs_nothing(fleet):
    fleet.configure("analyst_command = 'false'\n[agents.a]\ncommand = 'no-such-program'")
    fleet.ok("monitor", "--once")
    assert (fleet.root / fleet.list("incidents")[0]["report"]).exists()
    assert (len(fleet.events("analyse_failed")), fleet.status()["warnings"]) == (1, [])


def test_a_fix_in_the_config_needs_a_reload_and_an_interrupted_resume_still_closes_the_incident(fleet):
    fleet.configure(QUICK + agent("a", "'no-such-program'"))
    fleet.start_monitor()
    fleet.wait_state("a", "suspended")
    fleet.configure(QUICK + agent("a"))
    assert "monitor reload" in fleet.run("resume", "a").err
    fleet.ok("monitor", "reload")
    fleet.ok("resume", "a", "--no-wait")
    fleet.ok("stop", "a")
    fleet.ok("start", "a")
    wait_for(lambda: fleet.list("incidents")[0]["status"] == "closed")


@pytest.mark.parametrize("padding", [0, 1500])
def test_the_evidence_from_a_json_stream_is_readable(fleet, padding):
    event = {
        "type": "result",
        "session_id": "s",
        "is_error": True,
        "result": "API Error: 401 Invalid API key",
        "usage": [0] * (padding // 3),
    }
    fleet.write("stream", json.dumps(event) + "\n")
    fleet.configure("[policy]\ncrash_limit = 1\n" + agent("a", "['sh', '-c', 'cat stream; exit 1']"))
    fleet.start_monitor()
    diagnosis = fleet.wait_state("a", "suspended")["diagnosis"]
    assert (diagnosis["category"], diagnosis["evidence"]) == (
        "config",
        "ERROR: API Error: 401 Invalid API key",
    )
