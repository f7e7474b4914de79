"""Decides which vertices belong to the figure on each base, and whether there is a figure at all."""

from dataclasses import dataclass

import numpy as np

from meshlos.detect import catalogue
from meshlos.detect.bodies import SMALLEST_CROWN_MM, TALLEST_HUMAN_MM, THICKEST_HUMAN_MM, Build, melt_mm
from meshlos.detect.footings import FAIRLY_SEEN, LEAST_SEEN, WELL_SEEN, Footing, Footings
from meshlos.detect.graph import edges_of, members_of, narrowest_cut
from meshlos.detect.relief import Relief
from meshlos.detect.rims import THICKEST_MM, THINNEST_MM
from meshlos.detect.shapes import Shape
from meshlos.detect.uprights import FARTHEST_DROP_MM, SHORTEST_MM, Upright
from meshlos.surface.topology import groups, parts

NOBODY = -1
OVERHANG_MM = 30.0  # how far beyond its base a figure is followed; the rest of a longer spear returns as a fragment
TALLEST_FIGURE_MM = 320.0
HEAD_ROOM_MM = 15.0
# What it costs, in millimetres of cut, to give up a square millimetre of surface over the base. Without it the
# cheapest cut is through the ankles; with much more, a cut would take in a branch that touches the head.
PULL_PER_MM = 0.1
UNSEEN_WIDTH_SHARE = 0.15  # a guessed patch is weak evidence that two things are one
LONGEST_CONTACT_MM = 90.0
SLIGHT_CONTACT_MM = 20.0
LARGE_BASE_MM = 70.0


@dataclass(frozen=True, eq=False)
class Figure:
    footing: Footing
    build: Build
    contact_mm: float  # the length of the cut that freed it from a wall or a neighbour
    bodies: int  # separate things on the base that reach half its height


def find_figures(
    relief: Relief, bases: list[Footing], uprights: list[Upright]
) -> tuple[list[Figure], list[Figure], np.ndarray]:
    """The figures, what only just failed to be one, and for each vertex the index of its figure or NOBODY."""
    owners = np.full(len(relief.mesh.vertices_mm), NOBODY)
    figures: list[Figure] = []
    refused: list[Figure] = []
    plates, taken = Footings(bases), Footings()

    def claim(footing: Footing) -> None:
        figure, vertices = _grow(relief, footing, plates, owners)
        if figure and _is_model(relief, figure):
            owners[vertices] = len(figures)
            figures.append(figure)
            taken.add(footing)
        elif figure and _may_be_model(relief, figure):
            refused.append(figure)

    for base in bases:
        claim(base)
    guesses = [_guessed_footing(relief, upright, taken) for upright in uprights if _is_infantry_sized(relief, upright)]
    plates = Footings(taken.all if relief.resolves_figures else guesses)
    for guess in guesses:
        if not taken.under(guess.shape.centre_mm, guess.elevation_mm):
            claim(guess)
    return figures, [each for each in refused if not taken.overlaps(each.footing)], owners


def _may_be_model(relief: Relief, figure: Figure) -> bool:
    if figure.footing.seen_share > FAIRLY_SEEN:
        return figure.build.height_mm > 2 * SHORTEST_MM and not figure.build.is_block
    return figure.build.is_human(relief.resolution_mm)


def _is_infantry_sized(relief: Relief, upright: Upright) -> bool:
    if not relief.resolves_figures:
        return True
    small = upright.top_mm - upright.foot_mm < TALLEST_HUMAN_MM and upright.width_mm < 2 * THICKEST_HUMAN_MM
    return small and bool(upright.levels_mm)


