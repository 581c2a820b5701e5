"""A real Docker or Podman engine of our own, with its own socket and storage. It needs root.

with PrivateDocker() as engine:   # started, and it has the image `busybox`
    engine.cli("create", "--name", "a", "--network", "none", "busybox", "sleep", "600")
    engine.restart()              # give engine.host to the monitor as DOCKER_HOST
"""

import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.waiting import wait_for

IMAGE = "busybox"
_BUSYBOX = "/bin/busybox"


class _PrivateEngine:
    program = ""

    def __init__(self):
        assert os.geteuid() == 0, "a private engine needs root"
        assert shutil.which(self.program), f"{self.program} is not installed"
        assert os.path.exists(_BUSYBOX), "busybox-static is not installed"
        self.folder = Path(tempfile.mkdtemp(prefix="engine-", dir="/tmp"))  # a socket's path must be short
        self.path = str(self.folder / "docker.sock")
        self.host = f"unix://{self.path}"
        self._env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        self._daemon = None

    def __enter__(self):
        try:
            self.start()
            self.cli("import", self._pack_image(), f"docker.io/library/{IMAGE}:latest")
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def start(self, *flags):
        """Start the engine unless it runs, and wait until it answers."""
        if self._daemon is None:
            self._daemon = self._spawn(*self._command(), *flags)
            wait_for(self._answers, lambda: f"the engine:\n{(self.folder / 'log').read_text()}", 60)

    def stop(self, how=signal.SIGTERM):
        """SIGTERM is the orderly way, and SIGKILL a crash."""
        if daemon := self._daemon:
            self._daemon = None
            daemon.send_signal(how)
            daemon.wait(60)

    def restart(self, *flags, how=signal.SIGTERM):
        self.stop(how)
        self.start(*flags)

    def cli(self, *arguments):
        """Run the `docker` command on this engine, and give its output."""
        command = ["docker", "--host", self.host, *map(str, arguments)]
        done = subprocess.run(command, env=self._env, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def remove_containers(self):
        self.start()
        for container in self.cli("ps", "--all", "--quiet").split():
            with suppress(AssertionError):  # it removed itself, or is not paused
                self.cli("unpause", container)
            with suppress(AssertionError):
                self.cli("rm", "--force", container)

    def close(self):
        try:
            self.remove_containers()
        finally:
            self._shut_down()
            wait_for(lambda: not self._helpers(), self._helpers)
            mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
            for mount in sorted(mounts, reverse=True):
                if mount.startswith(f"{self.folder}/"):
                    subprocess.run(["umount", "--lazy", mount], check=False)
            shutil.rmtree(self.folder)

    def _shut_down(self):
        self.stop()

    def _helpers(self):
        """The command lines of what the engine started and has yet to end, such as Podman's cleaners."""
        commands = (" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
        return [command for command in commands if f"{self.folder}/" in command]

    def _command(self):
        raise NotImplementedError

    def _spawn(self, *command):
        with open(self.folder / "log", "ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _answers(self):
        assert self._daemon.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx.HTTPError), httpx.Client(transport=httpx.HTTPTransport(uds=self.path)) as client:
            return client.get("http://docker/_ping").is_success
        return False

    def _pack_image(self):
        applets = subprocess.check_output([_BUSYBOX, "--list"], text=True).split()
        with tarfile.open(self.folder / "image.tar", "w", dereference=True) as image:
            image.add(_BUSYBOX, "bin/busybox")
            for applet in set(applets) - {"busybox"}:
                link = tarfile.TarInfo(f"bin/{applet}")
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                image.addfile(link)
        return image.name


class PrivateDocker(_PrivateEngine):
    """`start` and `restart` take dockerd's flags, such as `--live-restore`."""

    program = "dockerd"
    _containerd = None

    def start(self, *flags):
        if self._containerd is None:  # or dockerd would use the machine's
            folder = self.folder
            (folder / "daemon.json").write_text("{}")
            (folder / "containerd.toml").write_text(
                'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]'
            )
            self._containerd = self._spawn(
                *("containerd", f"--config={folder}/containerd.toml", f"--address={folder}/containerd.sock"),
                *(f"--root={folder}/containerd", f"--state={folder}/containerd-state"),
            )
            wait_for((folder / "containerd.sock").exists, "containerd")
        super().start(*flags)

    def _command(self):
        folder = self.folder
        return (
            *(
                "dockerd",
                f"--host={self.host}",
                f"--config-file={folder}/daemon.json",
                f"--pidfile={folder}/pid",
            ),
            *(
                f"--data-root={folder}/data",
                f"--exec-root={folder}/exec",
                f"--containerd={folder}/containerd.sock",
            ),
            *(
                "--storage-driver=vfs",
                "--bridge=none",
                "--iptables=false",
                "--ip-forward=false",
                "--ip-masq=false",
            ),
        )

    def _shut_down(self):
        self.stop()
        if self._containerd:
            self._containerd.terminate()
            self._containerd.wait(60)


class PrivatePodman(_PrivateEngine):
    """Podman's Docker-compatible service. Its containers do not depend on it."""

    program = "podman"

    def podman(self, *arguments):
        """Run Podman's own command, which does not go through the service."""
        done = subprocess.run(
            [*self._podman(), *arguments], cwd=self.folder, env=self._env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _podman(self):
        folder = self.folder
        return (
            *("podman", f"--root={folder}/data", f"--runroot={folder}/run", f"--tmpdir={folder}/tmp"),
            *("--storage-driver=vfs", "--events-backend=file", "--cgroup-manager=cgroupfs", "--runtime=runc"),
        )

    def _command(self):
        # Podman's own limits are above what a nested machine may grant.
        (self.folder / "containers.conf").write_text(
            '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
            'log_driver = "k8s-file"\n'
            f'[engine]\nlock_type = "file"\n[network]\nnetwork_config_dir = "{self.folder}/networks"\n'
        )
        self._env["CONTAINERS_CONF"] = str(self.folder / "containers.conf")
        return (*self._podman(), "system", "service", "--time=0", self.host)
