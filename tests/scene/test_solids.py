import io

import numpy as np
import pytest

from meshlos.errors import InputError
from meshlos.geometry.plane import as_points, turned
from meshlos.scene import Base
from meshlos.scene.assets import unpack_mesh
from meshlos.scene.solids import solid_of
from tests.builders import block, box, figure, scene_of, shaped

TOWER = shaped(
    scene_of(box("T1", 100, 100, 200, 140, 60)),
    "T1",
    block(100, 100, 0, 120, 140, 60),
    block(180, 100, 0, 200, 140, 30),
)
SPEARMAN = shaped(
    scene_of(figure("M1", 50, 50, facing_deg=90)), "M1", block(34, 34, 0, 66, 66, 3), block(49, 50, 3, 51, 90, 40)
)


def bounds(scene, **changes):
    vertices_mm = solid_of(scene, scene.things[0].but(**changes)).vertices_mm
    return pytest.approx([*vertices_mm.min(axis=0), *vertices_mm.max(axis=0)], abs=0.02)


def test_a_mesh_follows_its_footprint_when_that_is_moved_and_turned():
    footprint_mm = as_points(turned(TOWER.terrain[0].footprint_mm, 90, (500, 0)))
    mesh = solid_of(TOWER, TOWER.terrain[0].but(footprint_mm=footprint_mm))
    high_mm = mesh.vertices_mm[mesh.vertices_mm[:, 2] > 50]
    assert [*high_mm.min(axis=0), *high_mm.max(axis=0)] == pytest.approx([360, 100, 60, 400, 120, 60])


def test_a_declared_height_outranks_the_measured_one():
    assert bounds(TOWER, height_mm=90.0, elevation_mm=5.0) == [100, 100, 5, 200, 140, 95]
    assert solid_of(TOWER, TOWER.terrain[0].but(height_mm=0.0)) is None


def test_a_footprint_cut_back_loses_the_surface_outside_it():
    assert bounds(TOWER, footprint_mm=((150, 100), (200, 100), (200, 140), (150, 140))) == [180, 100, 0, 200, 140, 30]


def test_what_is_added_to_a_footprint_is_solid():
    assert bounds(TOWER, footprint_mm=((100, 100), (260, 100), (260, 140), (100, 140))) == [100, 100, 0, 260, 140, 60]


def test_a_figure_turns_and_moves_with_its_model():
    assert bounds(SPEARMAN) == [34, 34, 0, 66, 90, 40]
    assert bounds(SPEARMAN, facing_deg=0.0, position_mm=(0, 0), elevation_mm=10.0) == [-16, -16, 10, 40, 16, 50]


def test_a_corrected_base_replaces_the_scanned_one():
    assert bounds(SPEARMAN, base=Base(diameter_mm=20)) == [40, 40, 0, 60, 90, 40]


@pytest.mark.parametrize(
    "damage", [{"faces": np.array([[0, 1, 99]])}, {"vertices_mm": np.full((16, 3), np.nan)}, {"unseen": np.zeros(1)}]
)
def test_a_mesh_that_rays_would_pass_through_is_refused(damage):
    name = TOWER.terrain[0].mesh
    packed = io.BytesIO()
    np.savez(packed, **{**np.load(io.BytesIO(TOWER.asset(name))), **damage})
    with pytest.raises(InputError, match="not a usable mesh"):
        unpack_mesh(name, packed.getvalue())
