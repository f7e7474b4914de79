"""The values of `meshlos edit`, as people type them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import click

from meshlos.errors import InputError
from meshlos.geometry.lengths import parse_length_mm, parse_size_mm
from meshlos.rules import load_rules
from meshlos.scene.edit.typed import parse_base, parse_fact


class _Typed(click.ParamType):
    def __init__(self, name: str, read: Callable[[str], Any]) -> None:
        self.name, self._read = name, read

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._read(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)


def _offset_mm(text: str) -> float:
    length_mm = parse_length_mm(text.strip().removeprefix("-"), "mm")
    return math.copysign(length_mm, -1 if text.strip().startswith("-") else 1)


LENGTH = _Typed("length", lambda text: parse_length_mm(text, "mm"))
OFFSET = _Typed("length", _offset_mm)
SIZE = _Typed("size", parse_size_mm)
BASE = _Typed("base", parse_base)


def level_values(entries: Sequence[str]) -> dict[str, int | None]:
    """From `GAME=N`, where GAME is a rule system's id or file."""
    levels: dict[str, int | None] = {}
    for game, value in _pairs(entries, "mcp=3"):
        system = load_rules(game)
        if system.level_key is None:
            raise InputError(f"{system.name} has no Height or Size to declare. Set --height instead.")
        if value and not (value.isascii() and value.isdigit() and len(value) < 9):
            raise InputError(f"{game}={value}: a {system.level_name} is a whole number, such as {game}=3.")
        levels[system.level_key] = int(value) if value else None
    return levels


def fact_values(entries: Sequence[str]) -> dict[str, bool | int | float | str | None]:
    return {key: parse_fact(value) if value else None for key, value in _pairs(entries, "weapon=pistol")}


def _pairs(entries: Sequence[str], example: str) -> list[tuple[str, str]]:
    pairs = [entry.rpartition("=") for entry in entries]
    for entry, (key, _, _) in zip(entries, pairs, strict=True):
        if not key.strip():
            raise InputError(f"{entry!r} is not a name and a value. Write it like {example}.")
    return [(key.strip(), value.strip()) for key, _, value in pairs]
