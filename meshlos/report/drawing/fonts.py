"""Type that is the same on every machine, and how much room it takes."""

import contextlib
from functools import cache, lru_cache
from importlib.resources import files

from PIL import ImageFont

MEASURING_PX = 64
# The font that we ship has Latin, Greek and Cyrillic. Other scripts borrow from the system, where it has one of these.
SYSTEM_FONTS = ("msyh.ttc", "malgun.ttf", "Arial Unicode.ttf", "NotoSansCJK-Regular.ttc", "DejaVuSans.ttf", "arial.ttf")


@lru_cache(maxsize=64)
def _shipped(size_px: float, bold: bool) -> ImageFont.FreeTypeFont:
    file = files("font_source_sans_pro") / "files" / f"SourceSansPro-{'Semibold' if bold else 'Regular'}.ttf"
    return ImageFont.truetype(str(file), size_px, layout_engine=ImageFont.Layout.BASIC)


@cache
def _system_fonts() -> list[ImageFont.FreeTypeFont]:
    found = []
    for name in SYSTEM_FONTS:
        with contextlib.suppress(OSError):
            found.append(ImageFont.truetype(name, MEASURING_PX))
    return found


@lru_cache(maxsize=4096)
def _has(font: ImageFont.FreeTypeFont, letter: str) -> bool:
    return bytes(font.getmask(letter)) != bytes(font.getmask("\uffff"))


def font_for(text: str, size_px: float, bold: bool) -> ImageFont.FreeTypeFont:
    unusual = {letter for letter in text if not letter.isascii()}
    if not all(_has(_shipped(MEASURING_PX, bold), letter) for letter in unusual):
        for font in _system_fonts():
            if all(_has(font, letter) for letter in unusual):
                return font.font_variant(size=size_px)
    return _shipped(size_px, bold)


def width_of(text: str, size: float, bold: bool = False) -> float:
    return font_for(text, MEASURING_PX, bold).getlength(text) * size / MEASURING_PX


def _letters_that_fit(text: str, width: float, size: float, bold: bool) -> int:
    used = 0.0
    for count, letter in enumerate(text):
        if (used := used + width_of(letter, size, bold)) > width:
            return max(count, 1)
    return len(text)


def shortened(text: str, width: float, size: float, bold: bool = False) -> str:
    if width_of(text, size, bold) <= width:
        return text
    return text[: _letters_that_fit(text, width - size, size, bold)].rstrip() + "\u2026"


def wrapped(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", size, bold) <= width:
            lines[-1] += f" {word}"
            continue
        while word:
            count = _letters_that_fit(word, width, size, bold)
            lines.append(word[:count])
            word = word[count:]
    return lines
