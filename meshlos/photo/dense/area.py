"""The playing area: the rectangle round the ground that the photos agree on, with each side snapped to its edge."""

from dataclasses import dataclass

import cv2
import numpy as np

from meshlos.geometry.plane import turned
from meshlos.photo.dense.frames import look_up
from meshlos.photo.dense.ground import Ground, colour_gap

SMALLEST_PATCH_MM2 = 2500.0  # smaller patches of agreement, far from the rest, happen by chance
CARD_MARGIN_MM = 5.0
SNAP_INWARD_MM, SNAP_OUTWARD_MM, SNAP_STEP_MM = 24.0, 12.0, 0.5
SNAP_TURNS_DEG = np.linspace(-2.0, 2.0, 41)
SEARCH_CELLS = 100  # along the longer side
CLEAR_EDGE = 2.0  # times the colour change that is usual near it
OUTWARD = np.array([[-1.0, 0.0], [0.0, -1.0], [1.0, 0.0], [0.0, 1.0]])


@dataclass(frozen=True)
class Area:
    """`turned(point, turn_deg, shift_mm)` puts the area between the origin and `size_mm`."""

    turn_deg: float
    shift_mm: tuple[float, float]
    size_mm: tuple[float, float]
    edges_seen: bool  # all four sides were found, so its size is the table's

    def quarter_turned(self) -> "Area":
        (x, y), (width, depth) = self.shift_mm, self.size_mm
        return Area(self.turn_deg + 90, (depth - y, x), (depth, width), self.edges_seen)


def find_area(ground: Ground, cards_mm: np.ndarray) -> Area:
    """Cards are (n, 2) corners, which the area always holds."""
    return _area_round(np.concatenate([proven_places_mm(ground), cards_mm]), ground, cards_mm)


def find_area_of_size(ground: Ground, cards_mm: np.ndarray, size_mm: tuple[float, float]) -> Area | None:
    """A mat on a larger table: the rectangle of about this size round the cards with most change of colour along it."""
    cell_mm, middle_mm = max(size_mm) / SEARCH_CELLS, cards_mm.mean(axis=0)
    width, depth = np.round(np.divide(size_mm, cell_mm)).astype(int).tolist()
    offsets_mm = np.stack(np.meshgrid(np.arange(-width, width), np.arange(-depth, depth)), axis=-1) * cell_mm
    colours = cv2.GaussianBlur(ground.colours, (0, 0), cell_mm / ground.chart.cell_mm / 2)
    best_score, best_mm = 0.0, None
    for turn_deg in range(180):
        cards = turned(cards_mm - middle_mm, -turn_deg) / cell_mm
        (left, near), (right, far) = (
            np.ceil(cards.max(axis=0)).astype(int),
            (cards.min(axis=0) + np.array([width, depth])).astype(int),
        )
        if left >= right or near >= far:
            continue
        places_mm = turned(offsets_mm, turn_deg, middle_mm)
        picture = look_up(colours, *np.moveaxis(ground.chart.cells(places_mm), -1, 0), smooth=True)
        across, along = (
            np.sqrt(colour_gap(np.roll(picture, 1, axis), np.roll(picture, -1, axis)), dtype="f4") for axis in (1, 0)
        )
        ends, sides = cv2.blur(across, (1, depth), anchor=(0, 0)), cv2.blur(along, (width, 1), anchor=(0, 0))
        scores = ends[:depth, :width] + ends[:depth, width:] + sides[:depth, :width] + sides[depth:, :width]
        row, column = np.add(
            np.unravel_index(scores[near:far, left:right].argmax(), (far - near, right - left)), (near, left)
        )
        if scores[row, column] > best_score:
            best_score, best_mm = scores[row, column], places_mm[np.ix_([row, row + depth], [column, column + width])]
    return None if best_mm is None else _area_round(best_mm.reshape(-1, 2), ground, cards_mm)


def _area_round(places_mm: np.ndarray, ground: Ground, cards_mm: np.ndarray) -> Area:
    hull_mm = cv2.convexHull(places_mm.astype(np.float32)).reshape(-1, 2)
    rough_deg = -cv2.minAreaRect(hull_mm)[2]
    trials = [(turn_deg, *_snap(ground, hull_mm, turn_deg)) for turn_deg in rough_deg + SNAP_TURNS_DEG]
    turn_deg, reaches_mm, strengths = max(trials, key=lambda trial: trial[2].sum())
    least_mm = (turned(cards_mm, turn_deg) @ OUTWARD.T).max(axis=0)
    snapped = (strengths > CLEAR_EDGE) & (reaches_mm > least_mm + CARD_MARGIN_MM / 2)
    loose_mm = np.maximum((turned(hull_mm, turn_deg) @ OUTWARD.T).max(axis=0), least_mm + CARD_MARGIN_MM)
    left, near, right, far = np.where(snapped, reaches_mm, loose_mm).tolist()
    return Area(float(turn_deg), (left, near), (left + right, near + far), bool(snapped.all()))


def proven_places_mm(ground: Ground) -> np.ndarray:
    solid = cv2.morphologyEx(ground.proven.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(solid)
    large = sizes[:, cv2.CC_STAT_AREA] * ground.chart.cell_mm**2 >= SMALLEST_PATCH_MM2
    return ground.chart.places_mm(np.argwhere(large[labels] & (labels > 0))[:, ::-1])


def _snap(ground: Ground, hull_mm: np.ndarray, turn_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """For each side: how far out the sharpest change of colour along it lies, and how far that stands out."""
    limits_mm = (turned(hull_mm, turn_deg) @ OUTWARD.T).max(axis=0)
    offsets_mm = np.arange(-SNAP_INWARD_MM, SNAP_OUTWARD_MM, SNAP_STEP_MM)
    gap = round(ground.chart.cell_mm / SNAP_STEP_MM)
    reaches_mm, strengths = np.zeros(4), np.zeros(4)
    for side in range(4):
        along_mm = np.linspace(-limits_mm[side - 1], limits_mm[(side + 1) % 4], 150)
        strip_mm = (limits_mm[side] + offsets_mm)[:, None, None] * OUTWARD[side]
        cells = ground.chart.cells(turned(strip_mm + along_mm[:, None] * OUTWARD[(side + 1) % 4], -turn_deg))
        colours = look_up(ground.colours, cells[..., 0], cells[..., 1], smooth=True)[..., :3].astype(np.float32)
        watched = look_up(ground.watched.view(np.uint8), cells[..., 0], cells[..., 1]).all(axis=0)
        changes = np.linalg.norm(colours[gap:] - colours[:-gap], axis=2)
        # An edge runs the whole way and a card does not, so the strongest changes are left out.
        profile = np.sort(changes * watched, axis=1)[:, : 2 * len(along_mm) // 3].mean(axis=1)
        peak = int(profile.argmax())
        reaches_mm[side] = limits_mm[side] + offsets_mm[peak] + gap * SNAP_STEP_MM / 2
        strengths[side] = profile[peak] / (np.median(profile) + 0.5)
    return reaches_mm, strengths
