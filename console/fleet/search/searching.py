"""One search through logs, conversations and reports. Case is ignored, and so is the spacing of words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from console.fleet.lookup import not_found
from console.fleet.search.gathering import sources_of
from console.fleet.search.sources import Searchable
from console.workspace.workspace import Workspace
from store.errors import UsageError, UserError
from store.files.screen import LONGEST_LINE, shortened
from store.files.sieve import Sieve
from store.text import clean

_LONGEST_TEXT = 500
_EXCERPT, _LEAD = 600, 200


@dataclass(frozen=True, slots=True)
class Hit:
    source: Searchable
    position: int
    at: datetime | None
    line: str
    """Clean. Of a long line, the part around the text."""


class TextSearch:
    def __init__(
        self, workspace: Workspace, text: str, since: datetime | None = None, agent_id: str | None = None
    ) -> None:
        """Raises UserError for a text or an agent that cannot be searched for."""
        if not text.strip() or len(text) > _LONGEST_TEXT or "\n" in text.strip():
            raise UsageError(f"give a text to search for: one line, of at most {_LONGEST_TEXT} characters")
        self.pattern = re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)
        self._sieve, self._since = Sieve(text), since
        self._sources = sources_of(workspace, agent_id, since)
        if agent_id and agent_id not in workspace.fleet.agents and not sources_of(workspace, agent_id, None):
            raise not_found("agent", agent_id, workspace.fleet.agents, "status --ended")
        self.size = sum(source.size for source in self._sources)
        self.unread = self.size
        self.unreadable: list[str] = []

    @property
    def share_done(self) -> float:
        return 1 - self.unread / self.size if self.size else 1.0

    def steps(self) -> Iterator[list[Hit]]:
        """The hits of each short step, often none, so that a caller can show progress or stop."""
        for source in self._sources:
            in_others = self.unread - source.size
            try:
                for unread, lines in source.candidates(self._sieve):
                    self.unread = in_others + unread
                    yield [
                        Hit(source, line.position, line.at, excerpt)
                        for line in lines
                        if self._is_in_time(line.at) and (excerpt := self._excerpt(line.text))
                    ]
            except OSError as error:
                self.unreadable.append(f"{clean(source.name)} was not searched: {error.strerror}")
            self.unread = in_others

    def context_of(self, hit: Hit) -> tuple[list[str], int]:
        """The lines around a hit, and which of them it is."""
        try:
            before, after = hit.source.around(hit.position)
        except OSError as error:
            raise UserError(f"{hit.source.name} cannot be read: {error.strerror}") from None
        for index, line in enumerate(after):
            if self._excerpt(line) == hit.line:
                shown = [shortened(each).expandtabs(4) for each in (*before, *after)]
                if len(line) > LONGEST_LINE:
                    shown[len(before) + index] = hit.line.expandtabs(4)
                return shown, len(before) + index
        raise UserError(f"{hit.source.name} has been rotated or rewritten since; search again")

    def _is_in_time(self, at: datetime | None) -> bool:
        return at is None or self._since is None or at >= self._since

    def _excerpt(self, line: str) -> str | None:
        # Stored text is cleaned again, for secrets that were learned since.
        match = self.pattern.search(line) and self.pattern.search(line := clean(line))
        if not match:
            return None
        start = max(0, min(match.start() - _LEAD, len(line) - _EXCERPT))
        end = max(start + _EXCERPT, match.end())
        return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
