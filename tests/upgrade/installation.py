"""Virtual environments that hold the release, and their upgrade to this checkout."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

RELEASE = "6b6ca42"
CHECKOUT = Path(__file__).parents[2]
_CACHE = CHECKOUT / ".venv/releases" / RELEASE
RELEASED_SOURCE = _CACHE / "source"
_EXTRAS = "[postgres,apprise,mcp,metrics]"


def _run(*command):
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, f"{command}\n{ran.stdout}{ran.stderr}"


def _install(venv, source):
    pip = [venv / "bin/python", "-I", "-m", "pip", "install", "--disable-pip-version-check"]
    _run(*pip, "--constraint", source / "constraints.txt", f"{source}{_EXTRAS}")


def _cached_release():
    """Install the release from git history, once for each checkout."""
    _CACHE.mkdir(parents=True, exist_ok=True)
    with open(_CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (_CACHE / "ready").exists():
            _run("git", "-C", CHECKOUT, "archive", "--prefix=source/", "-o", _CACHE / "source.tar", RELEASE)
            _run("tar", "-C", _CACHE, "-xf", _CACHE / "source.tar")
            _run(sys.executable, "-m", "venv", "--clear", _CACHE / "venv")
            _install(_CACHE / "venv", RELEASED_SOURCE)
            (_CACHE / "ready").touch()
    return _CACHE / "venv"


def _link_or_copy(source, target):
    """pip replaces files and never writes into them, so a hard link leaves the cache as it is."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _modules(folder):
    paths = [path for package in ("console", "store") for path in (folder / package).rglob("*.py")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


class Installation:
    """A private copy of the installed release."""

    def __init__(self, venv):
        cached = _cached_release()
        self.venv = venv
        self.program = venv / "bin/agent-console"
        shutil.copytree(cached, venv, symlinks=True, copy_function=_link_or_copy)
        script = self.program.read_text().replace(str(cached), str(venv))
        assert str(venv) in script, f"the checkout has moved: delete {_CACHE}"
        self.program.unlink()
        self.program.write_text(script)
        self.program.chmod(0o755)
        self._assert_holds(RELEASED_SOURCE)

    def upgrade(self):
        """Run `pip install .` as a user would: the same paths now hold this checkout's code."""
        _install(self.venv, CHECKOUT)
        self._assert_holds(CHECKOUT)

    def _assert_holds(self, source):
        (packages,) = self.venv.glob("lib/python*/site-packages")
        differing = {path for path, _ in _modules(packages).items() ^ _modules(source).items()}
        assert not differing, f"{self.venv} does not hold the code of {source}"
