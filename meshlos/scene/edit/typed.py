"""Bases and facts as people type them."""

import json
import re

from meshlos.errors import InputError, suggestion
from meshlos.files.records import parse
from meshlos.geometry.lengths import parse_length_mm, parse_size_mm
from meshlos.scene.things import Base

SHAPES = ("round", "oval", "square", "rectangle")
FLAGS = {"yes": True, "true": True, "no": False, "false": False}


def parse_base(text: str) -> Base:
    """Read `32`, `32mm`, `oval 60x35mm`, `square 1in` or `50x25 rectangle`. Two lengths and no shape is an oval."""
    words = re.split(r"[\s:]+", text.strip().lower())
    names = [word for word in words if word in SHAPES]
    if not names and words[0].isalpha():
        raise InputError(f"{text!r}: the shape of base is not known. {suggestion(words[0], SHAPES)}")
    measure = " ".join(word for word in words if word not in names)
    sides_mm: tuple[float, ...]
    if re.search("[x\u00d7]", measure):
        sides_mm = parse_size_mm(f"{measure}mm" if re.fullmatch(r"[\d.,\sx\u00d7]+", measure) else measure)
    else:
        sides_mm = (parse_length_mm(measure, "mm"),)
    shape = names[0] if names else "round" if len(sides_mm) == 1 else "oval"
    if shape != "square" and len(sides_mm) != (1 if shape == "round" else 2):
        raise InputError(f"{text!r} does not fit its shape. Write it like 32mm, 'oval 60x35mm' or 'square 25mm'.")
    measures = {"diameter_mm": sides_mm[0]} if shape == "round" else {"size_mm": (sides_mm[0], sides_mm[-1])}
    return parse(Base, {"shape": shape, **measures}, repr(text))


def parse_fact(text: str) -> bool | int | float | str:
    """Yes or no, a number, or else a word."""
    word = text.strip().lower()
    return json.loads(word) if re.fullmatch(r"-?(0|[1-9]\d{0,8})(\.\d+)?", word) else FLAGS.get(word, word)
