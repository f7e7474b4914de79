"""Finds bases: low plates with a round, oval or rectangular rim, on the table or on anything level."""

from dataclasses import dataclass, replace

import numpy as np

from meshlos.detect.relief import Relief
from meshlos.detect.rims import Rims
from meshlos.detect.shapes import LARGEST_HALF_MM, SMALLEST_HALF_MM, Shape, fit_circle, fit_oval, fit_rectangle
from meshlos.detect.uprights import Upright
from meshlos.geometry.plane import rotation

DIRECTIONS = 48
FEWEST_DIRECTIONS = 10
LEVEL_SLACK_MM = 8.5  # between a rim's foot and a seed, which may stand on top of a thick base
LEAST_SEEN = 0.25  # shares of a rim
WELL_SEEN = 0.8
OTHER_FORM_LEAD = 0.12  # by which an oval or rectangle must beat a circle, having more freedom to fit by chance
MOST_RUNNING_ON = 0.2
SEED_SPACING_MM = 12.0
SEED_INSET_MM = 9.0
OVERLAP_MM = 4.0
RANK_CELLS_MM = (19.0, 62.0)


@dataclass(frozen=True, eq=False)
class Footing:
    """A base as measured. With no thickness and no rim seen, it is a guess at where one must be."""

    shape: Shape  # halfway up the rim
    elevation_mm: float
    thickness_mm: float = 0.0
    seen_share: float = 0.0  # of the rim
    scatter_mm: float = 0.0  # of the rim about the shape
    run_mm: float = 0.0  # how far the rim spreads sideways
    slope: tuple[float, float] = (0.0, 0.0)  # of what it stands on

    @property
    def top_mm(self) -> float:
        return self.elevation_mm + self.thickness_mm

    @property
    def skirt_mm(self) -> float:
        """How far beyond the shape the surface comes down to what the base stands on."""
        return 1.0 + 0.55 * self.run_mm + self.scatter_mm

    def support_mm(self, xy_mm: np.ndarray) -> np.ndarray:
        return self.elevation_mm + (xy_mm - self.shape.centre_mm) @ self.slope


class Footings:
    """A growing list that can be asked what lies near a point."""

    def __init__(self) -> None:
        self.all: list[Footing] = []
        self._places_mm = np.zeros((0, 4))  # x, y, elevation and reach

    def add(self, footing: Footing) -> None:
        self.all.append(footing)
        place_mm = [*footing.shape.centre_mm, footing.elevation_mm, footing.shape.reach_mm]
        self._places_mm = np.vstack([self._places_mm, place_mm])

    def near(self, xy_mm: np.ndarray, z_mm: float, reach_mm: float, slack_mm: float = LEVEL_SLACK_MM) -> list[Footing]:
        close = np.hypot(*(self._places_mm[:, :2] - xy_mm).T) < self._places_mm[:, 3] + reach_mm
        return [self.all[i] for i in np.flatnonzero(close & (abs(self._places_mm[:, 2] - z_mm) < slack_mm))]

    def under(self, xy_mm: np.ndarray, z_mm: float) -> list[Footing]:
        return [near for near in self.near(xy_mm, z_mm, 0) if near.shape.outside_mm(xy_mm[None])[0] < 0]

    def overlaps(self, footing: Footing) -> bool:
        shape = footing.shape
        return any(
            min(other.shape.outside_mm(shape.edge_mm(24)).min(), shape.outside_mm(other.shape.edge_mm(24)).min())
            < -OVERLAP_MM
            or other.shape.outside_mm(shape.centre_mm[None])[0] < 0
            for other in self.near(shape.centre_mm, footing.elevation_mm, shape.reach_mm)
        )


def find_bases(relief: Relief, rims: Rims, uprights: list[Upright]) -> list[Footing]:
    """Plates that could be bases, the best seen first. Some will turn out to carry no figure."""
    slack_mm = 0.55 + 0.25 * relief.resolution_mm
    fits = Footings()
    seeds = [(upright.xy_mm, upright.foot_mm) for upright in uprights] + _seeds_inside(rims)
    for xy_mm, z_mm in seeds:
        if any(known.seen_share > WELL_SEEN for known in fits.under(xy_mm, z_mm)):
            continue
        if footing := _fit_about(xy_mm, rims.near(xy_mm, 1.5 * LARGEST_HALF_MM, z_mm, LEVEL_SLACK_MM), slack_mm):
            fits.add(footing)
    apart = Footings()
    for footing in sorted(fits.all, key=lambda fit: -fit.seen_share):
        if not apart.overlaps(footing):
            apart.add(footing)
    plates = [footing for footing in apart.all if _running_on(relief, footing, apart) <= MOST_RUNNING_ON]
    return [base for plate in plates for base in _ranks_of(plate, uprights)]


