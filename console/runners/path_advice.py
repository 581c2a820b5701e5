"""Where a program that is not on an agent's PATH may be: in folders that only a login shell adds."""

import glob
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

_IN_PROJECT = (".venv/bin", "venv/bin", "env/bin", "node_modules/.bin", ".")
_IN_HOME = (
    ".local/bin",
    "bin",
    ".claude/local",
    ".nvm/versions/node/*/bin",
    ".config/nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    ".volta/bin",
    ".npm-global/bin",
    ".local/share/pnpm",
    ".bun/bin",
    ".deno/bin",
    ".pyenv/shims",
    ".pyenv/versions/*/bin",
    ".rbenv/shims",
    ".asdf/shims",
    ".local/share/mise/shims",
    "mini*3/bin",
    "anaconda3/bin",
    ".cargo/bin",
    "go/bin",
)
_IN_SYSTEM = ("/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/snap/bin")
_NEWER_NAMES = {"python": "python3", "pip": "pip3"}


def advice_on_missing(name: str, cwd: str, env: Mapping[str, str]) -> str | None:
    """How to reach a program that was not found, if it is in one of the usual places."""
    if "/" in name:
        return None
    if folder := next((each for each in _folders(cwd, env) if shutil.which(name, path=each)), None):
        return f"{os.path.join(folder, name)} is not on the agent's PATH: {add_to_path(folder)}"
    if name in _NEWER_NAMES and shutil.which(_NEWER_NAMES[name], path=env.get("PATH", os.defpath)):
        return f"write {_NEWER_NAMES[name]} in place of {name}"
    return None


def add_to_path(folder: str) -> str:
    """PATH, and not the program's own path: a script of npm's looks for `node` there."""
    value = json.dumps(folder + ":${PATH}", ensure_ascii=False)
    return f"add to the agent's `env`, as in env = {{ PATH = {value} }}"


def _folders(cwd: str, env: Mapping[str, str]) -> Iterator[str]:
    project = Path(cwd)
    for folder in (project, *project.parents[:1]):
        yield from (str(folder / each) for each in _IN_PROJECT if folder == project or each != ".")
    home = glob.escape(env.get("HOME") or os.path.expanduser("~"))
    for pattern in _IN_HOME:
        yield from sorted(glob.glob(os.path.join(home, pattern)), key=_version, reverse=True)
    yield from _IN_SYSTEM


def _version(path: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", path)]
