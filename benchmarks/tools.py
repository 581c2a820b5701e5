"""Installs the program and its peers in a cache outside the checkout."""

import os
import shutil
import sys
import tempfile
from functools import cached_property
from pathlib import Path

from benchmarks.processes import Command, Failed, run

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-console-bench"
SUPERVISOR, PM2 = "4.3.0", "7.0.4"


class Tools:
    def __init__(self, editable: bool) -> None:
        self.editable = editable
        self.python = Path(sys.executable) if editable else _install_wheel()
        self.program = self.python.with_name("agent-console")
        self.missing: dict[str, str] = {}
        """Peers that could not be installed, and why."""

    def ours(self, root: Path, *arguments: str) -> Command:
        return [self.program, "-C", root, *arguments]

    def script(self, name: str, *arguments: str | Path) -> Command:
        """One of programs/, on the interpreter and libraries that the measured program has."""
        return [self.python, "-I", Path(__file__).with_name("programs") / f"{name}.py", *arguments]

    @cached_property
    def supervisord(self) -> Path | None:
        program = CACHE / f"supervisor-{SUPERVISOR}/bin/supervisord"
        try:
            if not program.exists():
                _pip(_environment(program.parent.parent), f"supervisor=={SUPERVISOR}")
        except Failed as error:
            self.missing["supervisord"] = str(error)
            return None
        return program

    @cached_property
    def pm2(self) -> Path | None:
        prefix = CACHE / f"pm2-{PM2}"
        program = prefix / "node_modules/.bin/pm2"
        flags = ("--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts")
        try:
            if not (shutil.which("node") and shutil.which("npm")):
                raise Failed("node and npm are not on PATH")
            if not program.exists():
                run(["npm", "install", "--prefix", prefix, *flags, f"pm2@{PM2}"], os.environ)
        except Failed as error:
            self.missing["pm2"] = str(error)
            return None
        return program


def _install_wheel() -> Path:
    python = _environment(CACHE / "installed")
    with tempfile.TemporaryDirectory() as folder:
        run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT], os.environ)
        (wheel,) = Path(folder).glob("*.whl")
        run([python, "-I", "-m", "pip", "uninstall", "--yes", "agent-console"], os.environ)
        _pip(python, "--constraint", CHECKOUT / "constraints.txt", f"{wheel}[kubernetes,postgres]")
    return python


def _environment(folder: Path) -> Path:
    if not (folder / "bin/pip").exists():
        run([sys.executable, "-m", "venv", folder], os.environ)
    return folder / "bin/python"


def _pip(python: Path, *arguments: str | Path) -> None:
    flags = ("--quiet", "--compile", "--disable-pip-version-check")
    run([python, "-I", "-m", "pip", "install", *flags, *arguments], os.environ)
