"""Reads what schema 0001 wrote.

This is done on reading, not in a migration: a monitor of that release may still be running and writing
when a newer command migrates its database, and must be able to read on until it is stopped.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

from store.records.agents import Agent
from store.records.vocabulary import Kind, SetbackKind


@dataclass(frozen=True)
class Spelling:
    """Translates between a value's JSON and its stored text."""

    read: Callable[[str], str]
    write: Callable[[str], str] = str


def stored_name(field: str) -> str:
    return "session_id" if field == "review_id" else field


def kind_of(agent: Agent) -> Kind:
    """The owner of an agent that was stored without one."""
    setup = agent.setup
    if setup and setup.launch:
        return Kind.SUPERVISED
    if agent.observation and not agent.life.has_reported:
        return Kind.OBSERVED
    if setup and setup.has_review_command and not setup.resume_command:
        return Kind.REVIEWER
    return Kind.REPORTING


def _read_container(text: str) -> str:
    if '"container":"' not in text or '"runner":{' in text:
        return text
    value = json.loads(text)
    return json.dumps(
        {**value, "runner": {"kind": "docker", "settings": [["container", value["container"]]]}}
    )


def _write_container(text: str) -> str:
    if '"kind":"docker"' not in text:
        return text
    value = json.loads(text)
    container = dict(value["runner"]["settings"]).get("container")
    return json.dumps({**value, "container": container}, separators=(",", ":"))


def _read_setback(text: str) -> str:
    if text.startswith('{"kind":'):
        return text
    kind = SetbackKind.DIED_AGAIN if "again after its resume" in text else SetbackKind.NOT_RESUMED
    return json.dumps({"kind": kind, "text": text})


RUNNER = Spelling(_read_container, _write_container)
SETBACK = Spelling(_read_setback)
