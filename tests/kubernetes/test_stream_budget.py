"""Logs are opened no faster than the monitor can take them."""

import asyncio
import time

from console.runners.kubernetes.output import StreamBudget


def test_a_stalled_monitor_does_not_open_every_overdue_log_at_once():
    async def opened_after_a_stall():
        budget = StreamBudget()
        waiting = [asyncio.create_task(budget.wait_to_open()) for _ in range(20)]
        await asyncio.sleep(0)
        time.sleep(0.3)  # long enough for all their turns
        for _ in range(4):
            await asyncio.sleep(0)
        opened = sum(task.done() for task in waiting)
        await asyncio.gather(*waiting)
        return opened

    assert asyncio.run(opened_after_a_stall()) <= 3
