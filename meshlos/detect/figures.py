"""Decides whether what stands on each base is a figure, and guesses a base for the figures that show none."""

import numpy as np

from meshlos.detect import catalogue
from meshlos.detect.bodies import TALLEST_DIE_MM, TALLEST_HUMAN_MM, THICKEST_HUMAN_MM, melt_mm
from meshlos.detect.footings import FAIRLY_SEEN, LEAST_SEEN, WELL_SEEN, Footing, Footings
from meshlos.detect.growth import NOBODY, Figure, grow
from meshlos.detect.relief import Relief
from meshlos.detect.rims import THICKEST_MM, THINNEST_MM
from meshlos.detect.shapes import Shape
from meshlos.detect.uprights import SHORTEST_MM, Upright

LONGEST_CONTACT_MM = 90.0
SLIGHT_CONTACT_MM = 20.0
LARGE_BASE_MM = 70.0


def find_figures(
    relief: Relief, bases: list[Footing], uprights: list[Upright]
) -> tuple[list[Figure], list[Figure], np.ndarray]:
    """The figures, what only just failed to be one, and for each vertex the index of its figure or NOBODY."""
    owners = np.full(len(relief.mesh.vertices_mm), NOBODY)
    figures: list[Figure] = []
    refused: list[Figure] = []
    plates, taken = Footings(bases), Footings()

    def claim(footing: Footing) -> None:
        figure, vertices = grow(relief, footing, plates, owners)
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
    tall = footing.thickness_mm + build.height_mm > TALLEST_DIE_MM
    return shaped and tall and stands_in and tapers and figure.contact_mm < SLIGHT_CONTACT_MM


def _is_scenery_on_plinth(figure: Figure, blur_mm: float) -> bool:
    """A tower on its step, a pillar, a tree, or several on one plate."""
    build, across_mm = figure.build, 2 * figure.footing.shape.half_mm.min()
    fills_it = build.thickness_mm(0.08, 0.25).min() > 0.78 * across_mm + blur_mm / 2
    pillar = build.is_block and (
        figure.contact_mm > 0 or figure.footing.shape.form != "round" or build.height_mm > across_mm * 1.5
    )
    tree = build.is_tree and build.height_mm > 1.4 * across_mm
    return fills_it or pillar or tree or (across_mm > LARGE_BASE_MM and figure.bodies > 1)