def _guessed_footing(relief: Relief, upright: Upright, taken: Footings) -> Footing:
    """The commonest level may be the top of a wide base, so one a base's thickness under the figure is preferred."""
    under_mm = [level_mm for level_mm in upright.levels_mm if level_mm < upright.foot_mm - THINNEST_MM]
    elevation_mm = (under_mm or upright.levels_mm)[0]
    diameter_mm = catalogue.usual_diameter_mm(upright.top_mm - elevation_mm + melt_mm(relief.resolution_mm))
    shape = Shape.circle(upright.xy_mm, diameter_mm / 2)
    wedged = _wedged(shape, [other.shape for other in taken.near(upright.xy_mm, elevation_mm, diameter_mm / 2 + 3)])
    thickness_mm = min(upright.foot_mm - elevation_mm, THICKEST_MM) if under_mm else 0.0
    if wedged and thickness_mm:
        return Footing(wedged, elevation_mm, thickness_mm, LEAST_SEEN, resolution_mm=relief.resolution_mm)
    return Footing(shape, elevation_mm, thickness_mm, run_mm=1.5 * relief.resolution_mm)


def _wedged(guess: Shape, neighbours: list[Shape]) -> Shape | None:
    """In the middle of a huddle no rim shows, but the base is what fits between the others."""
    if len(neighbours) < 3:
        return None
    gaps_mm, outward = map(
        np.concatenate, zip(*(each.outside(guess.centre_mm[None]) for each in neighbours), strict=True)
    )
    *shift_mm, radius_mm = np.linalg.lstsq(np.c_[-outward, np.ones(len(gaps_mm))], gaps_mm)[0]
    if np.hypot(*shift_mm) > guess.reach_mm / 2:
        return None
    return Shape.circle(guess.centre_mm + shift_mm, catalogue.nearest_usual_mm(2 * radius_mm) / 2)


def _is_model(relief: Relief, figure: Figure) -> bool:
    """The less of a base was seen, the more the thing on it must look like a figure."""
    footing, build, blur_mm = figure.footing, figure.build, relief.resolution_mm
    across_mm = 2 * footing.shape.half_mm.min()
    if build.height_mm < SHORTEST_MM or not relief.resolves_figures:
        return build.height_mm >= SHORTEST_MM
    if not footing.seen_share:
        return build.is_human(blur_mm) and figure.contact_mm <= relief.is_blurred * SLIGHT_CONTACT_MM
    if _is_scenery_on_plinth(figure, blur_mm) or figure.contact_mm > LONGEST_CONTACT_MM + across_mm:
        return False
    unusual = footing.shape.form != "round" or across_mm > LARGE_BASE_MM
    if unusual and not catalogue.is_near_standard(footing):
        return footing.seen_share > WELL_SEEN and build.is_human(blur_mm)
    if footing.seen_share > WELL_SEEN:
        return True
    shaped = not build.is_block and 0.35 * across_mm < build.height_mm < 3 * across_mm
    if footing.seen_share > FAIRLY_SEEN:
        return shaped and figure.contact_mm < LONGEST_CONTACT_MM
    stands_in = build.thickness_mm(0.08, 0.25).max() < 0.65 * across_mm + blur_mm
    tapers = build.thickness_mm(0.93, 1).max() < 0.8 * build.thickness_mm(0.3, 0.9).max()
    return shaped and stands_in and tapers and figure.contact_mm < SLIGHT_CONTACT_MM


def _is_scenery_on_plinth(figure: Figure, blur_mm: float) -> bool:
    """A tower on its step, a pillar, a tree, or several on one plate."""
    build, across_mm = figure.build, 2 * figure.footing.shape.half_mm.min()
    fills_it = build.thickness_mm(0.08, 0.25).min() > 0.78 * across_mm + blur_mm / 2
    pillar = build.is_block and (
        figure.contact_mm > 0 or figure.footing.shape.form != "round" or build.height_mm > across_mm * 1.5
    )
    tree = build.is_tree and build.height_mm > 1.4 * across_mm
    return fills_it or pillar or tree or (across_mm > LARGE_BASE_MM and figure.bodies > 1)


