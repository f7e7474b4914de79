"""Figures that maps and audits stand on the table for a moment."""

import math
from collections.abc import Sequence
from itertools import count

from meshlos.geometry.plane import Point
from meshlos.scene import Base, Model, Scene

STANDARD_FIGURE = Model(id="figure", position_mm=(0, 0), base=Base(diameter_mm=32), height_mm=35)


def unused_id(scene: Scene, wanted: str) -> str:
    return next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted}-{n}") not in scene.ids)


def stood_at(figure: Model, place_mm: Sequence[float], facing: Point | None = None) -> Model:
    """The figure at a place, turned towards a point if one is given."""
    x_mm, y_mm, elevation_mm = place_mm
    turn_deg = math.degrees(math.atan2(facing[1] - y_mm, facing[0] - x_mm)) if facing else figure.facing_deg
    return figure.but(position_mm=(x_mm, y_mm), elevation_mm=elevation_mm, facing_deg=turn_deg)
