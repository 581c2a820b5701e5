"""Tells work from a spinner, a clock or a dialog, in what an agent prints or draws."""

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
_REDRAW = re.compile(r"\r|\x1b\[[0-9]*[GK]")
# The default of libraries that spin only on a terminal, from a timer that outlives a hang.
_DOTS = re.compile("[\u2800-\u28ff]")
_SPINNER_BYTES = 4096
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


def judge_printing(output: bytes, remembered: list[str]) -> tuple[bool, list[str]]:
    """Whether output without a screen is a sign of life, and the spinner's captions to remember for the next.

    It always is, unless it is a spinner beside the same text as the last time.
    """
    text = output[-_SPINNER_BYTES:].decode(errors="replace")
    if b"\n" in output or not _DOTS.search(text):
        return True, []
    frames = _REDRAW.split(text)[1:-1]  # the first and the last may be cut
    captions = {_DOTS.sub("", frame) for frame in frames}
    only_turns = bool(remembered) and captions <= set(remembered)
    return not only_turns, sorted(captions) or remembered


def judge_drawing(output: bytes, remembered: str) -> tuple[bool, str]:
    """Whether output on a screen is a sign of life, and the words to remember for the next.

    It is one if it adds a line without redrawing any, or has a word that was not drawn lately.
    """
    text = output[-_JUDGED_BYTES:].decode(errors="replace")
    words, known = _WORD.findall(_ESCAPE.sub(" ", text)), remembered.split()
    adds_a_line = "\n" in text and not _GOES_BACK_UP.search(text)
    latest_first = list(dict.fromkeys([*reversed(words), *known]))
    return adds_a_line or not set(words) <= set(known), " ".join(latest_first[:_REMEMBERED_WORDS])
