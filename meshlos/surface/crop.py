"""Keep what stands on the playing area, and drop the room."""

import numpy as np

from meshlos.geometry.mesh import Mesh
from meshlos.surface.topology import area_vectors, at_corners, parts

OVERHANG_MM = 40.0  # how far a spear or an eave may reach past the edge
DEEPEST_MM = 40.0  # a trench cut into the board
TALLEST_MM = 700.0
HOVER_MM = 150.0  # a tree's crown may have lost its trunk; what floats higher is a lamp or an arm


def reach_of(size_mm: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The low and high corners of the box beyond which nothing is kept."""
    return np.array([-OVERHANG_MM, -OVERHANG_MM, -DEEPEST_MM]), np.r_[np.add(size_mm, OVERHANG_MM), TALLEST_MM]


def crop(mesh: Mesh, size_mm: tuple[float, float], ground_mm: float, rim_mm: float) -> Mesh:
    """A welded, levelled mesh without the table's sides or its surroundings.

    Whatever is within `ground_mm` of zero is the table, and `rim_mm` is how blurred its edge is.
    """
    x_mm, y_mm, z_mm = (at_corners(column, mesh.faces) for column in mesh.vertices_mm.T)
    x_mm, y_mm, low_mm, high_mm = x_mm.mean(axis=0), y_mm.mean(axis=0), z_mm.min(axis=0), z_mm.max(axis=0)
    inset_mm = np.minimum(np.minimum(x_mm, size_mm[0] - x_mm), np.minimum(y_mm, size_mm[1] - y_mm))
    raised, sunken = high_mm > ground_mm, (low_mm < -ground_mm) & (high_mm <= ground_mm)
    kept = np.where(raised | sunken, inset_mm > rim_mm, inset_mm > 0)
    for off_ground in (np.flatnonzero(raised), np.flatnonzero(sunken & kept)):
        if not len(off_ground):
            continue
        labels = parts(mesh.faces[off_ground], len(mesh.vertices_mm))
        areas = np.linalg.norm(area_vectors(mesh.select(off_ground)), axis=1)
        inside = np.bincount(labels, areas * kept[off_ground]) / np.maximum(np.bincount(labels, areas), 1e-9)
        clearance_mm = np.maximum(low_mm[off_ground], -high_mm[off_ground])
        near = np.bincount(labels, clearance_mm < (HOVER_MM if raised[off_ground[0]] else 2 * ground_mm)) > 0
        # A thing that stands mostly on the table is kept whole. One that only leans over it is the room.
        kept[off_ground] = near[labels] & ((inside > 0.5)[labels] | (kept[off_ground] & (inside > 0.05)[labels]))
    return mesh.select(kept)
