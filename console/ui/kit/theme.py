"""How inks and glyphs reach a terminal: dark or light, in 16 colours or none, in Unicode or ASCII."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from console.ui.kit.lines import Ink, Line

_TONES = (Ink.BAD, Ink.WARN, Ink.GOOD, Ink.ACCENT, Ink.CODE, Ink.MUTED, Ink.FAINT)


@dataclass(frozen=True)
class Theme:
    """Rich styles: a colour for each of `_TONES` and for plain text, and three backgrounds."""

    tones: tuple[str, ...]
    text: str
    ground: str
    raised: str
    selected: str


# The dark layers are greyish enough to become greys in 256 colours, which is what SSH usually gives.
DARK = Theme(
    ("#ff6b81", "#f2c069", "#7fd69a", "#a99bff", "#7fcfe6", "#9298ad", "#4b5066"),
    text="#dfe2ee",
    ground="on #16171c",
    raised="on #21222a",
    selected="on #353343",
)
LIGHT = Theme(
    ("#c4213f", "#935c00", "#1a7540", "#5b3fd1", "#0b6a8a", "#5f6578", "#b0b4c4"),
    text="#22242e",
    ground="on #fbfbfd",
    raised="on #f0f0f6",
    selected="on #dfdaf9",
)
SIXTEEN = Theme(
    ("red", "yellow", "green", "magenta", "cyan", "none", "dim"), "none", "none", "none", "reverse"
)
COLOURLESS = Theme(("bold", "none", "none", "bold", "none", "none", "dim"), "none", "none", "none", "reverse")

# Each stand-in is as wide as its glyph, so that a layout holds in both.
_STAND_INS = {
    "╭╮╰╯├┤┼└": "+",
    "─·–—": "-",
    "━": "=",
    "│┊▎▏": "|",
    "┃█■▇": "#",
    "▌›→▸▶": ">",
    "‹←": "<",
    "…╍": "~",
    "●•": "*",
    "◆": "%",
    "○◇◐": "o",
    "▲": "!",
    "✕×": "x",
    "✓": "+",
    "↑": "^",
    "↓▼": "v",
    "▁▂": "_",
    "▃▄∙": ".",
    "▅▆□": ":",
    "“”": '"',
    "‘’": "'",
}
_ASCII = {glyph: stand_in for glyphs, stand_in in _STAND_INS.items() for glyph in glyphs}
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")


@dataclass(frozen=True)
class Styles:
    dark: bool = True
    fallback: Theme | None = None
    """For a terminal that cannot show a theme. Its own background shows through."""
    ascii_only: bool = False

    def strip(self, line: Line, *, raised: bool = False) -> Strip:
        theme = self.fallback or (DARK if self.dark else LIGHT)
        runs: list[tuple[str, Ink]] = []
        for text, ink in line:
            # Blanks join the run before them: every run costs some forty bytes of escapes.
            if runs and (ink == runs[-1][1] or (text.isspace() and _same_ground(ink, runs[-1][1]))):
                runs[-1] = (runs[-1][0] + text, runs[-1][1])
            elif text:
                runs.append((text, ink))
        return Strip([Segment(self._spelled(text), _style(theme, ink, raised)) for text, ink in runs])

    def _spelled(self, text: str) -> str:
        if not self.ascii_only:
            return text
        return _BEYOND_ASCII.sub(lambda found: _ASCII.get(found[0], "?" * cell_len(found[0])), text)


@cache
def _same_ground(one: Ink, other: Ink) -> bool:
    return Ink.BADGE not in one | other and Ink.SELECTED not in one ^ other


@cache
def _style(theme: Theme, ink: Ink, raised: bool) -> Style:
    colour = next((style for tone, style in zip(_TONES, theme.tones, strict=True) if tone in ink), theme.text)
    ground = theme.raised if raised else theme.ground
    if Ink.SELECTED in ink:
        ground = theme.selected
        if ground == "reverse":
            colour = "none"  # reversed colours would make a patchwork of the bar
    emphasis = Style(
        bold=Ink.BOLD in ink or None, italic=Ink.ITALIC in ink or None, reverse=Ink.BADGE in ink or None
    )
    return Style.combine([Style.parse(colour), Style.parse(ground), emphasis])


def styles_for(environment: Mapping[str, str]) -> Styles:
    has_true_colour = environment.get("COLORTERM") in ("truecolor", "24bit")
    has_256_colours = environment.get("TERM", "").endswith(("-256color", "-kitty"))
    fallback = None if has_true_colour or has_256_colours else SIXTEEN
    if environment.get("NO_COLOR"):
        fallback = COLOURLESS
    return Styles(fallback=fallback, ascii_only=_wants_ascii(environment))


def _wants_ascii(environment: Mapping[str, str]) -> bool:
    character_type = environment.get("LC_CTYPE")
    if sys.flags.utf8_mode and character_type == "C.UTF-8":
        character_type = None  # Python put it there itself, in place of the C locale
    locale = environment.get("LC_ALL") or character_type or environment.get("LANG") or "utf8"
    return "utf8" not in locale.lower().replace("-", "")
