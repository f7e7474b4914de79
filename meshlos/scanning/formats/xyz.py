"""Clouds as rows of text: XYZ, PTS, CSV and their like."""

import re
from collections.abc import Callable

import numpy as np

from meshlos.scanning.formats.colours import as_bytes
from meshlos.scanning.formats.raw import RawScan
from meshlos.scanning.formats.refusal import MAX_HEADER_BYTES, MAX_POINTS, Refusal, cut_off, within
from meshlos.scanning.formats.sniff import NUMBER_ROW
from meshlos.scanning.formats.sources import Source
from meshlos.scanning.formats.text_rows import NO_LAST_LINE_BREAK, chunks, even_rows, plain_text

COLOUR_NAMES = (("r", "g", "b"), ("red", "green", "blue"), ("rf", "gf", "bf"))
NORMAL_NAMES = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))


def read_xyz(source: Source) -> RawScan:
    text = plain_text(source.content)
    first_row = NUMBER_ROW.search(text[:MAX_HEADER_BYTES])
    assert first_row is not None
    heading = text[: first_row.start()].decode(errors="replace").lower().strip().split("\n")
    stated = next((int(line) for line in heading if line.strip().isdecimal()), None)  # PTS gives a count
    spaced = _separators(text[first_row.start() : MAX_HEADER_BYTES])
    width, whole = len(spaced(first_row[0]).split()), text.rfind(b"\n") + 1
    within(MAX_POINTS, text.count(b"\n") - len(heading), "points")
    body = (
        re.sub(rb"(?m)^#.*", b"", text[first_row.start() : whole]) if b"#" in text else text[first_row.start() : whole]
    )
    rows = np.concatenate([np.zeros((0, width)), *(even_rows(spaced(chunk), width) for chunk in chunks(body))])
    unfinished = len(spaced(text[whole:]).split())  # its last number may have lost digits, so the row is left out
    if 0 < unfinished < width:
        raise cut_off("it ends in the middle of a row")
    if stated not in (None, len(rows) + bool(unfinished)):
        raise cut_off(f"it should have {stated:,} points and has {len(rows):,}")
    names = re.findall(r"[^\s,;/#\"']+", re.sub(r"\(.*?\)|\[.*?\]", "", heading[-1]))
    points, colours, normals = _by_name(rows, names) if len(names) == width and "x" in names else _by_value(rows)
    doubts = (NO_LAST_LINE_BREAK,) if unfinished and not stated else ()
    return RawScan("XYZ", points, None, None if colours is None else as_bytes(colours), normals, warnings=doubts)


def _separators(sample: bytes) -> Callable[[bytes], bytes]:
    """A comma is a decimal point where something else divides the numbers and none has a full stop."""
    is_decimal = b"." not in sample and re.search(rb"\d[ \t;]+[-+\d]", sample)
    table = bytes.maketrans(b",;", b". " if is_decimal else b"  ")
    return lambda text: text.translate(table)


def _by_name(rows: np.ndarray, names: list[str]) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    def columns(*choices: tuple[str, ...]) -> np.ndarray | None:
        found = next((choice for choice in choices if set(choice) <= set(names)), None)
        return rows[:, [names.index(name) for name in found]] if found else None

    if (points := columns(("x", "y", "z"))) is None:
        raise Refusal("has a heading that names no x, y and z. Export the cloud as PLY.")
    return points, columns(*COLOUR_NAMES), columns(*NORMAL_NAMES)


def _by_value(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Place comes first. Then three columns of unit length are a normal, and three from 0 to 255 a colour."""
    if rows.shape[1] > 3 and (np.diff(rows[:1000, 0]) == 1).all():  # each row's number
        rows = rows[:, 1:]
    rest, normals = rows[:, 3:], None
    for first in range(rest.shape[1] - 2):
        if (np.abs(np.linalg.norm(rest[:1000, first : first + 3], axis=1) - 1) < 0.02).mean() > 0.9:
            normals, rest = rest[:, first : first + 3], np.delete(rest, slice(first, first + 3), axis=1)
            break
    if rest.shape[1] == 4:  # an intensity before the colour, or a constant opacity after it
        rest = rest[:, :3] if (rest[:, 3] == rest[:1, 3]).all() else rest[:, 1:]
    is_colour = rest.shape[1] == 3 and ((rest >= 0) & (rest <= 255)).all()
    return rows[:, :3], rest if is_colour else None, normals
