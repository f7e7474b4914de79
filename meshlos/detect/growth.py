"""Grows a figure from its base through the mesh, and cuts it free of whatever it has fused with."""

from dataclasses import dataclass

import numpy as np

from meshlos.detect import catalogue
from meshlos.detect.bodies import SMALLEST_CROWN_MM, TALLEST_DIE_MM, Build
from meshlos.detect.footings import FAIRLY_SEEN, Footing, Footings
from meshlos.detect.graph import edges_of, members_of, narrowest_cut, renumbered
from meshlos.detect.relief import Relief
from meshlos.detect.uprights import FARTHEST_DROP_MM, SHORTEST_MM
from meshlos.surface.topology import groups, parts

NOBODY = -1
OVERHANG_MM = 30.0  # how far beyond its base a figure is followed; the rest of a longer spear returns as a fragment
WINDOW_MARGIN_MM = 10.0  # the length of a face
TALLEST_FIGURE_MM = 320.0
HEAD_ROOM_MM = 15.0
# What it costs, in millimetres of cut, to give up a square millimetre of surface over the base. Without it the
# cheapest cut is through the ankles; with much more, a cut would take in a branch that touches the head.
PULL_PER_MM = 0.1
LONG_CUT_MM, WEAK_PULL_SHARE = 60.0, 0.25
UNSEEN_WIDTH_SHARE = 0.15  # a guessed patch is weak evidence that two things are one


@dataclass(frozen=True, eq=False)
class Figure:
    footing: Footing
    build: Build
    contact_mm: float  # the length of the cut that freed it from a wall or a neighbour
    bodies: int  # separate things on the base that reach half its height


def grow(relief: Relief, footing: Footing, plates: Footings, owners: np.ndarray) -> tuple[Figure | None, np.ndarray]:
    """What stands on a base, if anything does, and its vertices. Those that `owners` has given away are left alone."""
    reach_mm = footing.shape.reach_mm + OVERHANG_MM + WINDOW_MARGIN_MM
    near = relief.faces_near(footing.shape.centre_mm, reach_mm)
    x_mm, y_mm, z_mm = (relief.centres_mm.take(near, axis=0) - [*footing.shape.centre_mm, footing.elevation_mm]).T
    near = near[(np.hypot(x_mm, y_mm) < reach_mm) & (z_mm > -15) & (z_mm < TALLEST_FIGURE_MM + WINDOW_MARGIN_MM)]
    vertices, faces = renumbered(relief.mesh.faces.take(near, axis=0))
    points_mm = relief.mesh.vertices_mm.take(vertices, axis=0)
    pulls_mm = _pulls_mm(relief, near, faces, points_mm, footing, plates)
    pulls_mm[owners[vertices] != NOBODY] = -np.inf

    # Most of what is near is wall or roof that is foreign throughout, and needs no cutting.
    undecided = pulls_mm.take(faces.T).max(axis=0) > -np.inf
    near, faces = near[undecided], faces[undecided]
    edges = edges_of(faces)
    middles_mm = (points_mm.take(edges[:, 0], axis=0) + points_mm.take(edges[:, 1], axis=0)) / 2
    spokes_mm = middles_mm - np.repeat(relief.centres_mm.take(near, axis=0), 3, axis=0)
    widths_mm = np.sqrt(np.einsum("ij,ij->i", spokes_mm, spokes_mm))
    widths_mm *= np.repeat(np.where(relief.mesh.unseen[near], UNSEEN_WIDTH_SHARE, 1.0), 3)

    def cut(pull_share: float) -> tuple[Figure | None, np.ndarray]:
        joined = _joined(edges, widths_mm, pull_share * pulls_mm)
        own = _with_floating(*joined, points_mm, footing, relief.resolution_mm)
        body = faces[own.take(faces.T).all(axis=0) & (pulls_mm.take(faces.T).min(axis=0) < np.inf)]
        if not len(body):
            return None, vertices[own]
        severed = (own[edges[:, 0]] != own[edges[:, 1]]) & (middles_mm[:, 2] > footing.top_mm + 3)
        build = Build.of(points_mm.take(body, axis=0), footing.top_mm)
        high = points_mm[body[:, 0], 2] > footing.top_mm + build.height_mm / 2
        sizes = np.bincount(parts(body, len(vertices))[high])
        bodies = int(np.count_nonzero(sizes > 0.2 * sizes.max(initial=0)))
        return Figure(footing, build, float(widths_mm[severed].sum()), bodies), vertices[own]

    figure, own = cut(1.0)
    if figure and figure.contact_mm > LONG_CUT_MM and footing.seen_share > FAIRLY_SEEN:
        # So long a cut may run round a crown or a floor over the base, and not through where the figure touches it.
        freed, kept = cut(WEAK_PULL_SHARE)
        if freed and freed.contact_mm < figure.contact_mm / 2 and freed.build.height_mm > TALLEST_DIE_MM:
            return freed, kept
    return figure, own


