"""`status` as a running monitor answers it, beside what the command works out for itself."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest

from console.commands.answers import Answers
from console.monitor.upkeep import answering as server
from console.workspace import asking
from console.workspace.asking import GREETING, Inquiry
from console.workspace.options import Options
from store.known_secrets import known
from tests.support.fleet import CommandLineFleet
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(not asking.IS_SUPPORTED, reason="only Linux names the other end of a socket")
SOCKET = ".agent-console/monitor.sock"
NOBODY = 65534


def ask(fleet, *flags, database=None, **form):
    with closing(Inquiry(str(fleet.root), database)) as inquiry:
        return inquiry.ask("status", flags=flags, form=form)


def answered(fleet, *flags, **options):
    """A busy machine may make it miss the caller's patience."""
    return wait_for(lambda: ask(fleet, *flags, **options), fleet.monitor_log)["output"]


def steady(text):
    return re.sub(r'\d+s\b|"(last_pass_at|last_acted_at)": "[^"]*"| +', "", text)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(asking, "_GREETING_SECONDS", 20)
    monkeypatch.setattr(asking, "_ANSWER_SECONDS", 20)


@pytest.fixture
def served(fleet, patient):
    """The monitor's side alone, in this process. Nothing else takes in the files."""
    fleet.checkin("alpha", state="working")
    fleet.ok("status")
    with closing(Answers(Options(fleet.root))) as answers, server.answering(Options(fleet.root), answers):
        yield fleet


@contextmanager
def impostor(fleet, greeting):
    heard = []

    def serve():
        with listener.accept()[0] as connection:
            connection.sendall(greeting)
            heard.append(connection.recv(1 << 16))

    with socket.socket(socket.AF_UNIX) as listener:
        server._bind(listener, fleet.root / SOCKET)
        (thread := threading.Thread(target=serve)).start()
        yield heard
        thread.join()


def test_a_monitor_answers_as_the_command_would_and_nothing_heavy_is_imported(fleet):
    fleet.checkin("alpha", state="working", coherence=0.9, risk=0.1)
    fleet.checkin("数据", state="waiting", doing="may I?")
    fleet.task(1, "needs_input")
    monitor = fleet.start_monitor()
    for flags in ((), ("--json",), ("--ended", "--json")):
        own = fleet.run("--read-only", "status", *flags)
        assert steady(answered(fleet, *flags, is_utf8=False)) == steady(own.out)
        assert fleet.run("status", *flags).code == own.code == 3

    def imports_when_answered():
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        out, imports = fleet.spawn("status", env={"PYTHONPROFILEIMPORTTIME": "1"}, **options).communicate()
        assert "alpha" in out
        return "sqlalchemy" not in imports and imports

    assert not re.search(r"\| +(argparse|dataclasses|pathlib|socket)\n", wait_for(imports_when_answered))
    monitor.terminate()
    monitor.wait()
    assert not (fleet.root / SOCKET).exists()
    assert not (fleet.root / ".agent-console/console.db-wal").exists()


def test_what_was_written_just_before_is_in_the_answer(served):
    for number in range(1, 4):
        served.checkin(f"new-{number}", state="working")
        served.task(number, "needs_input")
        output = answered(served)
        assert f"new-{number}" in output
        assert re.search(rf"{number} tasks? awaiting an answer", output)


def test_a_session_that_has_just_changed_is_in_the_answer(served):
    record = Path.home() / ".claude/sessions/1.json"
    record.parent.mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as program:
        session = {"pid": program.pid, "sessionId": "abcdef123", "cwd": str(served.root), "entrypoint": "cli"}
        for status, state in (("busy", "working"), ("idle", "idle"), ("busy", "working")):
            record.write_text(json.dumps(session | {"status": status}))
            agents = json.loads(answered(served, "--json"))["agents"]
            assert [agent["state"] for agent in agents if agent["id"] != "alpha"] == [state]


def test_an_edited_config_shows_at_once(fleet):
    fleet.start_monitor()
    answered(fleet)
    fleet.configure('[policy]\nactivity_timeout = "1h"\n')
    assert ask(fleet) is None
    assert "changed since the monitor read it" in fleet.run("status").out


def test_the_answer_has_the_callers_width_colours_and_encoding(served):
    served.checkin("数据", state="working")
    served.crash_history("coder-1", [datetime.now(UTC)], suspended=True)
    assert "\x1b[" not in answered(served)
    assert "\x1b[31;1m" in answered(served, columns=200, has_colour=True)
    assert "…" not in answered(served)
    assert len(answered(served, columns=50).splitlines()[1]) == 50
    assert "数据" in answered(served, "--json")
    assert answered(served, "--json", is_utf8=False).isascii()


def test_the_callers_secrets_are_masked_and_not_kept(fleet):
    fleet.configure('[agents.talker]\ncommand = ["sh", "-c", "echo I saw plumtree42; exec sleep 600"]\n')
    fleet.start_monitor()
    wait_for(lambda: "I saw plumtree42" in answered(fleet, "--json"))
    known.learn(["plumtree42"])
    assert "I saw ***" in answered(fleet, "--json")
    known.__init__()
    assert "I saw plumtree42" in answered(fleet, "--json")


