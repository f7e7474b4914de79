import numpy as np

from meshlos.report.palette import COLOURS, rgb
from meshlos.report.panels.map import layer_sheet, map_page
from meshlos.report.panels.map_layer import storeys
from tests.builders import box
from tests.report.records import duel, sight_map, words_of

SCENE = duel(box("T1", 700, 0, 800, 100, 60, "ruin"))
PLACES_MM = [(50, 550, 0), (750, 50, 0), (750, 50, 60), (150, 550, 0)]
FOUND = sight_map(PLACES_MM, ["true-only", "cover", "rules-only", "agree"], [True, True, False, False])


def colour_at(storey, x_mm, y_mm):
    """The commonest colour in the cell, under its pattern; None where it is clear."""
    pixels = np.asarray(layer_sheet(SCENE, FOUND, storey).marks[0].image)
    row, column = (int(share * side) for share, side in zip((1 - y_mm / 600, x_mm / 800), pixels.shape, strict=False))
    cell = pixels[row - 30 : row + 30, column - 30 : column + 30].reshape(-1, 4)
    *colour, alpha = np.median(cell, axis=0).astype(int).tolist()
    return tuple(colour) if alpha else None


def test_each_place_is_coloured_where_it_lies_and_on_its_own_storey():
    assert storeys(FOUND, SCENE).tolist() == [0, 1, 0, 0]
    assert colour_at(0, 50, 550) == rgb(COLOURS["true-only"])
    assert colour_at(0, 150, 550) == rgb(COLOURS["shadow"])
    assert colour_at(0, 750, 50) == rgb(COLOURS["rules-only"])
    assert colour_at(1, 750, 50) == rgb(COLOURS["cover"])
    assert colour_at(0, 450, 250) is None and colour_at(1, 50, 550) is None


def test_a_place_under_a_floor_on_which_nobody_can_stand_is_not_shown_on_top_of_it():
    found = sight_map([(650, 50, 0), (750, 50, 0), (750, 50, 60)], ["agree"] * 3)
    roof = box("T1", 700, 0, 800, 100, 4, elevation_mm=120)
    assert storeys(found, duel(roof)).tolist() == [0, 2, 1]


def test_the_page_gives_the_shares_and_a_close_up_under_the_floor():
    words = words_of(map_page(SCENE, FOUND, "Sizes"))
    assert words.count("25.0%") == 4
    assert {"Cover differs", "Under T1", "M1 shooter"} <= set(words)
