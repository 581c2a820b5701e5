"""A DataTable of 10,000 agents. `j` moves down, and `u` changes one cell."""

from textual.app import App, ComposeResult
from textual.coordinate import Coordinate
from textual.events import Key
from textual.widgets import DataTable


class Table(App[None]):
    updates = 0

    def compose(self) -> ComposeResult:
        self.table: DataTable[str] = DataTable(cursor_type="row")
        self.table.add_columns("AGENT", "STATE", "FOR", "WHY / DOING", "RISK", "COH")
        self.table.add_rows(
            (f"agent-{number:05}", "working", "1m", "KEY00000", "0.10", "0.80") for number in range(10_000)
        )
        yield self.table

    def on_key(self, event: Key) -> None:
        if event.key == "j":
            self.table.action_cursor_down()
        else:
            self.updates += 1
            self.table.update_cell_at(Coordinate(3, 3), f"KEY{self.updates:05}")


if __name__ == "__main__":
    Table().run()
