"""The bases that are sold, and the standard silhouette that stands in for a figure too small to resolve."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from meshlos.detect.bases import Footing
from meshlos.geometry.mesh import Mesh
from meshlos.scene.things import Base

Size = tuple[float, float]

THICKNESS_MM = 3.5
WIDEST_BEVEL_MM = 1.7
# Each size has a weight for how often it is met.
ROUND_MM = {
    20: 1, 25: 6, 27: 0.3, 28.5: 1, 30: 2, 32: 6, 35: 2, 40: 6, 45: 0.2, 50: 5, 55: 0.5, 60: 4, 65: 2, 70: 0.5,
    75: 0.3, 80: 2, 90: 1, 100: 2, 120: 1, 130: 1, 160: 1,
}  # fmt: skip
OVALS_MM = ((50, 25), (60, 35), (70, 25), (75, 42), (90, 52), (105, 70), (120, 92), (150, 95), (170, 105))
RECTANGLES_MM = (
    (20, 20), (25, 25), (30, 30), (40, 40), (50, 50), (60, 60), (40, 20), (40, 30), (50, 25), (50, 40), (60, 30),
    (60, 40), (75, 50), (80, 40), (100, 50), (100, 60), (150, 100),
)  # fmt: skip
SIZES: dict[str, dict[Size, float]] = {
    "round": {(size, size): weight for size, weight in ROUND_MM.items()},
    "oval": dict.fromkeys(OVALS_MM, 1.0),
    "rectangle": dict.fromkeys(RECTANGLES_MM, 1.0),
}
SNAP_SIGMAS = 2.5
ARMY_WEIGHT = 2.0  # for each other base on the table of that size
USUAL_DIAMETERS_MM = ((35, 25), (44, 32), (54, 40), (64, 50), (np.inf, 60))  # up to a height, a diameter
SILHOUETTE = ((0.0, 0.3), (0.4, 0.36), (0.55, 0.5), (0.78, 0.5), (0.82, 0.2), (0.94, 0.2), (1.0, 0.08))
SILHOUETTE_SIDES = 12


def size_at_foot_mm(footing: Footing) -> np.ndarray:
    """Rims are measured halfway up, and bases by their foot. Spread beyond any bevel's is blur, which has no side."""
    return 2 * footing.shape.half_mm + min(footing.run_mm, WIDEST_BEVEL_MM)


def size_error_mm(footing: Footing) -> float:
    """One standard deviation. It allows for makers too: a 25 mm base may be an inch."""
    blur_mm = 0.3 + 0.08 * footing.run_mm + 0.5 * footing.scatter_mm + 0.005 * footing.shape.reach_mm
    return blur_mm / np.sqrt(np.clip(footing.seen_share, 0.1, 1))


def is_near_standard(footing: Footing) -> bool:
    sizes_mm = np.array(list(SIZES[footing.shape.form]))
    off_mm = abs(sizes_mm - np.sort(size_at_foot_mm(footing))[::-1]) - 0.04 * sizes_mm
    return bool(off_mm.max(axis=1).min() < SNAP_SIGMAS * size_error_mm(footing))


def standard_sizes(footings: Sequence[Footing], scale_error: float) -> list[Size | None]:
    """The size, long side first, that each measurement supports, or None. Armies repeat sizes, which breaks ties."""
    alone = [_likeliest(footing, scale_error, Counter()) for footing in footings]
    army = Counter(alone)
    return [_likeliest(each, scale_error, army - Counter([own])) for each, own in zip(footings, alone, strict=True)]


def _likeliest(footing: Footing, scale_error: float, army: Counter[Size | None]) -> Size | None:
    measured_mm = np.sort(size_at_foot_mm(footing))[::-1]
    error_mm = np.hypot(size_error_mm(footing), min(scale_error, 0.01) * measured_mm[0] / 2)
    odds = {}
    for size, weight in SIZES[footing.shape.form].items():
        if (sigmas := abs(measured_mm - size).max() / error_mm) < SNAP_SIGMAS:
            odds[size] = (weight + ARMY_WEIGHT * army[size]) * np.exp(-(sigmas**2) / 2)
    return max(odds, key=odds.__getitem__, default=None)


def base_of(footing: Footing, standard_mm: Size | None) -> tuple[Base, float]:
    """The base and its facing, which is along its longer side."""
    shape, measured_mm = footing.shape, size_at_foot_mm(footing).round(1)
    long_mm, short_mm = standard_mm or (float(measured_mm.max()), float(measured_mm.min()))
    if shape.form == "round":
        return Base(diameter_mm=long_mm), 0.0
    facing_deg = shape.turn_deg + 90 * int(measured_mm.argmax())
    if shape.form == "rectangle" and long_mm - short_mm < 1:
        return Base(shape="square", size_mm=(long_mm, long_mm)), round(facing_deg % 90, 1)
    return Base(shape=shape.form, size_mm=(long_mm, short_mm)), round(facing_deg % 180, 1)


def usual_diameter_mm(height_mm: float) -> float:
    return next(diameter_mm for tallest_mm, diameter_mm in USUAL_DIAMETERS_MM if height_mm < tallest_mm)


def silhouette(foot_mm: np.ndarray, height_mm: float) -> Mesh:
    """Legs, chest and head, turned on a lathe. The table gives shares of the height, and widths as such shares."""
    shares, widths = np.array(SILHOUETTE).T
    angles = np.arange(SILHOUETTE_SIDES) * (2 * np.pi / SILHOUETTE_SIDES)
    radii = np.r_[0, 0.42 * widths, 0][:, None]
    z = np.broadcast_to(np.r_[0, shares, 1][:, None], (len(radii), SILHOUETTE_SIDES))
    rings = np.stack([radii * np.cos(angles), radii * np.sin(angles), z], axis=-1)
    a = np.arange((len(radii) - 1) * SILHOUETTE_SIDES)
    b = a - a % SILHOUETTE_SIDES + (a + 1) % SILHOUETTE_SIDES
    faces = np.r_[np.c_[a, b, b + SILHOUETTE_SIDES], np.c_[a, b + SILHOUETTE_SIDES, a + SILHOUETTE_SIDES]]
    return Mesh(foot_mm + height_mm * rings.reshape(-1, 3), faces.astype(np.int32), np.ones(len(faces), bool))
