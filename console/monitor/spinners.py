"""Tells a spinner that merely turns from output that shows progress."""

import re

_WINDOW = 4096
_REDRAW = re.compile(r"\r|\x1b\[[0-9]*[GK]")
# The default of libraries that spin only on a terminal, from a timer that outlives a hang.
_DOTS = re.compile("[\u2800-\u28ff]")


class Spinners:
    """Remembers the text beside each agent's spinner."""

    def __init__(self) -> None:
        self._captions: dict[str, set[str]] = {}

    def only_turns(self, agent_id: str, output: bytes) -> bool:
        """Whether this output, since the last whole line, repeats what the spinner said at the last call."""
        earlier = self._captions.pop(agent_id, set())
        if b"\n" in output:
            return False
        text = output[-_WINDOW:].decode(errors="replace")
        if not _DOTS.search(text):
            return False
        frames = _REDRAW.split(text)[1:-1]  # the first and the last may be cut
        captions = {_DOTS.sub("", frame) for frame in frames}
        self._captions[agent_id] = captions or earlier
        return bool(earlier) and captions <= earlier
