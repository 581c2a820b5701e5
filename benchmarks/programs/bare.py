"""A Textual app with one Static, which counts keys. With an argument, it imports sqlmodel first."""

import sys

from textual.app import App, ComposeResult
from textual.widgets import Static


class Bare(App[None]):
    keys = 0

    def compose(self) -> ComposeResult:
        yield Static("READY")

    def on_key(self) -> None:
        self.keys += 1
        self.query_one(Static).update(f"KEY{self.keys:05}")


if __name__ == "__main__":
    if sys.argv[1:]:
        import sqlmodel  # noqa: F401
    Bare().run()
