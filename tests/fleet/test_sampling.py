"""Vital signs of real scripts, as the commands and the console show them."""

import json
import os
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from console.fleet import sampling
from console.runners.measuring import Measurement
from console.ui import sign_watch
from store.sizes import MEGABYTE
from tests.support.fleet import CommandLineFleet
from tests.support.waiting import wait_for
from tests.ui.driver import ConsoleDriver

KEY = "correct-horse-battery"
SPINS = "import os, time\nprint('solving')\nwhile not os.path.exists('spin'): time.sleep(0.01)\n"
SPINS += "while os.path.exists('spin'): pass\ntime.sleep(600)"
LEAKS = "import os, time\nkept = []\nwhile True:\n    time.sleep(0.05)\n"
LEAKS += "    if os.path.exists('leak'): kept.append(b'x' * (1 << 20))"
TICKS = "import os, time\nfor n in range(7):\n    while not os.path.exists(f'tick-{n}'): time.sleep(0.05)\n"
TICKS += "    time.sleep(0.15)\n    print('tick', n)"
SLEEPS = (
    "import time\nheld = b'x' * (30 << 20)\nprint('10%\\r\\x1b[1m20%\\x1b[0m [b]', end='')\ntime.sleep(600)"
)


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    with closing(CommandLineFleet(tmp_path_factory.mktemp("scripts"))) as fleet:
        sleeps = json.dumps([*json.loads(fleet.script("sleeps", SLEEPS)), "--token", "abc def", KEY])
        fleet.configure(
            '[policy]\nstable_after = "0s"\n'
            f'[agents.sleeps]\ncommand = {sleeps}\nenv = {{ API_KEY = "{KEY}" }}\n'
            f"[agents.spins]\ncommand = {fleet.script('spins', SPINS)}\n"
            f"[agents.ticks]\ncommand = {fleet.script('ticks', TICKS)}\n"
            f"[agents.leaks]\ncommand = {fleet.script('leaks', LEAKS)}\n"
        )
        fleet.checkin("outsider")
        fleet.start_monitor()
        wait_for(lambda: fleet.agent("sleeps")["last_output"] and fleet.agent("spins")["last_output"])
        yield fleet


@pytest.mark.parametrize("flags", [(), ("--read-only",)])
def test_one_look_gives_the_figures(scripts, flags):
    agent = scripts.list(*flags, "show", "sleeps")
    assert agent["runner"] == "process"
    assert agent["cpu_percent"] == 0
    assert 30 < agent["memory_bytes"] / MEGABYTE < 50
    assert agent["last_output"] == "20% [b]"
    assert datetime.now(UTC) - datetime.fromisoformat(agent["last_output_at"]) < timedelta(minutes=2)


def test_one_look_sees_a_script_spin(scripts):
    process = psutil.Process(scripts.agent("spins")["pid"])

    def shows_its_share():
        """A busy machine gives it only part of a core."""
        process.cpu_percent()
        shown = scripts.agent("spins")["cpu_percent"]
        share = process.cpu_percent()
        return share > 3 and share / 2 < shown < min(share * 2, 120)

    flag = scripts.write("spin", "")
    try:
        wait_for(shows_its_share)
    finally:
        flag.unlink()


@pytest.mark.parametrize(
    ("age", "used", "interval"),
    [(0.05, 0, None), (0.05, 0.01, None), (2, 0.5, 2), (2, -1, None), (60, 0.01, None), (60, 0, 3)],
)
def test_an_earlier_reading_serves_if_it_is_recent_or_no_cpu_was_used_since(age, used, interval):
    baseline = sampling._baseline([Measurement(100 - age, 5 - used, 0)], Measurement(100, 5, 0))
    assert (baseline and 100 - baseline.at) == interval


def test_the_command_is_masked(scripts):
    assert scripts.agent("sleeps")["command"].endswith("sleeps.py --token '***' '***'")
    assert KEY not in scripts.ok("show", "sleeps").out


def test_what_is_unknown_is_null(scripts):
    outsider = scripts.agent("outsider")
    for key in ("runner", "command", "cpu_percent", "memory_bytes", "last_output_at"):
        assert outsider[key] is None, key
    assert scripts.agent("leaks")["last_output_at"] is None


def test_another_time_gets_nothing_of_the_present(scripts):
    agent = scripts.agent("sleeps", now=datetime.now(UTC) - timedelta(hours=1))
    assert agent["memory_bytes"] is None
    assert agent["last_output"] is None


def test_status_leaves_out_empty_columns(scripts):
    assert scripts.run("status").out.split("\n")[0].split() == [
        "AGENT",
        "STATE",
        "FOR",
        "CPU",
        "MEM",
        "OUTPUT",
        "WHY",
    ]


async def test_the_console_names_a_leak_and_a_hang(scripts, monkeypatch):
    monkeypatch.setattr(sign_watch, "_SAMPLE_SECONDS", 0.1)
    monkeypatch.setattr(sampling, "_POINT_SECONDS", 0.1)
    monkeypatch.setattr("console.rules.symptoms._SILENT_AFTER", timedelta(seconds=1))
    monkeypatch.setattr("console.rules.symptoms._MOST_UNEVEN", 1000)  # a loaded machine keeps no time
    os.utime(scripts.root / ".agent-console/logs/sleeps.log", (time.time() - 60,) * 2)
    # A hang must outlast the longest silence seen, so the wait for the first tick is kept out of sight.
    scripts.write("tick-0", "")
    wait_for(lambda: scripts.agent("ticks")["last_output"])
    flag, operator = scripts.root / "leak", ConsoleDriver(scripts.root)
    try:
        await operator.open()
        for number in range(6):
            scripts.write(f"tick-{number}", "")
            await operator.see_row("ticks", f"tick {number}")
        flag.touch()
        await operator.see_row("leaks", "leaking?")
        await operator.select("leaks")
        await operator.see("R restarts it; in the config (E), max_memory")
        flag.unlink()
        await operator.see_row("sleeps", "silent")
        await operator.see_row("ticks", "hung?")
        assert operator.screen.count("hung?") == 1
        await operator.select("sleeps")
        await operator.see("20% [b]", "1 process", "--token")
    finally:
        flag.unlink(missing_ok=True)
        await operator.leave()
