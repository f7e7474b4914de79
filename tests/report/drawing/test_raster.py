import io

import numpy as np
import pytest
from PIL import Image

from meshlos.report.drawing.raster import PIXELS_PER_POINT, encoded, painted
from meshlos.report.drawing.sheet import Sheet, circle, corners


def ink_of(sheet):
    """In square points."""
    return (1 - np.asarray(painted(sheet))[..., 0] / 255).sum() / PIXELS_PER_POINT**2


def test_shapes_cover_their_area_even_across_the_edge():
    sheet = Sheet(60, 40)
    sheet.area(circle((0, 20), 15), "#000000", 0.5)
    sheet.area(circle((-900, 20), 15), "#000000")
    assert ink_of(sheet) == pytest.approx(np.pi * 15**2 / 4, rel=0.03)


def test_a_broken_line_has_about_half_the_ink_however_far_it_runs_off_the_sheet():
    solid, broken = Sheet(200, 40), Sheet(200, 40)
    solid.lines([[(-1e5, 20), (1e5, 20)]], "#000000", 1)
    broken.lines([[(-1e5, 20), (1e5, 20)]], "#000000", 1, dash=10)
    assert ink_of(solid) == pytest.approx(200, rel=0.05)
    assert ink_of(broken) == pytest.approx(100, rel=0.1)


def test_an_inset_is_cut_off_at_its_own_edges():
    inner, outer = Sheet(10, 10), Sheet(60, 40)
    inner.area(corners((-50, -50, 50, 50)), "#000000")
    outer.inset(inner, 20, 20)
    assert ink_of(outer) == pytest.approx(100)


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_png_keeps_every_channel(mode):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, len(mode)), np.uint8)
    assert np.array_equal(Image.open(io.BytesIO(encoded(Image.fromarray(pixels), "png"))), pixels)
