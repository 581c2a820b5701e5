"""The kinds of argument that several commands take."""

import argparse
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from store.durations import parse_duration

Adder = Callable[..., argparse.ArgumentParser]
"""Adds a command, given its name, its handler as `module:function`, and its help."""


def with_agent(command: argparse.ArgumentParser) -> argparse.ArgumentParser:
    completes(command.add_argument("agent", metavar="AGENT"), "agent")
    return command


def completes(argument: argparse.Action, kind: str) -> None:
    """Marks an argument for shtab."""
    bash, zsh = {
        "file": ("_shtab_compgen_files", "_files"),
        "dir": ("_shtab_compgen_dirs", "_files -/"),
        "agent": ("_agent_console_agents", "_agent_console_agents"),
    }[kind]
    vars(argument)["complete"] = {"bash": bash, "zsh": zsh}


def iso_time(text: str) -> datetime:
    try:
        at = datetime.fromisoformat(text.strip())
        if 1970 <= at.year <= 9000:
            return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text[:40]!r} is not an ISO 8601 time, like 2026-03-01T12:00:00Z")


def duration(text: str) -> timedelta:
    try:
        return parse_duration(f"{text}s" if text.replace(".", "", 1).isdecimal() else text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def count(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a whole number from 0 to 999999999")
    return int(text)
