"""Small things that stand on something level: where figures may be."""

from dataclasses import dataclass

import numpy as np

from meshlos.detect.graph import edges_of, groups, parts
from meshlos.detect.relief import Relief

STEEP_UPNESS = 0.8
SHORTEST_MM = 7.0
WIDEST_MM = 170.0
FARTHEST_DROP_MM = 45.0  # melted legs or a clear flying stand leave a body in mid-air


@dataclass(frozen=True, eq=False)
class Upright:
    xy_mm: np.ndarray  # (2,) the middle of its surface
    foot_mm: float  # the level surface under it
    top_mm: float
    width_mm: float


def find_uprights(relief: Relief) -> list[Upright]:
    """Without its level faces a table falls apart into walls, trunks and figures. The largest come first."""
    steep = np.flatnonzero(relief.normals[:, 2] < STEEP_UPNESS)
    faces = np.take(relief.mesh.faces, steep, axis=0)
    found = []
    for members in groups(parts(len(relief.mesh.vertices_mm), edges_of(faces))[faces[:, 0]]).values():
        if len(members) < 6:
            continue
        points_mm, areas_mm2 = relief.mesh.vertices_mm[faces[members].ravel()], relief.areas_mm2[steep[members]]
        low_mm, high_mm = points_mm.min(axis=0), points_mm.max(axis=0)
        width_mm = float((high_mm - low_mm)[:2].max())
        if high_mm[2] - low_mm[2] > SHORTEST_MM and width_mm < WIDEST_MM and areas_mm2.sum() > 0:
            xy_mm = areas_mm2 @ relief.centres_mm[steep[members], :2] / areas_mm2.sum()
            foot_mm = _level_under(relief, xy_mm, float(low_mm[2]), width_mm)
            found.append((areas_mm2.sum(), Upright(xy_mm, foot_mm, float(high_mm[2]), width_mm)))
    return [upright for _, upright in sorted(found, key=lambda pair: -pair[0])]


def _level_under(relief: Relief, xy_mm: np.ndarray, bottom_mm: float, width_mm: float) -> float:
    angles = np.arange(12) * (np.pi / 6)
    ring_mm = xy_mm + (width_mm / 2 + 2) * np.c_[np.cos(angles), np.sin(angles)]
    z_mm, faces = relief.drop(ring_mm, bottom_mm + 3, FARTHEST_DROP_MM)
    z_mm = z_mm[np.isfinite(z_mm) & (relief.upness(faces) > STEEP_UPNESS)]
    return float(np.percentile(z_mm, 60, method="nearest")) if len(z_mm) else bottom_mm
