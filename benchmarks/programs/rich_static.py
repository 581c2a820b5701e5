"""Any key opens a Markdown file, rendered by Rich in a Static."""

import sys
from pathlib import Path

from rich.markdown import Markdown
from textual.app import App, ComposeResult
from textual.widgets import Static


class Reader(App[None]):
    def compose(self) -> ComposeResult:
        yield Static("READY")

    def on_key(self) -> None:
        self.query_one(Static).update(Markdown(Path(sys.argv[1]).read_text()))


if __name__ == "__main__":
    Reader().run()
