"""Rows of numbers in text, read strictly and a few megabytes at a time."""

import codecs
import re
import warnings
from collections.abc import Iterator

import numpy as np

from meshlos.scanning.formats.refusal import damaged, quoted

CHUNK_BYTES = 2_000_000
NO_LAST_LINE_BREAK = "The file does not end with a line break, so it may be cut off."
NEWLINE, SPACE = ord("\n"), ord(" ")


def plain_text(content: bytes) -> bytes:
    """UTF-8 with no byte-order mark and with plain newlines, however an editor saved it."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def chunks(text: bytes, start: int = 0) -> Iterator[bytes]:
    """Runs of whole lines, each ending in a newline."""
    while start < len(text):
        end = text.rfind(b"\n", start, start + CHUNK_BYTES) + 1 if start + CHUNK_BYTES < len(text) else len(text)
        if end <= start:
            raise damaged(f"it has a line of over {CHUNK_BYTES:,} characters")
        chunk = text[start:end]
        if b"\0" in chunk:
            raise damaged("part of its text is blank, as after a broken download")
        yield chunk if chunk.endswith(b"\n") else chunk + b"\n"
        start = end


def word_starts(letters: np.ndarray) -> np.ndarray:
    inked = letters > SPACE
    return np.flatnonzero(inked & np.r_[True, ~inked[:-1]])


def per_line(letters: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How many of the sorted places fall on each line."""
    return np.diff(np.searchsorted(places, np.flatnonzero(letters == NEWLINE)), prepend=0)


def numbers(text: bytes, count: int, dtype: type = float) -> np.ndarray:
    """The `count` words of the text, every one of which must be a number."""
    if count == 0:
        return np.zeros(0, dtype)
    try:
        with warnings.catch_warnings(action="ignore"):  # older numpy only warns, and stops short
            values: np.ndarray = np.fromstring(text + b" 0", dtype, sep=" ")
        if len(values) == count + 1:
            return values[:-1]
    except ValueError:
        pass
    number = rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)" if dtype is float else rb"[-+]?\d+"
    stray = next((word for word in text.split() if not re.fullmatch(number, word, re.IGNORECASE)), b"?")
    raise damaged(f"it has {quoted(stray)} where a {'number' if dtype is float else 'whole number'} should be")


def ragged_rows(chunk: bytes) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers of a chunk, and how many are on each line that has any."""
    letters = np.frombuffer(chunk, np.uint8)
    widths = per_line(letters, word_starts(letters))
    return numbers(chunk, int(widths.sum())), widths[widths > 0]


def even_rows(chunk: bytes, width: int) -> np.ndarray:
    values, widths = ragged_rows(chunk)
    if (widths != width).any():
        raise damaged(f"a row has {widths[widths != width][0]} numbers where there should be {width}")
    return values.reshape(-1, width)


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices start, start + 1, ... of each run in turn."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
