"""OpenSSH's real server on a loopback port, with keys, a config and a home of its own."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.fleet import PROGRAM
from tests.support.waiting import wait_for

SSHD = "/usr/sbin/sshd"


class PrivateSshd:
    """`bin` holds an `ssh` that reads only our config, since the real one ignores HOME.

    Its hosts: `server`; `locked`, where the key is refused; `stranger`, whose host key is unknown; `closed`.
    """

    def __init__(self, folder):
        if not os.path.exists(SSHD):
            pytest.skip("Debian's openssh-server is not installed")
        self.folder, self.home, self.bin = folder, folder / "home", folder / "bin"
        for each in (self.home / ".local/bin", self.bin):
            each.mkdir(parents=True)
        (self.home / ".local/bin/agent-console").symlink_to(PROGRAM)
        for key in ("host", "user", "wrong"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        self._closed = socket.socket()  # bound and not listening, so that nobody else has the port
        self._closed.bind(("127.0.0.1", 0))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self._write_configs()
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # as its service would
        log = folder / "sshd.log"
        self._server = subprocess.Popen([SSHD, "-D", "-f", folder / "sshd_config", "-E", log], env={})
        wait_for(lambda: log.exists() and "listening" in log.read_text(), log.read_text)

    def _write_configs(self):
        folder = self.folder
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nPidFile none\nUsePAM no\n"
            f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nPermitUserRC no\nPrintLastLog no\n"
            f"MaxStartups 50\nSetEnv HOME={self.home} PATH=/usr/bin:/bin LANG=C.UTF-8 "
            f"DOCKER_HOST=unix://{folder}/no-engine.sock\n"
        )
        (folder / "known_hosts").write_text(f"server {(folder / 'host.pub').read_text()}")
        (folder / "ssh_config").write_text(
            f"Host locked\nIdentityFile {folder}/wrong\nHost * !locked\nIdentityFile {folder}/user\n"
            f"Host stranger\nHostKeyAlias stranger\nHost closed\nPort {self._closed.getsockname()[1]}\n"
            f"Host *\nHostName 127.0.0.1\nPort {self.port}\nUser {getpass.getuser()}\nHostKeyAlias server\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nUpdateHostKeys no\n"
            f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
        )
        self._script(self.bin / "ssh", f'exec {shutil.which("ssh")} -F {folder}/ssh_config "$@"')

    def program(self, name, script):
        """Something to run on the server in place of agent-console."""
        return self._script(self.home / name, script)

    @staticmethod
    def _script(path, script):
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def close(self):
        server = psutil.Process(self._server.pid)
        for process in (*server.children(recursive=True), server):
            with suppress(psutil.Error):
                process.kill()
        self._server.wait()
        self._closed.close()
