import numpy as np
import pytest
import shapely

from meshlos.report.panels.plan import grid_lines_mm
from tests.builders import scene_of


@pytest.mark.parametrize(("shape", "cell_mm2"), [("square", 50**2), ("hex", 50**2 * np.sqrt(3) / 2)])
def test_the_grid_closes_into_whole_cells_all_over_the_table(shape, cell_mm2):
    scene = scene_of(grid={"shape": shape, "cell_mm": 50, "origin_mm": (7, 9), "turn_deg": 20})
    lines = shapely.union_all([shapely.linestrings(line) for line in grid_lines_mm(scene)], grid_size=0.01)
    cells = shapely.get_parts(shapely.polygonize([lines]))
    assert shapely.area(cells) == pytest.approx(cell_mm2, rel=0.01)
    assert shapely.union_all(cells).contains(shapely.box(75, 75, 725, 525))
