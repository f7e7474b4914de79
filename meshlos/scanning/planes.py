"""Which of a scan's flat surfaces is the table, and which way is up. Nothing here needs to know the scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage

from meshlos.scanning.patches import Frame, Patches, in_box

MAX_PLANES = 10
TRIALS = 48
MIN_PATCHES = 60
THICKNESS = 0.004  # of the scan's size: enough for the bow of a table
PARALLEL = np.cos(np.radians(20))
UPRIGHT = np.cos(np.radians(35))  # how far from the named axis up may be
BRIDGE_HEIGHT = 0.1  # of a surface's size: what is this near it joins its parts
ROUGH = 0.004  # of a surface's diagonal: a scatter that halves its claim
THING_CELLS = 96  # along the diagonal of a surface, when counting what stands on it
THING_HEIGHTS = (0.006, 0.06)  # the slab in which things are counted, as shares of that diagonal
FULL_THING = 0.0004  # the side area, as a share of the surface's, of something that counts as one whole thing
TABLE_HEIGHTS_MM = (400.0, 1300.0)
TABLE_DIAGONALS_MM = (500.0, 4200.0)


@dataclass(frozen=True)
class Clues:
    """What is known besides the shape of the scan, in its own units."""

    unit_mm: float | None = None
    axis: np.ndarray | None = None  # up is along this, one way or the other
    likely_up: np.ndarray | None = None
    viewpoint: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Plane:
    """One side of a connected flat surface."""

    frame: Frame
    hull: shapely.Polygon  # in that frame
    area: float  # of the flat surface itself
    scatter: float  # of its patches about the plane
    backwards: bool  # the scan's own normals say that this is the underside

    @cached_property
    def diagonal(self) -> float:
        return float(2 * shapely.minimum_bounding_radius(self.hull))

    @property
    def up(self) -> np.ndarray:
        return self.frame.axes[2]


def find_table_plane(patches: Patches, clues: Clues) -> Plane | None:
    """A table is the flat surface with the most things standing on it, and no other table above it."""
    flats = [[side for side in _sides(flat) if _allowed(side, clues)] for flat in _flats(patches)]
    every = [side for sides in flats for side in sides]
    tops = [max(sides, key=lambda side: _upness(side, every, patches, clues)) for sides in flats if sides]
    return max(tops, key=lambda plane: _likeness(plane, tops, patches, clues), default=None)


def _allowed(plane: Plane, clues: Clues) -> bool:
    along_axis = clues.axis is None or abs(plane.up @ clues.axis) > UPRIGHT
    return along_axis and (clues.viewpoint is None or plane.frame.apply(clues.viewpoint)[2] > 0)


def _flats(patches: Patches) -> Iterator[Patches]:
    """The best-sampled planes in turn, by RANSAC on patches with their normals."""
    if len(patches.areas) < MIN_PATCHES:
        return
    thickness = THICKNESS * np.linalg.norm(np.subtract(*np.percentile(patches.points, [99, 1], axis=0)))
    rng, rest = np.random.default_rng(0), patches
    for _ in range(MAX_PLANES):
        if len(rest.areas) < MIN_PATCHES:
            return
        seeds = rng.integers(len(rest.areas), size=TRIALS)
        jury = rest.select(rng.integers(len(rest.areas), size=4_000))
        best = seeds[_on_planes(jury, rest.points[seeds], rest.normals[seeds], 2 * thickness).sum(axis=0).argmax()]
        centre, normal = rest.points[best], rest.normals[best]
        for slack in (3, 2, 1, 1, 1):
            on = _on_planes(rest, centre[None], normal[None], slack * thickness)[:, 0]
            if on.sum() < MIN_PATCHES:
                break
            centre, normal = _fitted(rest.select(on), normal)
        else:
            yield from _islands(rest.select(on), Frame.facing(centre, normal), patches)
        rest = rest.select(~on)


def _on_planes(patches: Patches, centres: np.ndarray, normals: np.ndarray, thickness: float) -> np.ndarray:
    """(patches, planes) bool."""
    facing = patches.normals @ normals.T
    near = np.abs(patches.points @ normals.T - (centres * normals).sum(axis=1)) < thickness
    return near & ((facing if patches.oriented else np.abs(facing)) > PARALLEL)


def _fitted(flat: Patches, towards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = flat.areas @ flat.points / flat.areas.sum()
    offsets = flat.points - centre
    normal = np.linalg.eigh(offsets.T @ (offsets * flat.areas[:, None]))[1][:, 0]
    return centre, normal if normal @ towards > 0 else -normal


def _islands(flat: Patches, frame: Frame, patches: Patches) -> Iterator[Patches]:
    """The two largest connected parts. A gap parts two tables of one height; a wall across one table does not."""
    places, others = frame.apply(flat.points), frame.apply(patches.points)
    low, high = places.min(axis=0), places.max(axis=0)
    size = (high - low).max()
    low[2], high[2] = -BRIDGE_HEIGHT * size, BRIDGE_HEIGHT * size
    standing = others[in_box(others, low, high)]
    labels = _clusters(np.r_[places, standing][:, :2], flat.areas, size / 30)[: len(places)]
    for label in np.argsort(-np.bincount(labels, flat.areas))[:2]:
        if np.count_nonzero(labels == label) >= MIN_PATCHES:
            yield flat.select(labels == label)


def _clusters(places: np.ndarray, areas: np.ndarray, gap: float) -> np.ndarray:
    """Labels for (n, 2) places that are parted by more than the gap, and by more than their own spacing."""
    cell = max(gap, 2.5 * np.sqrt(np.percentile(areas, 75)))
    cells = tuple(((places - places.min(axis=0)) / cell).astype(int).T)
    taken = np.zeros([index.max() + 1 for index in cells], bool)
    taken[cells] = True
    return ndimage.label(taken, np.ones((3, 3)))[0][cells]


def _sides(flat: Patches) -> Iterator[Plane]:
    centre, normal = _fitted(flat, flat.areas @ flat.normals if flat.oriented else flat.normals[0])
    for sign in (1, -1):
        frame = Frame.facing(centre, sign * normal)
        places = frame.apply(flat.points)
        hull = shapely.linestrings(places[:, :2]).convex_hull
        if hull.area > 0.02 * shapely.minimum_bounding_radius(hull) ** 2:  # a table's own edge is no table
            yield Plane(
                frame, hull, min(flat.areas.sum(), hull.area), places[:, 2].std(), backwards=flat.oriented and sign < 0
            )


def _prior(plane: Plane, clues: Clues) -> float:
    as_the_file_says = clues.likely_up is not None and plane.up @ clues.likely_up > UPRIGHT
    return (0.1 if plane.backwards else 1.0) * (2.0 if as_the_file_says else 1.0)


def _upness(side: Plane, every: list[Plane], patches: Patches, clues: Clues) -> float:
    over_floor = any(other.area > side.area / 2 and _rise(side, other) for other in every)
    return (_things_on(side, patches, []) + 0.25) * _prior(side, clues) * (2.0 if over_floor else 1.0)


def _likeness(plane: Plane, planes: list[Plane], patches: Patches, clues: Clues) -> float:
    above = [(other, rise) for other in planes if (rise := _rise(other, plane))]
    score = (
        (_things_on(plane, patches, [other for other, _ in above]) + 0.25) * np.sqrt(plane.area) * _prior(plane, clues)
    )
    score /= 1 + (plane.scatter / plane.diagonal / ROUGH) ** 2
    if any(other.area > 0.03 * plane.area for other, _ in above):
        score *= 0.25
    if unit_mm := clues.unit_mm:
        if any(_table_sized(other, unit_mm) and _within(rise * unit_mm, TABLE_HEIGHTS_MM) for other, rise in above):
            score *= 0.05
        if not _table_sized(plane, unit_mm):
            score *= 0.5
    return score


def _rise(upper: Plane, lower: Plane) -> float | None:
    """How high one surface stands over another, if it does so as a table over a floor or a roof over a table."""
    x, y, rise = lower.frame.apply(upper.frame.origin)
    over = lower.hull.distance(shapely.Point(x, y)) < upper.diagonal / 2
    return rise if over and upper.up @ lower.up > PARALLEL and rise > 0.12 * upper.diagonal else None


def _things_on(plane: Plane, patches: Patches, above: list[Plane]) -> float:
    """About how many separate things stand on a surface. The legs of higher surfaces do not count."""
    heights = (patches.points - plane.frame.origin) @ plane.up / plane.diagonal
    lowest = max(THING_HEIGHTS[0], 6 * plane.scatter / plane.diagonal)
    slab = (heights > lowest) & (heights < THING_HEIGHTS[1]) & (np.abs(patches.normals @ plane.up) < PARALLEL)
    points, areas = patches.points[slab], patches.areas[slab]
    inside = shapely.contains_xy(plane.hull.buffer(-0.02 * plane.diagonal), plane.frame.apply(points)[:, :2])
    for other in above:
        inside &= ~shapely.contains_xy(other.hull, other.frame.apply(points)[:, :2])
    if not inside.any():
        return 0.0
    labels = _clusters(plane.frame.apply(points[inside])[:, :2], areas[inside], plane.diagonal / THING_CELLS)
    sizes = np.bincount(labels, areas[inside]) / (FULL_THING * plane.hull.area)
    return float(np.minimum(sizes, np.minimum(sizes**0.25, 2)).sum())


def _table_sized(plane: Plane, unit_mm: float) -> bool:
    return _within(plane.diagonal * unit_mm, TABLE_DIAGONALS_MM)


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]