def _pulls_mm(
    relief: Relief, near: np.ndarray, faces: np.ndarray, points_mm: np.ndarray, footing: Footing, plates: Footings
) -> np.ndarray:
    """How hard each point is drawn to the figure: infinitely on its base, and as hard away where it cannot reach."""
    shape, xy_mm = footing.shape, points_mm[:, :2]
    outside_mm, above_mm = shape.outside_mm(xy_mm), points_mm[:, 2] - footing.support_mm(xy_mm)
    shares_mm2 = np.repeat(relief.areas_mm2[near] / 3, 3)
    areas_mm2 = np.bincount(faces.ravel(), shares_mm2, len(xy_mm))
    upward_mm2 = np.bincount(faces.ravel(), shares_mm2 * np.repeat(relief.normals[near, 2], 3), len(xy_mm))
    remote = (above_mm > _head_room_mm(footing)) | (outside_mm > OVERHANG_MM / 2)
    no_ceiling = upward_mm2 > -0.7 * areas_mm2
    pulls_mm = PULL_PER_MM * areas_mm2 * np.where(remote, -0.2, (outside_mm < -0.5) & no_ceiling)
    base = _in_base(footing, outside_mm, above_mm, relief.floor_mm) & ((upward_mm2 > 0) | (above_mm > 0.5))
    foreign = (outside_mm > OVERHANG_MM) | (above_mm < relief.floor_mm) | (above_mm > TALLEST_FIGURE_MM)
    for other in plates.near(shape.centre_mm, footing.elevation_mm, shape.reach_mm + OVERHANG_MM):
        if other is not footing and other.shape.outside_mm(shape.centre_mm[None])[0] > 0:
            beyond_mm = other.shape.outside_mm(xy_mm)
            nearer = beyond_mm < outside_mm
            theirs = nearer & _in_base(other, beyond_mm, points_mm[:, 2] - other.elevation_mm, relief.floor_mm)
            base, foreign = base & ~theirs, foreign | theirs
            pulls_mm = np.where(nearer & (beyond_mm < -0.5), -0.5 * PULL_PER_MM * areas_mm2, pulls_mm)
    return np.select([base, foreign], [np.inf, -np.inf], pulls_mm)


def _head_room_mm(footing: Footing) -> float:
    """Only spears and banners stand higher than this over a base."""
    return HEAD_ROOM_MM + 2.8 * footing.shape.half_mm.max()


def _in_base(footing: Footing, outside_mm: np.ndarray, above_mm: np.ndarray, floor_mm: float) -> np.ndarray:
    thickness_mm = footing.thickness_mm or catalogue.THICKNESS_MM
    return (outside_mm < footing.skirt_mm) & (above_mm > -floor_mm) & (above_mm < thickness_mm + floor_mm)


def _joined(edges: np.ndarray, widths_mm: np.ndarray, pulls_mm: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which vertices go with those pulled infinitely hard, and the parts that are joined to neither side."""
    base, foreign = pulls_mm == np.inf, pulls_mm == -np.inf
    free = ~(base | foreign)
    labels = groups(len(free), *edges.compress(free[edges[:, 0]] & free[edges[:, 1]], axis=0).T)

    def touching(side: np.ndarray) -> np.ndarray:
        touched = np.zeros(len(labels), bool)
        touched[labels[edges[side[edges[:, 0]], 1]]] = touched[labels[edges[side[edges[:, 1]], 0]]] = True
        return free & touched[labels]

    on_base, on_foreign = touching(base), touching(foreign)
    own, contested = base | (on_base & ~on_foreign), on_base & on_foreign
    if contested.any():
        between = contested[edges[:, 0]] | contested[edges[:, 1]]
        nodes, links = np.unique(edges[between], return_inverse=True)
        own[nodes] = narrowest_cut(links.reshape(-1, 2), widths_mm[between], pulls_mm[nodes])
    return own, list(members_of(np.where(free & ~on_base & ~on_foreign, labels, -1)).values())


def _with_floating(
    own: np.ndarray, loose: list[np.ndarray], points_mm: np.ndarray, footing: Footing, resolution_mm: float
) -> np.ndarray:
    """Add the parts that float over the base, as a body does whose legs have melted."""
    top_mm = points_mm[own, 2].max(initial=footing.top_mm)
    for part in sorted(loose, key=lambda part: points_mm[part, 2].min()):
        bare = top_mm - footing.top_mm < 2 * SHORTEST_MM and len(part) > 8
        gap_mm = FARTHEST_DROP_MM if bare else 2 + 2 * resolution_mm
        inside_mm = -footing.shape.outside_mm(points_mm[part, :2].mean(axis=0, keepdims=True))[0]
        girth_mm = np.ptp(points_mm[part, :2], axis=0).min()
        crown = girth_mm > SMALLEST_CROWN_MM and points_mm[part, 2].max() > footing.top_mm + _head_room_mm(footing)
        # A crown is a neighbouring tree's unless it is right over the middle, where it shows this to be a tree.
        over = inside_mm > (0.7 * footing.shape.half_mm.min() if crown else 2)
        if over and points_mm[part, 2].min() < top_mm + gap_mm:
            own[part] = True
            top_mm = max(top_mm, points_mm[part, 2].max())
    return own
