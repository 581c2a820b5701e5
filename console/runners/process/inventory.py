"""A command's program, script and packages, read from their files. Nothing is run to ask for a version."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from console.runners.faults import CannotStartError
from console.runners.inventory import Inventory
from console.runners.process.checks import find_program
from store.files.safe_files import open_regular

_MANIFEST_BYTES = 2**18


def inventory_of(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Inventory:
    try:
        program = Path(find_program(command[0], str(cwd), env))
    except CannotStartError:
        return Inventory({command[0]: "not found"})
    real = Path(os.path.realpath(program))
    files = {command[0]: real}
    if script := next((word for word in command[1:] if os.path.isfile(cwd / word)), None):
        files[script] = cwd / script
    # Most installers put the version in the path that the command's link leads to.
    return Inventory({command[0]: _npm_version(real) or str(real)} | _python_packages(program, real), files)


def _npm_version(program: Path) -> str | None:
    for folder in program.parents:
        if "node_modules" not in folder.parent.parts:
            break
        with (
            suppress(OSError, ValueError, LookupError, TypeError, RecursionError),
            open_regular(folder / "package.json") as manifest,
        ):
            return str(json.loads(manifest.read(_MANIFEST_BYTES))["version"])
    return None


def _python_packages(*programs: Path) -> dict[str, str]:
    """Those of the virtual environment that the program lies in, or that its link leads into."""
    for home in (program.parent.parent for program in programs):
        if os.path.isfile(home / "pyvenv.cfg"):
            found = (path.stem.partition("-") for path in home.glob("lib/*/site-packages/*.dist-info"))
            return {f"package {name}": version for name, _, version in sorted(found)}
    return {}
