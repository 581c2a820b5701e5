"""Workspaces on a server, through the real ssh and sshd."""

import json
import shlex
import subprocess

import psutil

from console.overview import keeping, running
from tests.overview.test_local import listed, troubled
from tests.support.waiting import wait_for


def keep(name, where, program=None):
    keeping.keep(keeping.place_at(where, program and str(program)), name)


def printing(sshd, name, status, code=0):
    return sshd.program(name, f"echo Welcome; printf '%s\\n' {shlex.quote(status)}; exit {code}")


def test_a_path_is_only_ever_a_path(fleet, sshd):
    name = '-C it\'s $(touch ran); `touch ran` "x"'
    troubled(sshd.home / name)
    assert "is listed as prod" in fleet.ok("workspaces", "add", f"server:~/{name}", "--name", "prod").out
    ran = fleet.run("status", "--all", "--json")
    assert ran.code == 3
    assert [(agent["workspace"], agent["state"]) for agent in ran.json["agents"]] == [("prod", "suspended")]
    assert ran.json["workspaces"][0]["ssh"] == "server"
    assert not (sshd.home / "ran").exists()


def test_each_way_of_failing_is_named_and_nothing_prompts(fleet, sshd, monkeypatch):
    monkeypatch.setattr(running, "LARGEST_ANSWER", 1 << 20)
    monkeypatch.setenv("SSH_ASKPASS", str(sshd.program("ask", f"touch {sshd.home}/asked")))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    for host in ("locked", "stranger", "closed"):
        keep(host, f"{host}:/x")
    keep("gone", f"server:{sshd.home}/nothing")
    keep("missing", "server:/a", sshd.home / "nothing")
    keep("flood", "server:/b", sshd.program("flood", "exec yes"))
    monkeypatch.setattr(running, "_MOST_VALUES", 60_000)
    keep("crowd", "server:/c", printing(sshd, "crowd", json.dumps({"agents": [{}] * 40_000})))
    for number, status in enumerate(("hello", '{"agents": [1]}', '{"agents": ' + "[" * 50_000)):
        keep(f"junk-{number}", f"server:/{number}", printing(sshd, f"junk-{number}", status))
    found = listed(fleet)
    for name, state, cause in [
        ("locked", "unreachable", "Permission denied"),
        ("stranger", "unreachable", "Host key verification failed"),
        ("closed", "unreachable", "Connection refused"),
        ("gone", "gone", "workspaces remove gone"),
        ("missing", "failing", "--program"),
        ("flood", "failing", "over 1 MiB"),
        ("crowd", "failing", "over 60,000 values"),
        *((f"junk-{number}", "failing", "is not that of") for number in range(3)),
    ]:
        assert (found[name]["state"], found[name]["reachable"]) == (state, False), name
        assert cause in found[name]["problem"]
    assert not (sshd.home / "asked").exists()


def test_what_a_server_says_stays_text(fleet, sshd):
    agent = {
        "id": "a\x1b]0;owned\x07\n1",
        "state": ["\x1b[2J"],
        "summary": "key sk-ant-api03-" + "a1B2" * 10 + "\u202e\ud800",
        "needs_attention": True,
        "risk": float("nan"),
        "workspace": "another",
        "\x1b[2J": 1,
    }
    keep("old", "server:/x", printing(sshd, "old", json.dumps({"agents": [agent]}), code=3))
    as_text, as_json = fleet.run("status", "--all"), fleet.run("status", "--all", "--json")
    for unwanted in ("\x1b", "\\u001b", "a1B2", "\u202e", "NaN", "another"):
        assert unwanted not in as_text.out + as_json.out
    assert "old: it runs an older release" in as_text.out
    assert as_json.json["workspaces"][0]["needs_attention"] == 1


def test_a_slow_one_delays_no_other_and_leaves_no_ssh_behind(fleet, sshd):
    keep("slow", "server:/x", sshd.program("slow", "while echo; do sleep 0.2; done"))
    keep("quick", "server:/y", printing(sshd, "quick", '{"agents": [{"id": "a-1"}], "brake": null}'))
    with fleet.spawn("status", "--all", stdout=subprocess.PIPE, text=True) as status:
        assert any("a-1" in line for line in iter(status.stdout.readline, ""))
        waiting = psutil.Process(status.pid).children()
        assert waiting, "the slow one is still being asked"
        assert status.stdout.read() == "slow is slow: no answer within 10 s\n"
    assert status.returncode == 3
    wait_for(lambda: not any(process.is_running() for process in waiting))