@pytest.mark.parametrize("name", ["TZ", "HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "AGENT_CONSOLE_HOST"])
def test_a_caller_who_would_see_something_else_is_declined(served, monkeypatch, name):
    assert ask(served)
    monkeypatch.setenv(name, "/elsewhere")
    assert ask(served) is None


@pytest.mark.parametrize("flags", [("--read-only",), ("--now", "2030-01-01T00:00:00Z"), ("--db", "other.db")])
def test_flags_that_change_the_look_are_never_answered(fleet, patient, monkeypatch, flags):
    fleet.checkin("alpha")
    monkeypatch.chdir(fleet.root.parent)
    with server.answering(Options(fleet.root), lambda *_: {"code": 0, "output": "from the monitor"}):
        assert fleet.run("status").out == "from the monitor"
        assert "alpha" in fleet.run(*flags, "status").out
        assert fleet.run("--home", "status").code == 2
        assert fleet.run("status", "--nonsense").code == 2


def test_a_monitor_whose_code_was_replaced_declines(fleet, patient, monkeypatch, tmp_path):
    fleet.checkin("alpha")
    (source := tmp_path / "module.py").write_text("old")
    assert asking.__file__ in server._source_files()
    monkeypatch.setattr(server, "_source_files", lambda: [str(source)])
    with server.answering(Options(fleet.root), lambda *_: {"code": 0}):
        assert ask(fleet)
        wait_for(lambda: source.write_text("new") and ask(fleet) is None)


def test_a_frozen_monitor_is_reported_and_a_dead_ones_socket_is_harmless(fleet):
    fleet.checkin("alpha", state="working")
    monitor = fleet.start_monitor()
    answered(fleet)
    monitor.send_signal(signal.SIGSTOP)
    frozen = fleet.run("status")
    assert "alpha" in frozen.out
    assert "the monitor does not answer" in frozen.err
    monitor.kill()
    monitor.wait()
    assert (fleet.root / SOCKET).is_socket()
    dead = fleet.run("status")
    assert "alpha" in dead.out
    assert dead.err == ""
    fleet.start_monitor()
    assert "alpha" in answered(fleet)


def test_a_long_path_is_answered_and_a_copy_is_not(tmp_path, patient):
    fleet = CommandLineFleet(tmp_path / ("long" * 50))
    fleet.checkin("alpha")
    fleet.ok("status")
    with server.answering(Options(fleet.root), Answers(Options(fleet.root))):
        assert "alpha" in answered(fleet)
        for name, flags in (("copy", "-a"), ("linked", "-al")):
            subprocess.run(["cp", flags, fleet.root, tmp_path / name], check=True)
            assert ask(CommandLineFleet(tmp_path / name)) is None
            shutil.rmtree(tmp_path / name)


def test_bad_questions_and_silent_callers_stop_no_other_answer(served, monkeypatch):
    monkeypatch.chdir(served.root)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(SOCKET)
        for line in (b"\xff\n", b"[]\n", b'{"caller": 1}\n', b"[" * 5000 + b"\n"):
            with socket.socket(socket.AF_UNIX) as caller:
                caller.connect(SOCKET)
                caller.sendall(line)
                assert caller.makefile("rb").read() == GREETING
        assert ask(served, "--help") is None
        assert "alpha" in answered(served)


def test_another_program_at_the_socket_is_told_nothing(fleet, patient):
    fleet.checkin("alpha")
    with impostor(fleet, b"220 ready\n") as heard:
        assert ask(fleet) is None
    assert heard == [b""]


@pytest.mark.needs_root
def test_neither_side_speaks_to_another_user(served):
    def as_nobody(source):
        setup = f"import os, socket; os.chdir({str(served.root / '.agent-console')!r}); os.setuid({NOBODY})\n"
        script = f"{setup}s = socket.socket(socket.AF_UNIX)\n{source}"
        return subprocess.Popen([sys.executable, "-uc", script], stdout=subprocess.PIPE, text=True)

    assert (served.root / SOCKET).stat().st_mode & 0o777 == 0o600
    for path in (served.root / SOCKET, served.root / ".agent-console"):
        path.chmod(0o777)
    with as_nobody("s.connect('monitor.sock'); print(s.recv(99))") as caller:
        assert caller.stdout.read() == "b''\n"
    with as_nobody(
        "os.unlink('monitor.sock'); s.bind('monitor.sock'); s.listen(); print(); c, _ = s.accept()\n"
        f"try: c.send({GREETING!r}); print(len(c.recv(99)))\nexcept OSError: print(0)"
    ) as other:
        other.stdout.readline()
        assert (served.root / SOCKET).stat().st_uid == NOBODY != os.geteuid()
        assert ask(served) is None
        assert other.stdout.read() == "0\n"
