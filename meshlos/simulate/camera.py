"""The simulator's own camera, so that what it proves about the product's does not rest on the product's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from meshlos.geometry.plane import Point, turned

PHONE_FOCAL_SHARE = 0.78  # focal length over the long side: a phone's main lens
PHONE_DISTORTION = (0.05, -0.09)


@dataclass(frozen=True, eq=False)
class TrueCamera:
    """In OpenCV's conventions, for the upright picture."""

    size_px: tuple[int, int]
    focal_px: float
    centre_px: Point
    distortion: tuple[float, float]  # k1, k2
    camera_from_table: np.ndarray  # (3, 4)

    @classmethod
    def aimed(
        cls,
        position_mm: ArrayLike,
        aim_mm: ArrayLike,
        size_px: tuple[int, int] = (1200, 900),
        *,
        roll_deg: float = 0.0,
        focal_share: float = PHONE_FOCAL_SHARE,
        distortion: tuple[float, float] = PHONE_DISTORTION,
    ) -> Self:
        ahead = np.subtract(aim_mm, position_mm, dtype=float)
        ahead /= np.linalg.norm(ahead)
        right = np.cross(ahead, [0, 0, 1] if abs(ahead[2]) < 0.9999 else [0, 1, 0])
        right /= np.linalg.norm(right)
        rotation = turned(np.eye(3), roll_deg) @ np.array([right, np.cross(ahead, right), ahead])
        centre_px = ((size_px[0] - 1) / 2, (size_px[1] - 1) / 2)
        pose = np.c_[rotation, -rotation @ np.asarray(position_mm, float)]
        return cls(size_px, focal_share * max(size_px), centre_px, distortion, pose)

    @property
    def position_mm(self) -> np.ndarray:
        return -self.camera_from_table[:, 3] @ self.camera_from_table[:, :3]

    def project(self, points_mm: ArrayLike) -> np.ndarray:
        """(..., 2) pixels of (..., 3) points."""
        seen = np.asarray(points_mm, float) @ self.camera_from_table[:, :3].T + self.camera_from_table[:, 3]
        slopes = seen[..., :2] / seen[..., 2:]
        return slopes * self._stretch((slopes**2).sum(axis=-1, keepdims=True)) * self.focal_px + self.centre_px

    def directions(self, x_px: np.ndarray, y_px: np.ndarray) -> np.ndarray:
        """(n, 3) float32 in the table's frame, each a unit along the camera's axis."""
        x, y = (x_px - self.centre_px[0]) / self.focal_px, (y_px - self.centre_px[1]) / self.focal_px
        bent = squared = x * x + y * y
        for _ in range(4):
            stretch = self._stretch(squared)
            squared = bent / (stretch * stretch)
        slopes = np.array([x / stretch, y / stretch, np.ones_like(x)], np.float32)
        return slopes.T @ self.camera_from_table[:, :3].astype(np.float32)

    def _stretch(self, squared: np.ndarray) -> np.ndarray:
        return 1 + squared * (self.distortion[0] + squared * self.distortion[1])
