"""The real programs as a person runs them: interactive, in the panes of a tmux server inside the rig."""

import json
import shlex
from contextlib import suppress

from tests.support.waiting import wait_for

_READY = {"claude": " mode on", "codex": "scripted"}
_TRUST = "Trust all and continue"
_FLAGS = {
    "claude": ["--permission-mode", "default"],
    "codex": ["--ask-for-approval", "on-request", "--sandbox", "read-only"],
}


class Panes:
    def __init__(self, rig):
        self.rig = rig
        self._socket = str(rig.home / "tmux")
        self._count = 0
        settings = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy-chat"], "rejected": []},
            "projects": {str(rig.project): {"hasTrustDialogAccepted": True}},
        }
        (rig.home / ".claude.json").write_text(json.dumps(settings))

    def tmux(self, *arguments):
        ran = self.rig.run(["tmux", "-S", self._socket, "-f", "/dev/null", *arguments], "chat")
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def open(self, *command, width=100, height=30):
        """A pane whose shell outlives the command."""
        self._count += 1
        line = f"{shlex.join(map(str, command))}; sleep 3600"
        size = ("-x", str(width), "-y", str(height))
        name = f"s{self._count}"
        return Pane(
            self, self.tmux("new-session", "-dP", "-F", "#{pane_id}", "-s", name, *size, line).strip()
        )

    def start(self, program, *flags, before=()):
        pane = self.open(*before, program, *_FLAGS[program], *flags)
        wait_for(lambda: _READY[program] in pane.screen() or _TRUST in pane.screen(), pane.screen)
        if _TRUST in pane.screen():
            pane.press("2", "Enter")
        pane.wait_for(_READY[program])
        return pane


class Pane:
    def __init__(self, panes, pane_id):
        self.id = pane_id
        self._tmux = panes.tmux

    def screen(self):
        return self._tmux("capture-pane", "-p", "-t", self.id)

    def wait_for(self, text):
        wait_for(lambda: text in self.screen(), lambda: f"{text!r} in:\n{self.screen()}")

    def press(self, *keys):
        self._tmux("send-keys", "-t", self.id, *keys)

    def choose(self, key, dialog):
        """A dialog ignores keys for a moment after it opens."""
        self.wait_for(dialog)
        for _ in range(10):
            self.press(key)
            with suppress(AssertionError):
                return wait_for(lambda: dialog not in self.screen(), timeout=2)
        raise AssertionError(self.screen())

    def type(self, text):
        self._tmux("set-buffer", "--", text, ";", "paste-buffer", "-p", "-d", "-t", self.id)
        end = "".join(text.split())[-20:]  # wherever the prompt wraps it
        wait_for(lambda: end in "".join(self.screen().split()), lambda: f"{end!r} in:\n{self.screen()}")
        self.press("Enter")
