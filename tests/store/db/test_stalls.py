"""No suspended command and no reader holds up a writer."""

import ast
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import console
from store.records.agents import Agent
from tests.support.fleet import T0
from tests.support.waiting import wait_for

WRITER = """if True:
    import sys, threading
    from pathlib import Path
    from store.clock import Clock
    from store.db.opening import database_at
    from store.db.store import Store
    from store.files.holding import defer_suspension
    from store.records.agents import Agent

    def write():
        with Store(database_at(sys.argv[1], Path.cwd(), Clock(), True), Clock()).write() as tx:
            tx.put(Agent("written", "h", tx.now))
            print(flush=True)
            sys.stdin.readline()

    defer_suspension()
    write() if sys.argv[2] == "main" else threading.Thread(target=write).start()
    threading.Event().wait()
"""


def put(store, name):
    with store.write() as tx:
        tx.put(Agent(name, "h", T0))


def wait_stopped(process):
    wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)


@contextmanager
def in_mid_write(location, thread="main"):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # In a group of its own, as a shell starts it: the kernel drops these signals for an orphaned group.
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, location, thread], process_group=0, **pipes
    ) as writer:
        try:
            writer.stdout.readline()
            yield writer
        finally:
            writer.kill()


@pytest.mark.parametrize(
    ("number", "thread"),
    [
        (signal.SIGTSTP, "main"),
        (signal.SIGTSTP, "worker"),
        (signal.SIGTTIN, "worker"),
        (signal.SIGTTOU, "main"),
    ],
)
def test_a_stop_waits_for_the_commit(location, open_store, number, thread):
    store = open_store(location)
    with in_mid_write(location, thread) as writer:
        writer.send_signal(number)
        os.write(writer.stdin.fileno(), b"\n")
        wait_stopped(writer)
        put(store, "next")
        assert store.fleet.agents.keys() == {"written", "next"}


def test_an_agent_restarts_while_forget_is_suspended(fleet, location):
    fleet.env["AGENT_CONSOLE_DB"] = location
    fleet.configure('[agents.worker]\ncommand = "sleep 600"\n')
    names = [f"old-{number}" for number in range(300)]
    for name in names:
        fleet.checkin(name)
    fleet.start_monitor()
    pid = fleet.wait_pid("worker")
    with fleet.spawn("forget", *names, stdout=subprocess.PIPE, process_group=0) as forget:
        try:
            forget.stdout.readline()
            forget.send_signal(signal.SIGTSTP)
            wait_stopped(forget)
            os.kill(pid, signal.SIGKILL)
            fleet.wait_pid("worker", other_than=pid)
            assert len(fleet.agents()) > 1
            forget.send_signal(signal.SIGCONT)
            forget.stdout.read()
            assert forget.wait() == 0
        finally:
            forget.kill()
    assert fleet.agents().keys() == {"worker"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who holds a lock")
def test_the_monitor_and_status_name_a_writer_that_got_sigstop(fleet):
    fleet.checkin("a")
    fleet.start_monitor()
    with in_mid_write(fleet.root / ".agent-console/console.db") as writer:
        writer.send_signal(signal.SIGSTOP)
        wait_stopped(writer)
        (warning,) = fleet.status()["warnings"]
        assert f"kill -CONT {writer.pid}" in warning["message"]
        wait_for(lambda: f"kill -CONT {writer.pid}" in fleet.monitor_log(), fleet.monitor_log)


def test_postgres_drops_a_writer_that_got_sigstop(postgres_url, open_store):
    store = open_store(postgres_url)
    with in_mid_write(postgres_url) as writer:
        writer.send_signal(signal.SIGSTOP)
        put(store, "next")
        assert store.fleet.agents.keys() == {"next"}


def test_a_long_reader_holds_up_no_write(open_store, tmp_path):
    store = open_store(tmp_path / "fleet.db")
    with closing(sqlite3.connect(tmp_path / "fleet.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM agents").fetchall()
        for number in range(12):  # past several automatic checkpoints
            with store.write() as tx:
                tx.texts[str(number)] = "x" * 1_000_000
        store.database.close()
        put(store, "next")
        assert reader.execute("SELECT count(*) FROM texts").fetchone() == (0,)
    assert "next" in open_store(tmp_path / "fleet.db").fleet.agents


def test_a_monitor_whose_output_nobody_reads_goes_on(fleet):
    fleet.configure('[agents.worker]\ncommand = "sleep 600"\n')
    unread, full = os.pipe()
    os.set_blocking(full, False)
    with suppress(BlockingIOError):
        while True:
            os.write(full, b"x")
    os.set_blocking(full, True)
    with open(unread), open(full, "w"):
        fleet.monitors.append(fleet.spawn("monitor", stderr=full))
        pid = fleet.wait_pid("worker")
        os.kill(pid, signal.SIGKILL)
        assert fleet.wait_pid("worker", other_than=pid)


def test_nothing_is_printed_or_yielded_inside_a_write():
    """Output can block for ever on a full pipe, and so can whoever receives a yield."""
    writes = [
        (path, block)
        for path in Path(console.__file__).parent.rglob("*.py")
        for block in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(block, ast.With) and any(".write()" in ast.unparse(item) for item in block.items)
    ]
    assert len(writes) > 10
    for path, block in writes:
        for node in ast.walk(block):
            assert not isinstance(node, ast.Yield | ast.YieldFrom), f"{path}:{node.lineno}"
            if isinstance(node, ast.Call):
                called = ast.unparse(node.func).partition(".")[0]
                assert called not in ("print", "say", "say_json", "complain"), f"{path}:{node.lineno}"
