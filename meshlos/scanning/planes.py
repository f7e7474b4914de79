"""Which of a scan's flat surfaces is the table, and which way is up. Nothing here needs to know the scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage

from meshlos.scanning.patches import Frame, Patches

MAX_PLANES = 10
TRIALS = 48
MIN_PATCHES = 60
THICKNESS = 0.004  # of the scan's size: enough for the bow of a table
PARALLEL = np.cos(np.radians(20))
UPRIGHT = np.cos(np.radians(35))  # how far from the named axis up may be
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
    backwards: bool  # the scan's own normals say that this is the underside

    @cached_property
    def diagonal(self) -> float:
        return float(2 * shapely.minimum_bounding_radius(self.hull))

    @property
    def up(self) -> np.ndarray:
        return self.frame.axes[2]


def find_table_plane(patches: Patches, clues: Clues) -> Plane | None:
    """A table is the flat surface with the most things standing on it, and no other table above it."""
    planes = [side for flat in _flats(patches) for side in _sides(flat)]
    if clues.axis is not None:
        planes = [plane for plane in planes if abs(plane.up @ clues.axis) > UPRIGHT]
    if clues.viewpoint is not None:
        planes = [plane for plane in planes if plane.frame.apply(clues.viewpoint)[2] > 0]
    return max(planes, key=lambda plane: _likeness(plane, planes, patches, clues), default=None)


def _flats(patches: Patches) -> Iterator[Patches]:
    """The best-sampled planes in turn, by RANSAC on patches with their normals."""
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
            yield from _islands(rest.select(on), Frame.facing(centre, normal))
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


def _islands(flat: Patches, frame: Frame) -> Iterator[Patches]:
    """The two largest connected parts: tables of one height are in one plane."""
    places = frame.apply(flat.points)[:, :2]
    places -= places.min(axis=0)
    cell = max(2 * np.sqrt(np.percentile(flat.areas, 90)), places.max() / 60)
    cells = tuple((places / cell).astype(int).T)
    taken = np.zeros([index.max() + 1 for index in cells], bool)
    taken[cells] = True
    labels = ndimage.label(ndimage.binary_dilation(taken), np.ones((3, 3)))[0][cells]
    for label in np.argsort(-np.bincount(labels, flat.areas))[:2]:
        if np.count_nonzero(labels == label) >= MIN_PATCHES:
            yield flat.select(labels == label)


def _sides(flat: Patches) -> Iterator[Plane]:
    centre, normal = _fitted(flat, flat.areas @ flat.normals if flat.oriented else flat.normals[0])
    for sign in (1, -1):
        frame = Frame.facing(centre, sign * normal)
        hull = shapely.linestrings(frame.apply(flat.points)[:, :2]).convex_hull
        if hull.area > 0.02 * shapely.minimum_bounding_radius(hull) ** 2:  # a table's own edge is no table
            yield Plane(frame, hull, backwards=flat.oriented and sign < 0)


def _likeness(plane: Plane, planes: list[Plane], patches: Patches, clues: Clues) -> float:
    above = [(other, rise) for other in planes if (rise := _rise(other, plane))]
    score = (_things_on(plane, patches, [other for other, _ in above]) + 0.25) * plane.hull.area**0.3
    if plane.backwards:
        score *= 0.2
    if clues.likely_up is not None and plane.up @ clues.likely_up > UPRIGHT:
        score *= 2
    if any(other.hull.area > 0.03 * plane.hull.area for other, _ in above):
        score *= 0.4
    if unit_mm := clues.unit_mm:
        if any(_table_sized(other, unit_mm) and _within(rise * unit_mm, TABLE_HEIGHTS_MM) for other, rise in above):
            score *= 0.1
        if not _table_sized(plane, unit_mm):
            score *= 0.5
    return score


def _rise(upper: Plane, lower: Plane) -> float | None:
    """How high one surface stands over another, if it does so as a table over a floor or a roof over a table."""
    x, y, rise = lower.frame.apply(upper.frame.origin)
    over = lower.hull.distance(shapely.Point(x, y)) < upper.diagonal / 2
    return (
        rise
        if over and not upper.backwards and upper.up @ lower.up > PARALLEL and rise > 0.12 * upper.diagonal
        else None
    )


def _things_on(plane: Plane, patches: Patches, above: list[Plane]) -> float:
    """About how many separate things stand on a surface. The legs of higher surfaces do not count."""
    heights = (patches.points - plane.frame.origin) @ plane.up / plane.diagonal
    slab = (heights > THING_HEIGHTS[0]) & (heights < THING_HEIGHTS[1]) & (np.abs(patches.normals @ plane.up) < PARALLEL)
    points, areas = patches.points[slab], patches.areas[slab]
    inside = shapely.contains_xy(plane.hull.buffer(-0.02 * plane.diagonal), plane.frame.apply(points)[:, :2])
    for other in above:
        inside &= ~shapely.contains_xy(other.hull, other.frame.apply(points)[:, :2])
    if not inside.any():
        return 0.0
    places = plane.frame.apply(points[inside])[:, :2] - plane.hull.bounds[:2]
    cells = tuple((places * (THING_CELLS / plane.diagonal)).astype(int).T)
    taken = np.zeros((THING_CELLS + 1, THING_CELLS + 1), bool)
    taken[cells] = True
    sizes = np.bincount(ndimage.label(taken, np.ones((3, 3)))[0][cells], areas[inside]) / (FULL_THING * plane.hull.area)
    return float(np.minimum(sizes, sizes**0.25).sum())


def _table_sized(plane: Plane, unit_mm: float) -> bool:
    return _within(plane.diagonal * unit_mm, TABLE_DIAGONALS_MM)


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]
