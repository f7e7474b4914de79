"""Points, turns and rigid motions seen from above."""

import numpy as np
from numpy.typing import ArrayLike

Point = tuple[float, float]
Point3 = tuple[float, float, float]


def rotation(turn_deg: float) -> np.ndarray:
    """The (2, 2) matrix that turns anticlockwise."""
    cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
    return np.array([[cos, -sin], [sin, cos]])


def turned(points_mm: ArrayLike, turn_deg: float, shift_mm: ArrayLike = (0.0, 0.0)) -> np.ndarray:
    """(..., 2) or (..., 3) points turned about the origin's vertical, then shifted in x and y."""
    moved = np.array(points_mm, dtype=float)
    moved[..., :2] = moved[..., :2] @ rotation(turn_deg).T + shift_mm
    return moved


def fit_motion(source_mm: ArrayLike, target_mm: ArrayLike) -> tuple[float, np.ndarray]:
    """The turn in degrees and the shift that `turned` needs to carry (n, 2) source best onto target."""
    source, target = np.asarray(source_mm, float), np.asarray(target_mm, float)
    spread = (source - source.mean(0)).T @ (target - target.mean(0))
    turn_deg = float(np.degrees(np.arctan2(spread[0, 1] - spread[1, 0], spread[0, 0] + spread[1, 1])))
    return turn_deg, target.mean(0) - rotation(turn_deg) @ source.mean(0)


def as_points(points_mm: ArrayLike, decimals: int = 2) -> tuple[Point, ...]:
    """An (n, 2) array as the plain rounded tuples that records hold."""
    return tuple((x, y) for x, y in (np.round(np.asarray(points_mm, float), decimals) + 0.0).tolist())
