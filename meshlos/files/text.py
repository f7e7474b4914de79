"""JSON and TOML as editors save them: any common encoding and line ending."""

import codecs
import json
import tomllib
from pathlib import Path
from typing import Any

from meshlos.errors import InputError
from meshlos.files.disk import read_bytes

MAX_TEXT_BYTES = 20_000_000


def decode(data: bytes) -> str:
    """Text with plain newlines, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8-sig":
            raise
        text = data.decode("cp1252")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode(read_bytes(path, limit_bytes=MAX_TEXT_BYTES))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not a text file, or is cut off. Save it as UTF-8.") from error


def read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{path}: the key {key!r} is given twice in one object. Keep one.")
            found[key] = value
        return found

    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Mend that place; if it is the end, the file was cut off."
        ) from error
    except RecursionError as error:
        raise InputError(
            f"{path}: is nested too deeply to be one of our files. Check that it is the right one."
        ) from error
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: holds a number that is too long. Mend it.") from error


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML: {error}. Mend that place.") from error
    except RecursionError as error:
        raise InputError(
            f"{path}: is nested too deeply to be one of our files. Check that it is the right one."
        ) from error
