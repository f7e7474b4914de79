"""The bare ground's own pattern, gathered from every photo.

Ground glimpsed through a window or under a floor is seldom in two neighbouring photos, but some photo has seen it.
Finding it again proves that the ray to it is free.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from meshlos.photo.dense.depth_map import DepthMap, as_steps
from meshlos.photo.dense.frames import grown, look_up, opened, resized, warped, window_mean
from meshlos.photo.dense.ground import Chart, colour_gap, grain, leeway
from meshlos.photo.dense.parallax import Reference

CELL_MM, MOST_CELLS = 0.9, 2_500_000
BLIND_REACH_MM = 10.0
SAME_COLOUR_LEVELS, SAME_GRAIN = 2.5, 0.55


@dataclass(frozen=True, eq=False)
class Mat:
    chart: Chart
    colours: np.ndarray  # (rows, columns, 4) uint8; the last channel is zero where no photo saw bare ground

    @classmethod
    def seen_in(cls, maps: list[DepthMap], size_mm: tuple[float, float]) -> Self:
        chart = Chart.over(np.zeros(2), np.array(size_mm), CELL_MM, MOST_CELLS)
        sums = np.zeros((*chart.size[::-1], 4), np.float32)
        for each in maps:
            half = each.small
            homography = half.pixel_from_level() @ chart.table_from_cell
            bare = ~grown(~resized(each.on_ground(2), half.size_px), 1)
            seen = warped(bare.view(np.uint8), homography, chart.size, smooth=False)
            cv2.accumulate(warped(half.image, homography, chart.size), sums, mask=seen)
        return cls(chart, (sums * (255 / np.maximum(sums[..., 3:], 1)) + 0.5).astype(np.uint8))

    def add_to(self, depth: DepthMap) -> None:
        """Fill in the ground wherever the map has no depth and the photo shows the mat."""
        half = depth.small
        expected = warped(
            self.colours, np.linalg.inv(half.pixel_from_level() @ self.chart.table_from_cell), half.size_px
        )
        same_colour = colour_gap(half.image, expected) < 2 * SAME_COLOUR_LEVELS + leeway(half.image)
        same = window_mean(colour_gap(half.image, expected), 3) < SAME_COLOUR_LEVELS + leeway(half.image) / 2
        same &= (expected[..., 3] == 255) & same_colour
        sure = opened(same & (window_mean(grain(half.image) * grain(expected), 5) > SAME_GRAIN), 1)
        for _ in range(4):  # out to the edges, which spoil the grain's window
            sure = grown(sure, 1) & same
        rows, columns = np.nonzero(resized(sure, depth.camera.lens.size_px) & (depth.steps == 0))
        depth.steps[rows, columns] = as_steps(Reference(depth.camera).depth_mm(columns, rows, 0.0))

    def is_blind(self, places_mm: np.ndarray) -> np.ndarray:
        """Whether each (..., 2) place is in a patch, large enough for a base, where no photo saw bare ground."""
        blind = opened(self.colours[..., 3] == 0, round(BLIND_REACH_MM / self.chart.cell_mm))
        return look_up(blind.view(np.uint8), *np.moveaxis(self.chart.cells(places_mm), -1, 0)).view(bool)
