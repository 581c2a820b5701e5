"""Vital signs of an agent on another host."""

from tests.support.waiting import wait_for


def test_another_host_sees_its_last_line_and_no_figures(hosts):
    here, there = hosts
    command = there.script("worker", "import time\nprint('fetched page 3')\ntime.sleep(600)")
    there.configure(f'[agents.worker]\ncommand = {command}\nhost = "b"\n')
    there.start_monitor()
    wait_for(lambda: (here.agent("worker") or {}).get("last_output") == "fetched page 3")
    seen = here.agent("worker")
    assert seen["last_output_at"] == there.agent("worker")["last_output_at"]
    assert seen["memory_bytes"] is None
    assert seen["cpu_percent"] is None
