"""An emulated terminal's screen as a picture, cell by cell, so that wide characters keep their two cells.

It needs Debian's fonts-jetbrains-mono, fonts-dejavu-core and fonts-noto-cjk.
"""

from functools import cache
from itertools import product
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len

_SIZE, _CELL_WIDTH, _CELL_HEIGHT, _BASELINE, _MARGIN = 20, 12, 26, 20, 12
_FALLBACKS = ("DejaVuSansMono.ttf", "NotoSansCJK-Regular.ttc")
_NAMED = {"red": "e06c75", "green": "98c379", "brown": "e5c07b", "magenta": "c678dd", "cyan": "56b6c2"}
_DEFAULT_TEXT, _DEFAULT_GROUND = "d0d0d0", "000000"


def save_picture(screen: pyte.Screen, path: Path) -> None:
    picture_of(screen).save(path, optimize=True)


def picture_of(screen: pyte.Screen) -> Image.Image:
    size = (screen.columns * _CELL_WIDTH + 2 * _MARGIN, screen.lines * _CELL_HEIGHT + 2 * _MARGIN)
    image = Image.new("RGB", size, _colour(screen.buffer[0][0].bg, _DEFAULT_GROUND))
    draw = ImageDraw.Draw(image)
    glyphs = []
    for y, x in product(range(screen.lines), range(screen.columns)):
        cell = screen.buffer[y][x]
        text, ground = _colour(cell.fg, _DEFAULT_TEXT), _colour(cell.bg, _DEFAULT_GROUND)
        if cell.reverse:
            text, ground = ground, text
        left, top = _MARGIN + x * _CELL_WIDTH, _MARGIN + y * _CELL_HEIGHT
        draw.rectangle((left, top, left + _CELL_WIDTH - 1, top + _CELL_HEIGHT - 1), ground)
        if cell.data.strip():
            glyphs.append(((left + cell_len(cell.data) * _CELL_WIDTH / 2, top + _BASELINE), text, cell))
    for place, text, cell in glyphs:  # after all the backgrounds, since some overhang their cells
        draw.text(place, cell.data, text, _font_for(cell.data, cell.bold, cell.italics), anchor="ms")
    return image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


def _colour(name: str, default: str) -> str:
    return "#" + (default if name == "default" else _NAMED.get(name, name))


@cache
def _font_for(character: str, bold: bool, italic: bool) -> ImageFont.FreeTypeFont:
    face = "Bold" if bold else "Italic" if italic else "Regular"
    fonts = [_font(name) for name in (f"JetBrainsMono-{face}.ttf", *_FALLBACKS)]
    missing = "\U0010ffff"
    return next(
        (font for font in fonts if bytes(font.getmask(character)) != bytes(font.getmask(missing))), fonts[0]
    )


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(name, _SIZE)
    except OSError:
        raise SystemExit(
            f"{name} is missing: apt install fonts-jetbrains-mono fonts-dejavu-core fonts-noto-cjk"
        ) from None
