"""What one photo saw, and the check of it against others: a wrong match is rarely repeated from another place."""

from dataclasses import dataclass

import numpy as np

from meshlos.photo.camera import Camera
from meshlos.photo.dense.frames import Frame, locate, look_up, window_mean
from meshlos.photo.dense.parallax import Reference

STEPS_PER_MM = 12  # depth is kept as uint16, which then reaches 5 m
AGREEING_PIXELS = 2.5  # depths agree within the width that this many pixels cover there
PATCH_PX, PATCH_SHARE = 9, 0.7  # one other map is witness enough where it agrees over most of a patch this wide
GROUND_MM = 0.25
GAP_STRIDE = 50


@dataclass(frozen=True, eq=False)
class DepthMap:
    """Along each ray, space is empty up to the depth."""

    camera: Camera  # its lens has no distortion
    steps: np.ndarray  # uint16 depth in 1 / STEPS_PER_MM; zero is unknown
    small: Frame  # the photo at half the size

    def beyond_mm(self, points_mm: np.ndarray) -> np.ndarray:
        """How far behind each point the photo saw a surface; negative if it is hidden, NaN if unknown."""
        columns, rows, depth_mm = locate(self.camera, points_mm)
        steps = look_up(self.steps, columns, rows)
        return np.where((steps > 0) & (depth_mm > 0), steps / np.float32(STEPS_PER_MM) - depth_mm, np.float32(np.nan))

    def on_ground(self, stride: int = 1) -> np.ndarray:
        """The pixels that show bare ground."""
        reference = Reference(self.camera)
        columns, rows = reference.pixel_grid()
        ground_mm = reference.depth_mm(columns[::stride], rows[::stride], 0.0)
        return self.steps[::stride, ::stride] >= (ground_mm - GROUND_MM) * STEPS_PER_MM

    def raised(self, stride: int = 1) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, columns and (n, 3) places of the pixels that show something above the ground."""
        found = (self.steps[::stride, ::stride] > 0) & ~self.on_ground(stride)
        rows, columns = (index * stride for index in np.divmod(np.flatnonzero(found), found.shape[1]))
        depth_mm = self.steps[rows, columns] / np.float32(STEPS_PER_MM)
        return rows, columns, Reference(self.camera).points_mm(columns.astype("f4"), rows.astype("f4"), depth_mm)


def as_steps(depth_mm: np.ndarray) -> np.ndarray:
    steps = depth_mm * STEPS_PER_MM + 0.5
    return (steps * (steps < 2**16)).astype(np.uint16)


def cross_check(own: DepthMap, others: list[DepthMap]) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the raised pixels that others do not bear out, and a sample of the gaps where they do."""
    rows, columns, points_mm = own.raised()
    near_mm = own.steps[rows, columns] * np.float32(AGREEING_PIXELS / STEPS_PER_MM / own.camera.lens.focal_px)
    votes, gaps_mm = np.zeros(len(rows), np.int8), [np.zeros(0)]
    for other in others:
        gap_mm = np.abs(other.beyond_mm(points_mm))
        votes += gap_mm < near_mm
        gaps_mm.append(gap_mm[::GAP_STRIDE][gap_mm[::GAP_STRIDE] < 2 * near_mm[::GAP_STRIDE]])
    backed = np.zeros(own.steps.shape, np.uint8)
    backed[rows, columns] = (votes > 0) * np.uint8(255)
    doubted = votes < np.where(window_mean(backed, PATCH_PX)[rows, columns] > PATCH_SHARE * 255, 1, 2)
    return (rows * own.steps.shape[1] + columns)[doubted].astype(np.int32), np.concatenate(gaps_mm)
