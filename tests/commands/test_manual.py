"""The manual is held to the parser: it lists every command and flag, and uses none that does not exist."""

import argparse
import re
from pathlib import Path

import pytest

from console.commands.parser import build_parser

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def commands_of(parser):
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return {name: command for group in groups for name, command in group.choices.items()}


def flags_of(parser):
    """Each flag's spellings, with those of the commands below it."""
    own = [action.option_strings for action in parser._actions if action.help != argparse.SUPPRESS]
    below = [flag for command in commands_of(parser).values() for flag in flags_of(command)]
    return [*filter(None, own), *below]


PARSER = build_parser()
COMMANDS = commands_of(PARSER)


def unknown_flags(text):
    """The flags in the text's examples that their command does not take."""
    unknown = []
    for name, rest in re.findall(r"(?:^|[`;] ?|\$ |\| )agent-console ([a-z-]+)([^`|#\n]*)", text, re.M):
        if name in COMMANDS:
            known = {spelling for flag in flags_of(COMMANDS[name]) for spelling in flag}
            used = re.findall(r" (--[a-z][a-z-]*)", rest.partition(" -- ")[0])
            unknown += [f"{name} {flag}" for flag in used if flag not in known]
    return unknown


def test_every_command_is_on_the_commands_page():
    page = (PROJECT / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if not re.search(rf"`{name}[` ]", page)] == []


def test_every_flag_is_in_the_manual():
    written = set(re.findall(r"(?<![\w-])--?[A-Za-z][a-z-]*", MANUAL))
    assert {flag[-1] for flag in flags_of(PARSER) if written.isdisjoint(flag)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_use_real_flags(page):
    assert unknown_flags(page.read_text(encoding="utf-8")) == []


def test_a_wrong_flag_is_found():
    text = "agent-console add a --terminal -- b --theirs\nRun `agent-console status --json --loud`."
    assert unknown_flags(text) == ["status --loud"]
