"""Find bases anywhere in a photo.

A level circle stays a circle when the photo is laid flat on the table, whatever height it is at. So one flat picture is
searched for rings of every size, and the terrain then says how high, and so how large, each one is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from meshlos.geometry.plane import turned
from meshlos.photo.camera import Camera
from meshlos.photo.taps.overhead import from_above, ground_mm
from meshlos.photo.taps.rims import DIAMETERS_MM, SIZE_FAVOUR, Rim, edge_lines, even_rim_mm, find_rim
from meshlos.photo.update.ground import Ground, colours_at
from meshlos.scene import Base
from meshlos.scene.solids import BASE_THICKNESS_MM

PIXEL_MM, MAX_SIDE_PX = 1.0, 1800
LEAN_MM = 120.0  # how far past the table a base on a roof may seem to be
DIRECTIONS, RING_POINTS = 12, 24
RING_DIAMETERS_MM = 19.0 * 1.075 ** np.arange(19)
FACINGS_DEG = np.arange(0.0, 180.0, 10.0)
USUAL_RADIUS_MM = 14.0
PEAK_APART_PX, FAINT_RING = 11, 0.3
REACH_MM, SIZE_SLACK = 4.0, 0.2
ODD_RINGS = 10  # places looked at closely for each base that is not of the usual kind
UNEVEN_MM = 5.0  # a base rides over this much; more is a wall or an edge
UNCHANGED = 0.6  # the correlation between a place in the photo and in the earlier picture


@dataclass(frozen=True, eq=False)
class Found:
    """A rim in one photo."""

    rim: Rim
    elevation_mm: float
    base: Base | None  # the base that was looked for; None for any round one

    @property
    def foot_mm(self) -> np.ndarray:
        return np.r_[self.rim.centre_mm, self.elevation_mm]

    @property
    def as_base(self) -> Base:
        return self.base or Base(diameter_mm=self.rim.diameter_mm)

    @property
    def radius_mm(self) -> float:
        """The narrow way, if it is not round."""
        return float(np.ptp(self.base.rim_mm, axis=0).min() if self.base else self.rim.diameter_mm or 0) / 2


def find_bases(
    pixels: np.ndarray, camera: Camera, ground: Ground, taken: shapely.Geometry, odd: Sequence[Base], most: int
) -> list[Found]:
    """Clear rims, best first, among the `most` likeliest places. `taken` holds the pixels already accounted for.

    Round bases of the usual sizes are always looked for, and `odd` ones besides.
    """
    size_mm = ground.size_mm[0] + 2 * LEAN_MM, ground.size_mm[1] + 2 * LEAN_MM
    pixel_mm = max(PIXEL_MM, max(size_mm) / MAX_SIDE_PX)
    size_px = round(size_mm[0] / pixel_mm), round(size_mm[1] / pixel_mm)
    shifted = camera.moved(0.0, (LEAN_MM, LEAN_MM))
    rings = _Rings(*from_above(pixels, shifted, size_mm, size_px, BASE_THICKNESS_MM), _parallax_mm(camera), pixel_mm)
    found = []
    for base in (None, *odd):
        shapes = [Base(diameter_mm=size) for size in RING_DIAMETERS_MM] if base is None else [base]
        facings_deg = FACINGS_DEG if shapes[0].shape != "round" else [0.0]
        rims_mm = [turned(even_rim_mm(shape, RING_POINTS), turn) for shape in shapes for turn in facings_deg]
        peaks_px, which = rings.peaks(rims_mm)
        flat_mm = np.c_[ground_mm(peaks_px, size_mm, size_px), np.full(len(peaks_px), BASE_THICKNESS_MM)]
        bases_px = shifted.project(flat_mm)
        free = ~shapely.contains_xy(taken, *bases_px.T)
        for index, foot_mm in _likely(pixels, camera, ground, bases_px, free, most if base is None else ODD_RINGS):
            shrink = 1 - foot_mm[2] / camera.position_mm[2]
            sizes_mm = DIAMETERS_MM[
                np.abs(DIAMETERS_MM / shrink / np.ptp(rims_mm[which[index]][:, 0]) - 1) < SIZE_SLACK
            ]
            rim = find_rim(pixels, camera, foot_mm, REACH_MM, base or sizes_mm) if base or len(sizes_mm) else None
            if rim and rim.is_clear:
                found.append(Found(rim, float(foot_mm[2]), base))
    return sorted(found, key=lambda each: -each.rim.score)


def _likely(
    pixels: np.ndarray, camera: Camera, ground: Ground, bases_px: np.ndarray, free: np.ndarray, most: int
) -> Iterator[tuple[int, np.ndarray]]:
    """The first few rings that lie where a base could stand, and that were not in the earlier picture."""
    feet_mm = ground.footing_mm(camera, bases_px)
    for index in np.flatnonzero(free & ground.is_on_table(feet_mm))[: 4 * most].tolist():
        foot_mm = feet_mm[index]
        under_mm = foot_mm[:2] + turned([(6, 0), (0, 6), (-6, 0), (0, -6), (0, 0)], 20)
        levels_mm = ground.level_mm(under_mm, foot_mm[2] + 2 * UNEVEN_MM)
        if np.sum(np.abs(levels_mm - foot_mm[2]) < UNEVEN_MM) < 4 or _unchanged(pixels, camera, ground, foot_mm):
            continue
        yield index, foot_mm
        if (most := most - 1) <= 0:
            return


def _unchanged(pixels: np.ndarray, camera: Camera, ground: Ground, foot_mm: np.ndarray) -> bool:
    """A hatch or a printed objective was there before. So was a model, but seen from another side it is not alike."""
    if ground.picture is None:
        return False
    offsets_mm = np.stack(np.meshgrid(*[np.arange(-18.0, 18.1, 1.5)] * 2, [0.0]), axis=-1).reshape(-1, 3)
    now = colours_at(pixels, camera.project(foot_mm + offsets_mm)).sum(axis=1)
    before = ground.colours((foot_mm + offsets_mm)[:, :2]).sum(axis=1)
    now, before = now - now.mean(), before - before.mean()
    return bool(now @ before > UNCHANGED * np.linalg.norm(now) * np.linalg.norm(before) + 1)


def _parallax_mm(camera: Camera) -> np.ndarray:
    """How far a base's foot seems to lie from its upper face, in the middle of the photo."""
    ahead = camera.rotation[2]
    return BASE_THICKNESS_MM * ahead[:2] / min(ahead[2], -0.4)


