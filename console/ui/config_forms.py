"""The dialogs that ask before the config changes, or after it was edited."""

import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from console.actions.config_changes import Change, ConfigChanges
from console.actions.model import Request
from console.coding_agents.continuing import program_in
from console.config.model import MOST_REPLICAS
from console.fleet.wording import some
from console.ui.forms import blocks, required
from console.ui.kit.dialogs import Option, Picker, Question
from console.ui.kit.field import Choice, Field
from console.ui.kit.lines import Ink, Line, wrap
from console.ui.kit.markdown import inline
from console.ui.kit.table import Column
from console.ui.tabs.parts import text
from store.errors import UserError
from store.text import clean

Submit = Callable[[Request], Awaitable[None]]

_INKS = {Change.STOP: Ink.BAD, Change.RESTART: Ink.WARN, Change.START: Ink.GOOD, Change.RESUME: Ink.GOOD}
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?~]|^\w+=")
_SINGLE_QUOTED = re.compile(r"'[^']*'")


def add_form(effect: str, start: Path, submit: Submit) -> Question:
    name, command = Field(placeholder="worker"), Field(placeholder="python3 worker.py")
    folder = Field(placeholder=clean(str(start)))
    env = Field(placeholder="optional; A=1 B='two words'")

    terminal = Choice("no", "yes")

    async def accept() -> None:
        target, line = required(name, "Give it a name"), required(command, "Give its command")
        words = _words(line, "The command")
        if _SHELL_SYNTAX.search(_SINGLE_QUOTED.sub("", line)):
            words = ("sh", "-c", line)
        cwd = start / os.path.expanduser(folder.text.strip())
        request = Request((target,), command=words, cwd=cwd, env=_words(env.text, "A variable"))
        is_session = len(words) == 1 and program_in(words) is not None
        has_terminal = is_session or terminal.text == "yes"
        await submit(replace(request, terminal=has_terminal, continue_conversation=is_session))

    said = [
        text(effect),
        text("The command claude or codex starts a session, in a terminal.", Ink.MUTED),
        text("Secrets belong in an env file, which you can give it afterwards.", Ink.MUTED),
    ]
    fields: dict[str, Field | Choice] = {
        "Name": name,
        "Command": command,
        "Folder": folder,
        "Variables": env,
        "Terminal": terminal,
    }
    return Question("Add an agent", blocks(said), accept, fields, "Add")


def _words(line: str, what: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(line))
    except ValueError:
        raise UserError(f"{what} has an unclosed quote, or ends in a backslash.") from None


def scale_form(effect: str, tables: Mapping[str, list[str]], chosen: str, submit: Submit) -> Question:
    """`tables` gives each table's agents. The name can be changed, since a table at 0 has no row."""
    count, name = Field(placeholder=f"now {len(tables[chosen])}"), Field(chosen)

    def wanted() -> int | None:
        typed = count.text.strip()
        return int(typed) if re.fullmatch(r"[0-9]{1,9}", typed) and int(typed) <= MOST_REPLICAS else None

    def lines(width: int) -> Iterator[Line]:
        yield from blocks([inline(effect)])(width)
        table, number = name.text.strip(), wanted()
        if at_zero := [each for each, agent_ids in tables.items() if not agent_ids]:
            yield from wrap(text(f"At 0 now: {some(at_zero)}", Ink.MUTED), width)
        if table in tables and number is not None:
            old, new = tables[table], [f"{table}-{each}" for each in range(1, number + 1)]
            changes = {agent_id: Change.STOP for agent_id in old if agent_id not in new}
            changes |= {agent_id: Change.START for agent_id in new if agent_id not in old}
            yield ()
            if old == [table] and new:
                yield from wrap(text(f"{table} becomes {table}-1."), width)
            yield from _account(ConfigChanges(changes, {}, False), width)

    async def accept() -> None:
        if (number := wanted()) is None:
            raise UserError(f"Give a number from 0 to {MOST_REPLICAS:,}, or press Esc to cancel.")
        await submit(Request((required(name, "Name the agent"),), replicas=number))

    return Question("Scale", lines, accept, {"Replicas": count, "Agent": name}, "Scale")


def model_form(effect: str, programs: Sequence[str], has_analyst: bool, submit: Submit) -> Question:
    program = Choice(*programs)
    roles = "a reviewer" if has_analyst else "analyst and reviewer"
    written = "Your analyst_command stays." if has_analyst else "It becomes the analyst_command."
    said = [text(effect), text(f"{written} The config is written, and reloaded.", Ink.MUTED)]
    return Question(
        f"Use {' or '.join(programs)} as {roles}?",
        blocks(said),
        lambda: submit(Request((program.text,))),
        {"Program": program} if len(programs) > 1 else None,
        "Use it",
    )


def change_question(
    title: str, said: Sequence[str], changes: ConfigChanges, accept: Callable[[], object], verb: str
) -> Question:
    def lines(width: int) -> Iterator[Line]:
        yield from _account(changes, width)
        yield ()
        yield from blocks([inline(clean(" ".join(said)))])(width)

    return Question(title, lines, accept, verb=verb)


def _account(changes: ConfigChanges, width: int) -> Iterator[Line]:
    for change, names in changes.groups():
        yield from wrap(
            text(names, Ink.BOLD), width, text(f"{change.value[0]} ", _INKS.get(change, Ink.MUTED))
        )
    if not changes.agents:
        yield text("No agent starts, restarts or stops.")


def broken_question(name: str, fault: str, edit: Callable[[], object]) -> Question:
    kept = "The file stays as it was saved, and running agents are untouched."
    return Question(
        f"Edit {name} again?", blocks([text(clean(fault), Ink.BAD), text(kept)]), edit, verb="Edit"
    )


def env_file_picker(
    agent_id: str, paths: Mapping[str, Path], edit: Callable[[Path], Awaitable[None]]
) -> Picker:
    options = [Option(name, [text(clean(name))], partial(edit, path)) for name, path in paths.items()]
    return Picker(f"Which env file of {agent_id}?", (Column("", 20, stretches=True),), options, "Edit")


def env_question(
    name: str, down: list[str], running: list[str], act: Callable[[list[str], list[str]], None]
) -> Question:
    """`act` takes the agents to resume, and those to restart."""
    said: list[Line] = []
    if down:
        said.append([("Resumes ", Ink.GOOD), (some(down), Ink.BOLD)])
    if running:
        said.append([("Restarts ", Ink.WARN), (some(running), Ink.BOLD)])
    said.append(text(f"{name} is saved and valid. An agent reads it when it starts."))
    title = f"Apply {name}?"
    if not (down and running):
        return Question(title, blocks(said), lambda: act(down, running), verb="Resume" if down else "Restart")
    which = Choice("both", "only resume")

    def accept() -> None:
        act(down, running if which.text == "both" else [])

    return Question(title, blocks(said), accept, {"Do": which}, "Apply")
