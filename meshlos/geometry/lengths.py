"""Lengths as people type them, and the tolerances that every part shares."""

import re

from meshlos.errors import InputError

EQUAL_MM = 1e-6  # lengths this close are the same length
MARGIN_CAP_MM = 25.0  # a call that survives this much is not close
TABLE_SIDES_MM = (100.0, 10_000.0)
INCH_MM = 25.4
UNIT_MM = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": INCH_MM, "ft": 12 * INCH_MM}

_SPELLINGS = {
    "mm": r"mm|millimet(?:re|er)s?",
    "cm": r"cm|centimet(?:re|er)s?",
    "m": r"m|met(?:re|er)s?",
    "in": "in|ins|inch|inches|\"|''|\u201d|\u2033",
    "ft": "ft|foot|feet|'|\u2019|\u2032",
}
_LENGTH = re.compile(r"(\d+(?:[.,]\d+)?|[.,]\d+)\s*(\D*)")


def parse_length_mm(text: str, default_unit: str | None = None) -> float:
    """Read `60mm`, `6 cm`, `2.5"` or `3,5 cm`. A bare number needs a default unit."""
    number, unit = _split(text, text)
    if not (unit := unit or default_unit):
        raise InputError(f"{text!r} has no unit. Write it as {text.strip()}mm or {text.strip()}in.")
    return number * UNIT_MM[unit]


def parse_size_mm(text: str) -> tuple[float, float]:
    """Read `44x30in`, `44" x 30"`, `6x4ft` or `111,8 x 76,2 cm`."""
    sides = re.split("x|\u00d7|\\*|by", text.lower())
    if len(sides) != 2:
        raise InputError(f"{text!r} is not a size. Write two lengths, such as 44x30in or 112x76cm.")
    (width, width_unit), (depth, depth_unit) = (_split(side, text) for side in sides)
    if not (unit := depth_unit or width_unit):
        raise InputError(f"{text!r} has no unit. Write it as 44x30in, 6x4ft or 112x76cm.")
    if width == 0 or depth == 0:
        raise InputError(f"{text!r} has a side of zero. Give both sides, such as 44x30in.")
    return width * UNIT_MM[width_unit or unit], depth * UNIT_MM[unit]


def table_size_mm(table: str | tuple[float, float]) -> tuple[float, float]:
    """A playing area's size, as text or as two lengths in millimetres."""
    size_mm = parse_size_mm(table) if isinstance(table, str) else tuple(table)
    if len(size_mm) != 2 or not all(TABLE_SIDES_MM[0] <= side_mm <= TABLE_SIDES_MM[1] for side_mm in size_mm):
        raise InputError(f"{table!r} is not the size of a table. Give two sides of 10 cm to 10 m, such as 44x30in.")
    return float(size_mm[0]), float(size_mm[1])


def _split(part: str, whole: str) -> tuple[float, str | None]:
    if not (match := _LENGTH.fullmatch(part.strip().lower())):
        raise InputError(f"{whole!r} is not a length. Write a number and a unit, such as 60mm or 44in.")
    digits, spelling = match[1], match[2].strip().rstrip(".")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise InputError(f"{whole!r} is ambiguous. Write {digits.replace(',', '')} or {digits.replace(',', '.')}.")
    unit = next((name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, spelling)), None)
    if spelling and not unit:
        raise InputError(f"{whole!r}: the unit {spelling!r} is not known. Use {', '.join(UNIT_MM)}.")
    return float(digits.replace(",", ".")), unit
