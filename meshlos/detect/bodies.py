"""The build of a thing, from level slices through it: how wide it is at each height, and where its head is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meshlos.detect.rims import crossings

SLICES = 40
BEARINGS = np.c_[np.cos(np.arange(12) * np.pi / 12), np.sin(np.arange(12) * np.pi / 12)]
THINNEST_HEAD_MM = 2.6
THINNEST_HEAD_SHARE = 0.2  # of the body's thickness: an ogre's banner pole is thicker than a goblin's head
SHORTEST_SPEAR_MM = 3.0
TALLEST_HUMAN_MM = 56.0
THICKEST_HUMAN_MM = 24.0


@dataclass(frozen=True, eq=False)
class Build:
    """Evenly spaced slices from a foot to the top. Widths are across everything in a slice, as by callipers."""

    foot_mm: float
    top_mm: float
    z_mm: np.ndarray
    narrow_mm: np.ndarray
    wide_mm: np.ndarray

    @classmethod
    def of(cls, corners_mm: np.ndarray, foot_mm: float) -> Self:
        """From (n, 3, 3) triangles."""
        low_mm, high_mm = corners_mm[..., 2].min(axis=1), corners_mm[..., 2].max(axis=1)
        top_mm = float(high_mm.max())
        z_mm = foot_mm + (top_mm - foot_mm) * (np.arange(SLICES) + 0.5) / SLICES
        slices, faces = np.nonzero((low_mm <= z_mm[:, None]) & (high_mm > z_mm[:, None]))
        along_mm = np.stack(crossings(corners_mm[faces], z_mm[slices])) @ BEARINGS.T
        widths_mm = np.zeros((SLICES, len(BEARINGS)))
        cut, starts = np.unique(slices, return_index=True)
        if len(cut):
            widths_mm[cut] = np.maximum.reduceat(along_mm.max(axis=0), starts)
            widths_mm[cut] -= np.minimum.reduceat(along_mm.min(axis=0), starts)
        return cls(foot_mm, top_mm, z_mm, widths_mm.min(axis=1), widths_mm.max(axis=1))

    @property
    def height_mm(self) -> float:
        return self.top_mm - self.foot_mm

    def thickness_mm(self, from_share: float, to_share: float) -> np.ndarray:
        """The narrow widths between two shares of the height."""
        return self.narrow_mm[int(from_share * SLICES) : int(to_share * SLICES)]

    def head_mm(self, resolution_mm: float) -> float:
        """The top, leaving out spears and banners: they are thin from at least one side, and a head is not."""
        thinnest_mm = max(THINNEST_HEAD_MM, THINNEST_HEAD_SHARE * float(np.percentile(self.narrow_mm, 75)))
        thick = np.flatnonzero(self.narrow_mm > thinnest_mm)
        if not len(thick):
            return self.top_mm
        head_mm = float(self.z_mm[thick[-1]]) + self.height_mm / SLICES / 2 + thinnest_mm / 6
        return head_mm if self.top_mm - head_mm > max(SHORTEST_SPEAR_MM, 1.5 * resolution_mm) else self.top_mm

    @property
    def is_tree_on_base(self) -> bool:
        """Taller than any figure of its girth, and either all crown on a bare trunk or a cone."""
        crown_mm = self.thickness_mm(0.5, 0.95).max()
        on_trunk = self.thickness_mm(0.1, 0.4).max() < 0.35 * crown_mm and crown_mm > 25
        widest = int(self.narrow_mm.argmax())
        round_ = np.median(self.narrow_mm[widest:] / (self.wide_mm[widest:] + 1e-9)) > 0.82
        cone = widest < 0.4 * SLICES and round_ and self.narrow_mm[widest] > 25
        return bool(self.height_mm > TALLEST_HUMAN_MM and (on_trunk or cone))

    @property
    def is_block(self) -> bool:
        """As thick at the top as anywhere: a chimney, a pillar or a die."""
        return bool(self.thickness_mm(0.2, 0.92).min() > 0.75 * self.thickness_mm(0.2, 1).max())

    @property
    def is_human(self) -> bool:
        """Of infantry size, with a chest thicker than both its legs and its head."""
        chest_mm = self.thickness_mm(0.4, 0.85).max()
        return bool(
            16 < self.height_mm < TALLEST_HUMAN_MM
            and 4 < chest_mm < min(THICKEST_HUMAN_MM, 0.6 * self.height_mm)
            and self.thickness_mm(0.15, 0.45).min() < 0.85 * chest_mm
            and self.thickness_mm(0.9, 1).max() < 0.75 * chest_mm
        )