def _seeds_inside(rims: Rims) -> list[tuple[np.ndarray, float]]:
    """A figure that has fused with a wall is no upright, so seeds also go just inside every stretch of rim."""
    places_mm = np.c_[rims.xy_mm - SEED_INSET_MM * rims.outward, rims.foot_mm]
    _, cells = np.unique(np.round(places_mm / SEED_SPACING_MM), axis=0, return_inverse=True)
    lengths_mm = np.bincount(cells.ravel(), rims.length_mm)
    sums = np.stack([np.bincount(cells.ravel(), rims.length_mm * column) for column in places_mm.T], axis=1)
    busy = [cell for cell in np.argsort(-lengths_mm) if lengths_mm[cell] > 0.7 * SEED_SPACING_MM]
    return [(sums[cell, :2] / lengths_mm[cell], sums[cell, 2] / lengths_mm[cell]) for cell in busy]


def _fit_about(seed_mm: np.ndarray, rims: Rims, slack_mm: float) -> Footing | None:
    spokes_mm = rims.xy_mm - seed_mm
    away_mm = np.hypot(*spokes_mm.T)
    facing_away = np.flatnonzero(np.einsum("ij,ij->i", spokes_mm, rims.outward) > 0.3 * away_mm)
    facing_away = facing_away[np.argsort(away_mm[facing_away])]
    directions = np.arctan2(spokes_mm[facing_away, 1], spokes_mm[facing_away, 0]) // (2 * np.pi / DIRECTIONS)
    first = facing_away[np.unique(directions, return_index=True)[1]]
    if len(first) < FEWEST_DIRECTIONS:
        return None
    nearest, rims = rims.select(first), rims.select(facing_away)
    best, best_share = None, LEAST_SEEN
    for fit, lead in ((fit_circle, 0.0), (fit_rectangle, OTHER_FORM_LEAD), (fit_oval, OTHER_FORM_LEAD)):
        if lead and (best_share > 1 - lead or len(first) < DIRECTIONS / 2):
            break
        shape = fit(seed_mm, nearest, rims, slack_mm)
        if shape and (share := shape.seen_share(rims, slack_mm) - lead) > best_share:
            best, best_share = shape, share
    return best and _measured(best, rims, slack_mm)


def _measured(shape: Shape, rims: Rims, slack_mm: float) -> Footing:
    held_mm = shape.holds(rims, slack_mm)
    rims = rims.select(held_mm > 0)
    spokes_mm = rims.xy_mm - shape.centre_mm
    plane = np.c_[np.ones(len(rims)), spokes_mm]
    terms = np.linalg.lstsq(plane, rims.foot_mm)[0]
    slope = terms[1:] * (np.ptp(spokes_mm @ terms[1:]) > 2 * slack_mm)
    return Footing(
        shape,
        elevation_mm=float(np.median(rims.foot_mm - spokes_mm @ slope)),
        thickness_mm=float(np.median(rims.rise_mm)),
        seen_share=float(held_mm.sum()) / shape.perimeter_mm,
        scatter_mm=float(shape.outside_mm(rims.xy_mm).std()),
        run_mm=max(float(np.median(rims.run_mm)), 0.0),
        slope=(slope[0], slope[1]),
    )


def _running_on(relief: Relief, footing: Footing, others: Footings) -> float:
    """The share of the edge where the plate goes on beyond it, as round one lobe of a wood's plate, or stops short."""
    if footing.seen_share > WELL_SEEN:
        return 0.0
    shape = footing.shape
    beyond_mm = shape.grown(footing.skirt_mm + 1.5).edge_mm(DIRECTIONS)
    support_mm = footing.support_mm(beyond_mm)
    z_mm, faces = relief.drop(beyond_mm, support_mm + footing.thickness_mm + 2, footing.thickness_mm + 4)
    runs_on = (z_mm - support_mm > 0.7 * footing.thickness_mm) & (relief.upness(faces) > 0.9)
    for other in others.near(shape.centre_mm, footing.elevation_mm, shape.reach_mm + footing.skirt_mm + 2):
        if other is not footing:
            runs_on &= other.shape.outside_mm(beyond_mm) > 1
    return float(runs_on.mean())


def _ranks_of(plate: Footing, uprights: list[Upright]) -> list[Footing]:
    """Square bases in ranks leave no gap, and scan as one plate. Share it out where figures stand in rows."""
    shape = plate.shape
    if shape.form != "rectangle" or shape.half_mm.max() < 2 * SMALLEST_HALF_MM:
        return [plate]
    turn = rotation(shape.turn_deg)
    standing = [each.xy_mm for each in uprights if abs(each.foot_mm - plate.elevation_mm) < LEVEL_SLACK_MM]
    local_mm = (np.reshape(standing, (-1, 2)) - shape.centre_mm) @ turn
    local_mm = local_mm[(abs(local_mm) < shape.half_mm).all(axis=1)]
    counts = 1 + (np.diff(np.sort(local_mm, axis=0), axis=0) > SMALLEST_HALF_MM).sum(axis=0)
    cell_mm = 2 * shape.half_mm / counts
    if counts.prod() == 1 or cell_mm.min() < RANK_CELLS_MM[0] or cell_mm.max() > RANK_CELLS_MM[1]:
        return [plate]
    centres_mm = [
        shape.centre_mm + turn @ (np.add(cell, 0.5) * cell_mm - shape.half_mm) for cell in np.ndindex(*counts)
    ]
    return [replace(plate, shape=replace(shape, centre_mm=at_mm, half_mm=cell_mm / 2)) for at_mm in centres_mm]
