"""Attaching, against a tmux server of our own."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress

import pytest

from console.effects.panes import attach_command
from store.records.sessions import TmuxPane
from tests.support.waiting import wait_for


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_a_slow_detach_leaves_the_server_alive_and_no_view_behind():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def tmux(*words):
            command = ["tmux", "-S", f"{folder}/s", "-f", os.devnull, *words]
            return subprocess.run(command, capture_output=True, text=True).stdout.split()

        tmux("new-session", "-d", "-s", "own", "sleep 600")
        try:
            attach = attach_command(TmuxPane(f"{folder}/s", "%0", "own"))
            script = f"{folder}/attach"
            with open(script, "w") as file:
                file.write(shlex.join(attach))
            tmux("new-session", "-d", "-s", "operator", f"sh {script}; sleep 600")
            pid, name = wait_for(lambda: tmux("list-clients", "-F", "#{client_pid} #{client_name}"))
            os.kill(int(pid), signal.SIGSTOP)
            tmux("detach-client", "-t", name)
            tmux("list-sessions")  # a command that ends now makes tmux look for unattached sessions
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGCONT)
            wait_for(lambda: len(tmux("list-sessions", "-F", "#S")) < 3)
            assert tmux("list-sessions", "-F", "#S") == ["operator", "own"]
        finally:
            tmux("kill-server")