def _grow(relief: Relief, footing: Footing, plates: Footings, owners: np.ndarray) -> tuple[Figure | None, np.ndarray]:
    """Everything joined to a base, cut free at the narrowest neck where it touches something else."""
    shape, reach_mm = footing.shape, footing.shape.reach_mm + OVERHANG_MM
    near = relief.faces_near(shape.centre_mm, reach_mm + 10)
    above_mm = relief.centres_mm[near, 2] - footing.elevation_mm
    near = near[(above_mm > -15) & (above_mm < TALLEST_FIGURE_MM + 10)]
    vertices, faces = np.unique(relief.mesh.faces[near], return_inverse=True)
    faces, points_mm = faces.reshape(-1, 3), relief.mesh.vertices_mm[vertices]
    outside_mm = shape.outside_mm(points_mm[:, :2])
    above_mm = points_mm[:, 2] - footing.support_mm(points_mm[:, :2])
    shares_mm2 = np.repeat(relief.areas_mm2[near] / 3, 3)
    upness = np.bincount(faces.ravel(), shares_mm2 * np.repeat(relief.normals[near, 2], 3), len(vertices))
    areas_mm2 = np.bincount(faces.ravel(), shares_mm2, len(vertices))
    pulls_mm = PULL_PER_MM * areas_mm2 * ((outside_mm < -0.5) & (upness > -0.7 * areas_mm2))
    remote = (above_mm > _head_room_mm(footing)) | (outside_mm > OVERHANG_MM / 2)
    pulls_mm[remote] = -0.2 * PULL_PER_MM * areas_mm2[remote]

    base = _in_base(footing, outside_mm, above_mm, relief.floor_mm) & ((upness > 0) | (above_mm > 0.5))
    foreign = (outside_mm > OVERHANG_MM) | (above_mm < relief.floor_mm) | (above_mm > TALLEST_FIGURE_MM)
    for other in plates.near(shape.centre_mm, footing.elevation_mm, reach_mm):
        if other is not footing and other.shape.outside_mm(shape.centre_mm[None])[0] > 0:
            beyond_mm = other.shape.outside_mm(points_mm[:, :2])
            nearer = beyond_mm < outside_mm
            theirs = nearer & _in_base(other, beyond_mm, points_mm[:, 2] - other.elevation_mm, relief.floor_mm)
            base, foreign = base & ~theirs, foreign | theirs
            pulls_mm = np.where(nearer & (beyond_mm < -0.5), -0.5 * PULL_PER_MM * areas_mm2, pulls_mm)
    base &= owners[vertices] == NOBODY
    foreign = (foreign | (owners[vertices] != NOBODY)) & ~base

    edges = edges_of(faces)
    middles_mm = (points_mm[edges[:, 0]] + points_mm[edges[:, 1]]) / 2
    widths_mm = np.linalg.norm(middles_mm - np.repeat(relief.centres_mm[near], 3, axis=0), axis=1)
    widths_mm *= np.repeat(np.where(relief.mesh.unseen[near], UNSEEN_WIDTH_SHARE, 1.0), 3)
    own, loose = _joined(edges, widths_mm, np.select([base, foreign], [np.inf, -np.inf], pulls_mm))
    own = _with_floating(own, loose, points_mm, footing, relief.resolution_mm)
    body = faces[own[faces].all(axis=1) & ~base[faces].all(axis=1)]
    if not len(body):
        return None, vertices[own]
    severed = (own[edges[:, 0]] != own[edges[:, 1]]) & (middles_mm[:, 2] > footing.top_mm + 3)
    build = Build.of(points_mm[body], footing.top_mm)
    tall = points_mm[body[:, 0], 2] > footing.top_mm + build.height_mm / 2
    sizes = np.bincount(parts(body, len(vertices))[tall]) if shape.reach_mm > LARGE_BASE_MM / 2 else np.ones(1)
    bodies = np.count_nonzero(sizes > 0.2 * sizes.max(initial=0))
    return Figure(footing, build, float(widths_mm[severed].sum()), int(bodies)), vertices[own]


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
    labels = groups(len(free), *edges[free[edges[:, 0]] & free[edges[:, 1]]].T)

    def touching(side: np.ndarray) -> np.ndarray:
        return free & np.isin(labels, labels[edges[side[edges[:, ::-1]]]])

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