class _Rings:
    """Edge strength by direction, so that an outline is scored everywhere at once by adding shifted copies."""

    def __init__(self, flat: np.ndarray, reached: np.ndarray, parallax_mm: np.ndarray, pixel_mm: float) -> None:
        self._left, self._top, width, height = cv2.boundingRect(reached.astype(np.uint8))
        self._parallax_mm, self._pixel_mm, self._strengths = parallax_mm, pixel_mm, []
        if min(width, height) < 2 * PEAK_APART_PX:
            return
        window = np.s_[self._top : self._top + height, self._left : self._left + width]
        inside = cv2.erode(reached[window].astype(np.uint8), np.ones((5, 5), np.uint8)).astype(bool)
        lines = edge_lines(flat[window], inside) * inside[..., None]
        for angle in np.arange(DIRECTIONS) * (2 * np.pi / DIRECTIONS):  # twice the direction across the edge
            sharpness = cv2.sqrt(np.maximum(cv2.transform(lines, np.array([[np.cos(angle), np.sin(angle)]])), 0))
            self._strengths.append((255 * sharpness / (sharpness + 1)).astype(np.uint8))

    def peaks(self, rims_mm: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """(n, 2) pixels at which one of the outlines shows, best first, and which outline."""
        if not self._strengths:
            return np.zeros((0, 2)), np.zeros(0, int)
        pad = int((np.abs(rims_mm).max() + np.abs(self._parallax_mm).max()) / self._pixel_mm) + 2
        padded = [np.pad(strength, pad) for strength in self._strengths]
        best, which = np.zeros(self._strengths[0].shape, np.uint16), np.zeros(self._strengths[0].shape, np.uint8)
        for index, rim_mm in enumerate(rims_mm):
            favour = (np.linalg.norm(rim_mm, axis=1).mean() / USUAL_RADIUS_MM) ** SIZE_FAVOUR
            total = cv2.multiply(self._total(padded, pad, rim_mm), float(favour))
            which[total > best] = index
            np.maximum(best, total, out=best)
        highest = cv2.dilate(best, np.ones((PEAK_APART_PX, PEAK_APART_PX), np.uint8))
        rows, columns = np.nonzero((best == highest) & (best > FAINT_RING * 255 * RING_POINTS))
        order = np.argsort(-best[rows, columns].astype(int), kind="stable")
        return np.c_[columns + self._left, rows + self._top][order].astype(float), which[rows, columns][order]

    def _total(self, padded: list[np.ndarray], pad: int, rim_mm: np.ndarray) -> np.ndarray:
        height, width = self._strengths[0].shape
        total = np.zeros((height, width), np.uint16)
        outward = (np.roll(rim_mm, -1, axis=0) - np.roll(rim_mm, 1, axis=0))[:, ::-1] * [1, -1]
        for point_mm, normal in zip(rim_mm, outward, strict=True):
            strength = padded[round(np.arctan2(-normal[1], normal[0]) / np.pi * DIRECTIONS) % DIRECTIONS]
            edges_mm = [point_mm, point_mm + self._parallax_mm][: 1 + (normal @ self._parallax_mm > 0)]
            corners = np.round(np.multiply(edges_mm, [1, -1]) / self._pixel_mm).astype(int) + pad
            copies = [strength[y : y + height, x : x + width] for x, y in corners]
            total += copies[0] if len(copies) == 1 else np.maximum(*copies)
        return total
