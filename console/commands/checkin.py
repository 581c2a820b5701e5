"""`checkin`: an agent reports, and is shown its directive. It runs often, so it parses its own flags."""

import json

from store.errors import UsageError, UserError
from store.mailbox.folder import MOST_TAGS
from store.mailbox.identity import own_mailbox
from store.mailbox.outgoing import append_line, read_directive, stated_time

FLAGS: tuple[tuple[str, str | None, str], ...] = (
    ("--agent", "ID", "who reports (default: AGENT_CONSOLE_AGENT)"),
    ("--coherence", "X", "how well its work holds together, from 0 to 1"),
    ("--risk", "X", "how likely it is to do harm, from 0 to 1"),
    ("--void", None, "it has lost its bearings"),
    ("--no-void", None, "it has found them again"),
    ("--state", "STATE", "working, idle or waiting"),
    ("--tag", "TAG", "a field that it knows; repeatable"),
    ("--reviewer", None, "it is willing to review other agents"),
    ("--no-reviewer", None, "it is no longer willing"),
    ("--json", None, "print the directive as JSON"),
    ("--help", None, "show this help"),
)
_SWITCHES = {
    "--void": ("void_active", True),
    "--no-void": ("void_active", False),
    "--reviewer": ("reviewer", True),
    "--no-reviewer": ("reviewer", False),
}
_HELD = 3


def run(workspace: str | None, now: str | None, arguments: list[str]) -> int:
    given = _parse(arguments)
    options = dict(given)
    if "--help" in options:
        print(_help())
        return 0
    fields = _fields(given, now)
    if now is not None:
        _allow_rehearsal(workspace)
    try:
        agent_id, folder = own_mailbox(workspace, options.get("--agent"))
        append_line(folder, fields)
    except (OSError, ValueError) as error:
        raise UserError(
            f"the check-in was not written: {error}\nCheck that the mailbox exists and that you may write it."
        ) from None
    directive = read_directive(folder)
    if "--json" in options:
        print(json.dumps({"agent_id": agent_id, **directive}))
    else:
        from console.coding_agents.briefing import describe

        print(describe(agent_id, directive))
    return _HELD if directive["action"] == "hold" else 0


def _allow_rehearsal(workspace: str | None) -> None:
    from pathlib import Path

    from console.config.load import load_config
    from console.config.rehearsal import refuse_rehearsal
    from store.files.layout import find_workspace

    refuse_rehearsal(load_config(Path(find_workspace(workspace))))


def _parse(arguments: list[str]) -> list[tuple[str, str]]:
    metavars = {flag: metavar for flag, metavar, _ in FLAGS}
    given = []
    words = iter(arguments)
    for word in words:
        flag, joined, value = ("--help" if word == "-h" else word).partition("=")
        if flag not in metavars or (joined and not metavars[flag]):
            raise UsageError(f"checkin does not take {word[:40]!r}; see `agent-console checkin --help`")
        if metavars[flag] and not joined:
            value = next(words, "--")
            if value.startswith("--"):
                raise UsageError(f"{flag} needs a value; write {flag} {metavars[flag]}")
        given.append((flag, value))
    return given


def _fields(given: list[tuple[str, str]], now: str | None) -> dict[str, object]:
    # A time of its own keeps the line from taking that of a later write, if it is read late.
    fields: dict[str, object] = {"type": "checkin", "at": stated_time(now)}
    for flag, value in given:
        if flag in _SWITCHES:
            fields.update([_SWITCHES[flag]])
        elif flag in ("--coherence", "--risk"):
            fields[flag[2:]] = _figure(flag, value)
        elif flag == "--state":
            if value not in ("working", "idle", "waiting"):
                raise UsageError(f"--state is {value[:40]!r}; give one of working, idle, waiting")
            fields["state"] = value
    if tags := [value for flag, value in given if flag == "--tag"]:
        if len(tags) > MOST_TAGS:
            raise UsageError(f"there are {len(tags)} tags; give at most {MOST_TAGS}")
        fields["tags"] = tags
    return fields


def _figure(flag: str, value: str) -> float:
    try:
        if 0 <= float(value) <= 1:
            return float(value)
    except ValueError:
        pass
    raise UsageError(f"{flag} is {value[:40]!r}; give a number from 0 to 1")


def _help() -> str:
    rows = (f"  {flag + ' ' + (metavar or ''):16}{text}" for flag, metavar, text in FLAGS)
    return (
        "usage: agent-console checkin [options]\n\n"
        "Report an agent's health, and show its directive. What is left out keeps its last value.\n"
        "Exits with 3 while the agent is held.\n\noptions:\n" + "\n".join(rows)
    )
