"""Builds deploy/Dockerfile on a base made with debootstrap, so that no image is pulled. It needs root.

python -m tests.support.kube_image base|monitor
"""

import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.private_engine import PrivatePodman

PROJECT = Path(__file__).parents[2]
BASE_ARCHIVE = PROJECT / ".venv/images/base.tar"
MONITOR_ARCHIVE = PROJECT / ".venv/images/monitor.tar"
MONITOR_IMAGE = "localhost/agent-console:test"
_BASE_IMAGE = "localhost/base:test"
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def make_base(archive):
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        # Its mounts end with it, whatever happens.
        debootstrap = ["unshare", "--mount", "debootstrap", "--variant=minbase"]
        packages = "--include=python3-venv,ca-certificates"
        subprocess.run([*debootstrap, packages, "bookworm", root], check=True, stdout=subprocess.DEVNULL)
        # The build's pip must trust what this machine trusts, such as a proxy.
        shutil.copy(ssl.get_default_verify_paths().cafile or _CERTIFICATES, root + _CERTIFICATES)
        subprocess.run(["tar", "-C", root, "--exclude=./var/cache/apt", "-cf", archive, "."], check=True)


def make_monitor(archive):
    with PrivatePodman() as engine:
        engine.podman("import", f"--change=ENV PIP_CERT={_CERTIFICATES}", BASE_ARCHIVE, _BASE_IMAGE)
        engine.podman(
            *("build", "--network=host", "--layers=false", "--pull=never", "--ulimit=nofile=1024:1024"),
            *(f"--build-arg=BASE={_BASE_IMAGE}", f"--tag={MONITOR_IMAGE}"),
            *(f"--file={PROJECT}/deploy/Dockerfile", PROJECT),
        )
        engine.podman("save", f"--output={archive}", MONITOR_IMAGE)


if __name__ == "__main__":
    steps = {"base": (make_base, BASE_ARCHIVE), "monitor": (make_monitor, MONITOR_ARCHIVE)}
    make, target = steps[sys.argv[1]]
    target.parent.mkdir(exist_ok=True)
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    make(partial)
    partial.replace(target)
