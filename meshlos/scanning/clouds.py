"""Point clouds on their way to a mesh: normals, thinning and smoothing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from meshlos.geometry.open3d_import import import_open3d
from meshlos.scanning.patches import Frame, Patches, in_box

NEIGHBOURS = 12
SMOOTHING_NEIGHBOURS = 16
STRAY_SPACINGS = 3.0  # a point this many times further from its neighbours than they are from theirs is noise


@dataclass(frozen=True, eq=False)
class Cloud:
    points: np.ndarray  # (n, 3)
    colours: np.ndarray | None = None  # (n, 3) uint8

    def select(self, which: np.ndarray) -> Self:
        return type(self)(self.points[which], None if self.colours is None else self.colours[which])

    def joined(self, other: Self) -> Self:
        colours = None if self.colours is None else np.r_[self.colours, other.colours]
        return type(self)(np.r_[self.points, other.points], colours)

    def part_in(self, frame: Frame, box: tuple[np.ndarray, np.ndarray]) -> Self:
        moved = type(self)(frame.apply(self.points), self.colours)
        return moved.select(in_box(moved.points, *box))

    def thinned(self, voxel: float) -> Self:
        """The mean of the points in each voxel, in an order that does not depend on the file's."""
        if not len(self.points):
            return self
        thin = self._in_open3d().voxel_down_sample(voxel)
        colours = None if self.colours is None else np.rint(np.asarray(thin.colors) * 255).astype(np.uint8)
        points = np.asarray(thin.points)
        return type(self)(points.copy(), colours).select(np.lexsort(points.T))

    def drawn(self, count: int) -> Self:
        """At most `count` different points."""
        some = self.select(np.random.default_rng(0).permutation(len(self.points))[:count])
        return some.select(np.unique(some.points, axis=0, return_index=True)[1])

    def patches(self) -> Patches:
        if len(self.points) <= NEIGHBOURS:
            return Patches.none()
        reach = KDTree(self.points).query(self.points, [NEIGHBOURS], workers=-1)[0][:, 0]
        areas = np.pi * np.minimum(reach, 4 * np.median(reach)) ** 2 / (NEIGHBOURS - 1)  # strays stand for little
        return Patches(self.points.astype(float), self.normals(NEIGHBOURS), areas, self.colours, oriented=False)

    def normals(self, neighbours: int) -> np.ndarray:
        """(n, 3) of either sign."""
        cloud = self._in_open3d()
        cloud.estimate_normals(import_open3d().geometry.KDTreeSearchParamKNN(neighbours))
        return np.array(cloud.normals)

    def spacing(self) -> float:
        """The usual distance between neighbours."""
        return float(np.median(KDTree(self.points).query(self.points[::20], [3])[0]))

    def without_strays(self) -> Self:
        gaps, near = KDTree(self.points).query(self.points, 7, workers=-1)
        spacing = gaps[:, 3]
        typical = np.minimum(np.median(spacing[near[:, 1:]], axis=1), 2 * np.median(spacing))
        return self.select(spacing < STRAY_SPACINGS * typical)

    def smoothed(self) -> Self:
        """Each point moved onto the plane of its neighbours, or the mesh would wrap the outside of the noise."""
        near = KDTree(self.points).query(self.points, SMOOTHING_NEIGHBOURS, workers=-1)[1]
        normals, middles = self.normals(SMOOTHING_NEIGHBOURS), sum(self.points[column] for column in near.T)
        off = ((self.points - middles / SMOOTHING_NEIGHBOURS) * normals).sum(axis=1, keepdims=True)
        return type(self)(self.points - off * normals, self.colours)

    def _in_open3d(self) -> Any:
        open3d = import_open3d()
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.array(self.points, float, order="C")))
        if self.colours is not None:
            cloud.colors = open3d.utility.Vector3dVector(np.ascontiguousarray(self.colours / 255))
        return cloud
