"""Each thing's own share of the surface, closed where it was cut from its neighbours and down to what it stands on."""

from collections.abc import Sequence

import numpy as np
import shapely

from meshlos.detect.catalogue import THICKNESS_MM
from meshlos.detect.footings import Footing
from meshlos.detect.graph import edge_keys, edges_of
from meshlos.detect.relief import Relief
from meshlos.geometry.mesh import Mesh, join, prism
from meshlos.surface.topology import groups

RIM_POINTS = 32
SUNK_MM = 0.2  # keeps an added plate just under the captured surface, where that has the colours
BASE_ZONE_MM = 2.5  # above a base's top, up to which a cut is closed by a curtain down to its footing


def model_share(relief: Relief, faces: np.ndarray, seam: np.ndarray, footing: Footing) -> Mesh:
    """`seam` marks the vertices where one thing's faces meet another's."""
    shape, thickness_mm = footing.shape, footing.thickness_mm or THICKNESS_MM
    mesh, cuts = _cut_out(relief, faces, seam)
    vertices_mm = mesh.vertices_mm
    low = vertices_mm[:, 2] < footing.elevation_mm + thickness_mm + BASE_ZONE_MM
    # Blur spreads a rim into a mound, which would show past a corner that hides the real base.
    outside_mm, outward = shape.outside(vertices_mm[:, :2])
    spread = (vertices_mm[:, 2] < footing.elevation_mm + thickness_mm) * (outside_mm - 0.4).clip(0)
    vertices_mm[:, :2] -= spread[:, None] * outward
    vertices_mm[:, 2] = vertices_mm[:, 2].clip(footing.elevation_mm)
    return join([mesh, base_plate(footing, _mean_colour(mesh, low)), _caps(mesh, cuts[~low[cuts].all(axis=1)])])


def base_plate(footing: Footing, colour: np.ndarray | None = None) -> Mesh:
    top_mm = footing.elevation_mm + (footing.thickness_mm or THICKNESS_MM) - SUNK_MM
    rim = shapely.Polygon(footing.shape.grown(-SUNK_MM).edge_mm(RIM_POINTS))
    return _painted(prism(rim, footing.elevation_mm, top_mm), colour)


def piece_share(relief: Relief, faces: np.ndarray, seam: np.ndarray, footings: Sequence[Footing]) -> Mesh:
    """`footings` are the bases on the piece or near it."""
    mesh, cuts = _cut_out(relief, faces, seam)
    vertices_mm = mesh.vertices_mm
    vertices_mm[vertices_mm[:, 2] <= relief.floor_mm, 2] = 0.0
    patches = []
    for footing in footings:
        close = footing.shape.outside_mm(vertices_mm[cuts[:, 0], :2]) < footing.skirt_mm + 10
        above_mm = vertices_mm[cuts, 2] - footing.elevation_mm
        low = close & (abs(above_mm) < (footing.thickness_mm or THICKNESS_MM) + 2 * BASE_ZONE_MM).all(axis=1)
        if low.any():
            patches.append(_curtain(mesh, cuts[low], footing))
            cuts = cuts[~low]
    return join([mesh, *patches, _caps(mesh, cuts)])


def seam_of(relief: Relief, face_owners: np.ndarray) -> np.ndarray:
    some = np.empty(len(relief.mesh.vertices_mm), face_owners.dtype)
    some[relief.mesh.faces] = face_owners[:, None]
    seam = np.zeros(len(some), bool)
    seam[relief.mesh.faces[some[relief.mesh.faces] != face_owners[:, None]]] = True
    return seam


def _cut_out(relief: Relief, faces: np.ndarray, seam: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """The faces as a mesh, and its (n, 2) edges that the cut has opened."""
    whole = relief.mesh
    vertices, corners = np.unique(whole.faces[faces], return_inverse=True)
    colours = None if whole.colours is None else whole.colours[vertices]
    mesh = Mesh(whole.vertices_mm[vertices], corners.reshape(-1, 3).astype(np.int32), whole.unseen[faces], colours)
    edges, on_seam = edges_of(mesh.faces), seam[vertices]
    edges = edges[on_seam[edges[:, 0]] & on_seam[edges[:, 1]]]
    _, first, uses = np.unique(edge_keys(edges), return_index=True, return_counts=True)
    return mesh, edges[first[uses == 1]]


def _curtain(mesh: Mesh, cuts: np.ndarray, footing: Footing) -> Mesh:
    """Hang each edge down to what the base stood on and, above the table, floor the place where it stood."""
    b, a = mesh.vertices_mm[cuts[:, 0]], mesh.vertices_mm[cuts[:, 1]]

    def on_support(xy_mm: np.ndarray) -> np.ndarray:
        return np.c_[xy_mm, footing.support_mm(xy_mm)]

    under_a, under_b = on_support(a[:, :2]), on_support(b[:, :2])
    triangles = [(a, b, under_b), (a, under_b, under_a)]
    if footing.elevation_mm > 0:
        centre_mm = on_support(footing.shape.centre_mm[None])
        triangles.append((under_a, under_b, centre_mm))
        rim_mm = on_support(footing.shape.grown(footing.skirt_mm).edge_mm(RIM_POINTS)) - [0, 0, SUNK_MM]
        triangles.append((rim_mm, np.roll(rim_mm, -1, axis=0), centre_mm - [0, 0, SUNK_MM]))
    vertices_mm = np.concatenate([np.stack(np.broadcast_arrays(*each), axis=1) for each in triangles]).reshape(-1, 3)
    faces = np.arange(len(vertices_mm), dtype=np.int32).reshape(-1, 3)
    return _painted(Mesh.observed(vertices_mm, faces), _mean_colour(mesh, cuts.ravel()))


def _caps(mesh: Mesh, cuts: np.ndarray) -> Mesh:
    """A fan over each run of cut edges. Nobody saw the surface there, as something was pressed against it."""
    vertices, edges = np.unique(cuts, return_inverse=True)
    edges, points_mm = edges.reshape(-1, 2), mesh.vertices_mm[vertices]
    runs = groups(len(vertices), *edges.T)
    middles_mm = np.stack([np.bincount(runs, column) / np.bincount(runs) for column in points_mm.T], axis=1)
    faces = np.c_[edges[:, ::-1], len(vertices) + runs[edges[:, 0]]].astype(np.int32)
    caps = Mesh(np.r_[points_mm, middles_mm], faces, np.ones(len(faces), bool))
    return _painted(caps, _mean_colour(mesh, vertices))


def _mean_colour(mesh: Mesh, vertices: np.ndarray) -> np.ndarray | None:
    if mesh.colours is None:
        return None
    colours = mesh.colours[vertices]
    return (colours if len(colours) else mesh.colours).mean(axis=0).astype(np.uint8)


def _painted(mesh: Mesh, colour: np.ndarray | None) -> Mesh:
    colours = None if colour is None else np.tile(colour, (len(mesh.vertices_mm), 1))
    return Mesh(mesh.vertices_mm, mesh.faces, mesh.unseen, colours)
