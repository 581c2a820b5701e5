"""Why a process cannot start, in words that an operator can act on."""

import os
import re
from collections.abc import Mapping

from console.runners.faults import RELOAD, CannotStartError, diagnose_start
from console.runners.path_advice import advice_on_missing
from console.runners.protocol import Launch
from store.files.accounts import find_account
from store.records.diagnosis import Diagnosis


def late_fault(launch: Launch, step: str, number: int) -> Diagnosis:
    """Diagnose a step of become.py that failed with this errno, after the checks here had passed."""
    why, who = os.strerror(number), launch.user or "the monitor's user"
    match step:
        case "user":
            fault = _needs_root(who, f"setuid {who}: {why}")
        case "cwd":
            fault = _bad_cwd(str(launch.cwd or "."), f"{why} for {who}")
        case "program":
            fault = _not_executable(launch.command[0], f"{why} for {who}")
        case _:
            return diagnose_start(OSError(number, why))
    return fault.diagnosis


def check(launch: Launch, cwd: str) -> None:
    env = launch.env or {}
    if not launch.command or not launch.command[0]:
        raise CannotStartError("no command", "`command` is empty", f"set `command` {RELOAD}")
    if any("\0" in text for text in (*launch.command, *env, *env.values(), cwd, launch.user or "")):
        evidence = "a NUL character is in `command`, `env`, `cwd` or `user`"
        raise CannotStartError("NUL character in the config", evidence, f"remove it {RELOAD}")
    for name in env:
        if not name or "=" in name:
            evidence = f"`env` has the name {name.partition('=')[0]!r}, empty or followed by '='"
            raise CannotStartError("bad variable name", evidence, f"correct `env` {RELOAD}")
    check_command(launch.command[0], cwd, env)


def check_command(program: str, cwd: str, env: Mapping[str, str]) -> None:
    if not os.path.isdir(cwd):
        raise _bad_cwd(cwd, "not a folder" if os.path.exists(cwd) else "no such folder")
    if not os.access(cwd, os.X_OK):
        raise _bad_cwd(cwd, "permission denied")
    _check_interpreter(find_program(program, cwd, env), cwd, env)


def user_ids(user: str | None) -> tuple[int, ...]:
    """The uid, gid and groups to take on; none if the agent runs as we do."""
    if user is None:
        return ()
    if (account := find_account(user)) is None:
        fixes = f"create the user {user}", f"or correct `user` {RELOAD}"
        raise CannotStartError(f"unknown user {user}", f"{user}: no such user", *fixes)
    if account.pw_uid == os.geteuid():
        return ()
    if os.geteuid():
        raise _needs_root(user, f"the monitor runs as uid {os.geteuid()}")
    return account.pw_uid, account.pw_gid, *os.getgrouplist(account.pw_name, account.pw_gid)


def find_program(name: str, cwd: str, env: Mapping[str, str]) -> str:
    search = env.get("PATH", os.defpath)
    folders = [""] if "/" in name else search.split(":")
    paths = [os.path.join(cwd, folder, name) for folder in folders]
    program = next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)
    if program is None:
        if found := next(filter(os.path.exists, paths), None):
            raise _not_executable(found, "is a folder" if os.path.isdir(found) else "permission denied")
        evidence = f"{paths[0]}: no such file" if "/" in name else f"{name}: not found in PATH={search}"
        fixes = f"install {name}", f"or give its full path as `command` {RELOAD}"
        if advice := advice_on_missing(name, cwd, env):
            fixes = advice, f"do that {RELOAD}"
        raise CannotStartError(f"program {name} not found", evidence, *fixes)
    return program


def _check_interpreter(program: str, cwd: str, env: Mapping[str, str]) -> None:
    name = os.path.basename(program)
    try:
        with open(program, "rb", buffering=0) as file:
            first = file.read(256).partition(b"\n")[0]
    except OSError:
        return  # a program may be executable without being readable
    if not first.startswith(b"#!"):
        return
    if first.endswith(b"\r"):
        fix = f"save {program} with Unix line endings"
        raise CannotStartError(f"{name} has Windows line endings", f"{program}: #! line ends in CR", fix)
    words = os.fsdecode(first[2:]).replace("\0", " ").split()
    if words and not os.path.exists(os.path.join(cwd, words[0])):
        fixes = f"install {words[0]}", f"or correct the first line of {program}"
        raise CannotStartError(f"interpreter {words[0]} not found", f"{program}: #!{words[0]}", *fixes)
    if len(words) == 2 and words[0].endswith("/env") and re.fullmatch(r"\w[\w.-]*", words[1]):
        find_program(words[1], cwd, env)


def _bad_cwd(cwd: str, why: str) -> CannotStartError:
    fixes = f"create {cwd} and let the agent's user enter it", f"or correct `cwd` {RELOAD}"
    return CannotStartError("working folder cannot be entered", f"{cwd}: {why}", *fixes)


def _not_executable(path: str, why: str) -> CannotStartError:
    fixes = f"let the agent's user run {path} (chmod +x)", f"or correct `command` {RELOAD}"
    return CannotStartError(f"{os.path.basename(path)} is not executable", f"{path}: {why}", *fixes)


def _needs_root(user: str, evidence: str) -> CannotStartError:
    fixes = "run the monitor as root", f"or remove `user` {RELOAD}"
    return CannotStartError(f"cannot become user {user}", evidence, *fixes)
