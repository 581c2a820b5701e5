"""Runs a command where a kubelet can do no harm: in private namespaces and a child cgroup. It needs root.

    python -m tests.support.kube_isolation COMMAND...

Inside there is no network but loopback, /proc/sys is read-only, and /run, /var/lib, /var/log and /var/tmp
are empty. When the command ends, so do all the processes, mounts and cgroups that it made.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.waiting import wait_for

INSIDE = "AGENT_CONSOLE_TEST_ISOLATED"
NODE_ADDRESS = "10.99.0.1"
SERVICE_ADDRESS = "10.0.0.1"  # the `kubernetes` Service, which is the first of its range
_NAMESPACES = ("--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid")
_PRIVATE_FOLDERS = ("/var/lib", "/var/log", "/var/tmp")
# The kubelet wants these for the whole machine. It is told only to check them, and shown plain files.
_KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def _hierarchies():
    """For each mounted cgroup hierarchy: its folder, type and options, and our own cgroup in it."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    found = []
    for line in Path("/proc/mounts").read_text().splitlines():
        _, folder, kind, options, *_ = line.split()
        if kind == "cgroup2":
            found.append((Path(folder), kind, "rw", own[""]))
        elif kind == "cgroup":
            names = next(names for names in own if set(names.split(",")) <= set(options.split(",")))
            found.append((Path(folder), kind, names, own[names]))
    return found


def _make_cgroup(parent, name):
    child = parent / name
    child.mkdir()
    for setting in ("cpuset.cpus", "cpuset.mems"):  # a new cpuset has none, and takes no process
        if (child / setting).exists():
            (child / setting).write_text((parent / setting).read_text())
    return child


def _remove_cgroup(cgroup):
    def is_gone():
        with suppress(OSError):  # its last processes are still ending
            for folder, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(folder)
        return not cgroup.exists()

    wait_for(is_gone, f"{cgroup} to empty")


def run_isolated(command):
    if os.geteuid() != 0:
        sys.exit("A kubelet needs root.")
    if all(kind == "cgroup2" for _, kind, _, _ in _hierarchies()):
        sys.exit("This needs cgroup v1: under v2, our own cgroup would have to change for its child's sake.")
    with ExitStack() as stack:
        scratch = Path(tempfile.mkdtemp(prefix="cluster-"))
        stack.callback(shutil.rmtree, scratch)
        cgroups = []
        for folder, _, _, own in _hierarchies():
            cgroups.append(_make_cgroup(folder / own.lstrip("/"), scratch.name))
            stack.callback(_remove_cgroup, cgroups[-1])

        def join():
            for cgroup in cgroups:
                (cgroup / "cgroup.procs").write_text("0")

        unshare = ["unshare", *_NAMESPACES, "--fork", "--kill-child", "--mount-proc"]
        first = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", *unshare, sys.executable, "-m", __spec__.name, *command],
            env=os.environ | {INSIDE: str(scratch)},
            preexec_fn=join,
        )
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: first.kill())
        return first.wait()


def _run(*command):
    subprocess.run(list(map(str, command)), check=True)


def _furnish(scratch):
    _run("mount", "--no-mtab", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")  # `mount` writes there
    hierarchies = _hierarchies()
    links = {path: path.readlink() for path in Path("/sys/fs/cgroup").iterdir() if path.is_symlink()}
    for folder, *_ in hierarchies:
        _run("umount", folder)
    _run("mount", "-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
    for folder, kind, options, _ in hierarchies:  # mounted afresh, each has our cgroup as its root
        folder.mkdir()
        _run("mount", "-t", kind, "-o", options, kind, folder)
    for link, target in links.items():
        link.symlink_to(target)

    _run("mount", "--bind", "-o", "ro", "/proc/sys", "/proc/sys")
    for name, value in _KERNEL_SETTINGS.items():
        shown = scratch / name.replace("/", ".")
        shown.write_text(f"{value}\n")
        _run("mount", "--bind", "-o", "ro", shown, f"/proc/sys/{name}")

    for folder in _PRIVATE_FOLDERS:
        private = scratch / Path(folder).name
        private.mkdir()
        shutil.copymode(folder, private)
        _run("mount", "--bind", private, folder)

    _run("hostname", "node-1")
    _run("ip", "link", "set", "lo", "up")
    for address in (NODE_ADDRESS, SERVICE_ADDRESS):
        _run("ip", "address", "add", f"{address}/32", "dev", "lo")


def _be_first_process(command):
    _furnish(Path(os.environ[INSIDE]))
    child = subprocess.Popen(command, env=os.environ | {"TMPDIR": "/var/tmp"})
    while True:  # orphans, such as containerd's shims, are ours to reap
        pid, status = os.wait()
        if pid == child.pid:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    is_first = os.getpid() == 1 and INSIDE in os.environ
    sys.exit((_be_first_process if is_first else run_isolated)(sys.argv[1:]))
