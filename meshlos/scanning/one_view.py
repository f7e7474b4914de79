"""A surface through the points of one depth image, whose backs nobody saw."""

import numpy as np
from scipy.spatial import Delaunay

from meshlos.geometry.mesh import Mesh
from meshlos.scanning.patches import Frame
from meshlos.surface.topology import at_corners, open_edges, parts

JUMP_SPACINGS = 5.0  # a longer edge leaps from a thing to what lies behind it
MIN_FACES = 40  # fewer are the stray points that a depth camera sees at edges


def one_view_surface(points_mm: np.ndarray, eye_mm: np.ndarray, ground_mm: float) -> Mesh:
    """Points are levelled. Each thing is taken to be solid, unseen, from its outline straight down."""
    rays = points_mm - eye_mm
    ranges_mm = np.linalg.norm(rays, axis=1)
    ahead = (rays / ranges_mm[:, None]).mean(axis=0)
    seen = Frame.facing(eye_mm, ahead / np.linalg.norm(ahead)).apply(points_mm)
    faces = Delaunay(seen[:, :2] / (ranges_mm + seen[:, 2])[:, None]).simplices[:, ::-1]
    corners_mm = points_mm[faces]
    longest_mm = np.linalg.norm(corners_mm - np.roll(corners_mm, 1, axis=1), axis=2).max(axis=1)
    on_table = at_corners(points_mm[:, 2], faces).max(axis=0) < ground_mm
    joined = longest_mm < JUMP_SPACINGS * np.median(longest_mm[~on_table] if not on_table.all() else longest_mm) / 1.5
    things = faces[joined & ~on_table]
    labels = parts(things, len(points_mm))
    things = things[np.bincount(labels)[labels] >= MIN_FACES]
    return _curtained(Mesh.observed(points_mm, np.r_[faces[on_table], things].astype(np.int32)), ground_mm)


def _curtained(mesh: Mesh, ground_mm: float) -> Mesh:
    edges = open_edges(mesh.faces)
    edges = edges[mesh.vertices_mm[edges, 2].max(axis=1, initial=0) >= ground_mm]
    tops, index = np.unique(edges, return_inverse=True)
    (start, end), (below_start, below_end) = edges.T, len(mesh.vertices_mm) + index.reshape(-1, 2).T
    faces = np.r_[mesh.faces, np.c_[end, start, below_start], np.c_[end, below_start, below_end]].astype(np.int32)
    vertices_mm = np.r_[mesh.vertices_mm, mesh.vertices_mm[tops] * [1, 1, 0]]
    return Mesh(vertices_mm, faces, np.arange(len(faces)) >= len(mesh.faces))
