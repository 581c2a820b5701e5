"""Tells work from a spinner, a clock or a dialog, in what an agent draws on a screen."""

import re

from console.coding_agents.continuing import program_in
from console.rules.sessions import live_session
from console.runners.registry import runner_type
from store.records.agents import Agent
from store.records.vocabulary import Activity

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]P][^\x07\x1b]*|[ -/]*[0-~])")
_GOES_BACK_UP = re.compile(r"\x1b(?:\[[0-9;]*[AFHJdfu]|[8Mc])")
_WORD = re.compile(r"[^\W\d_]{2,40}")
_DIALOG_FOOT = re.compile(r"enter +(?:to +)?(?:confirm|continue|select)", re.IGNORECASE)
_JUDGED_BYTES = 64 * 1024
_REMEMBERED_WORDS = 2000


def activity_on_screen(agent: Agent, output: bytes, shows_life: bool) -> Activity | None:
    """A coding program keeps no record until its first dialogs, such as that of trust, are answered."""
    run, command = agent.runs.current, agent.setup.command if agent.setup else None
    if run is None or not runner_type(run.runner.kind).has_screen or agent.life.hooked or live_session(agent):
        return None
    if program_in((command or "").split()) is None:
        return None
    if _DIALOG_FOOT.search(_ESCAPE.sub(" ", output[-_JUDGED_BYTES:].decode(errors="replace"))):
        return Activity.WAITING
    # Its session may never be found, as when it runs as another user.
    return Activity.WORKING if shows_life and agent.work.activity is Activity.WAITING else None


def judge_drawing(output: bytes, remembered: str) -> tuple[bool, str]:
    """Whether this output is a sign of life, and the words to remember for the next.

    It is one if it adds a line without redrawing any, or has a word that was not drawn lately.
    """
    text = output[-_JUDGED_BYTES:].decode(errors="replace")
    words, known = _WORD.findall(_ESCAPE.sub(" ", text)), remembered.split()
    adds_a_line = "\n" in text and not _GOES_BACK_UP.search(text)
    latest_first = list(dict.fromkeys([*reversed(words), *known]))
    return adds_a_line or not set(words) <= set(known), " ".join(latest_first[:_REMEMBERED_WORDS])
