import os

import psutil
import pytest

from console.runners.process.table import PortableTable, is_alive


def move_boot_time(monkeypatch, seconds):
    real = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: real(process) + seconds)


@pytest.mark.parametrize("seconds", [2, -3600])
def test_a_process_is_still_itself_when_the_boot_time_moves(monkeypatch, seconds):
    table = PortableTable()
    process = table.find(os.getpid())
    move_boot_time(monkeypatch, seconds)
    assert is_alive(table, table.recall(process.pid, process.born))


@pytest.mark.parametrize(("seconds", "is_same"), [(2, True), (600, False)])
def test_a_date_from_the_first_release_is_recalled_if_it_is_near(monkeypatch, seconds, is_same):
    table, born = PortableTable(), f"{psutil.Process().create_time():.2f}"
    move_boot_time(monkeypatch, seconds)
    assert is_alive(table, table.recall(os.getpid(), born)) is is_same
