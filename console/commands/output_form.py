"""What standard output can show. Light to import."""

import os
import sys


class OutputForm:
    def __init__(self, columns: int | None = None, has_colour: bool = False, is_utf8: bool = True) -> None:
        self.columns = columns
        """None unless it is a terminal."""
        self.has_colour = has_colour
        self.is_utf8 = is_utf8


def form_of_stdout() -> OutputForm:
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    if not sys.stdout.isatty():
        return OutputForm(is_utf8=is_utf8)
    has_colour = "NO_COLOR" not in os.environ and os.environ.get("TERM") != "dumb"
    return OutputForm(_columns(), has_colour, is_utf8)


def _columns() -> int:
    """As `shutil.get_terminal_size` has it, which is slow to import."""
    wanted = os.environ.get("COLUMNS", "").strip()
    try:
        return (wanted.isdecimal() and int(wanted)) or os.get_terminal_size(1).columns or 80
    except OSError:
        return 80
