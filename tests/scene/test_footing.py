import numpy as np
import pytest
import shapely

from meshlos.geometry.mesh import Mesh, join, prism
from meshlos.scene.assets import with_mesh
from meshlos.scene.footing import landings, standing_places
from tests.builders import box, figure, scene_of

TROOPER = figure("X", 0, 0)


def levels_at(scene, x, y, model=TROOPER, **options):
    return standing_places(scene, model, [(x, y)], **options)[1].tolist()


def scene_with_mesh(piece, mesh):
    assets = {}
    return scene_of(with_mesh(piece, mesh, assets)).with_assets(assets)


def pavilion(ceiling_mm):
    floor = prism(shapely.box(300, 200, 450, 350), ceiling_mm, ceiling_mm + 4)
    wall = prism(shapely.box(300, 200, 305, 350), 0, ceiling_mm)
    return scene_with_mesh(box("T1", 300, 200, 450, 350, ceiling_mm + 4, "ruin"), join([floor, wall]))


def ramp(rise_mm):
    vertices = np.array([[300, 200, 0], [400, 200, rise_mm], [400, 300, rise_mm], [300, 300, 0]], float)
    mesh = Mesh.observed(vertices, np.array([[0, 1, 2], [0, 2, 3]]))
    return scene_with_mesh(box("T1", 300, 200, 400, 300, rise_mm, "hill"), mesh)


@pytest.mark.parametrize(
    ("x", "expected"), [(100, [0]), (284, [0]), (284.5, []), (299, []), (302, [50]), (350, [50]), (15, []), (16, [0])]
)
def test_a_building_is_stood_on_or_beside_but_never_in(x, expected):
    assert levels_at(scene_of(box("T1", 300, 200, 400, 300, 50)), x, 250) == expected


def test_the_standing_area_is_what_paper_gives():
    scene = scene_of(box("T1", 300, 200, 400, 300, 50), size_mm=(600, 500))
    places = np.stack(np.meshgrid(np.arange(1, 600, 2), np.arange(1, 500, 2)), axis=-1).reshape(-1, 2)
    _, z_mm = standing_places(scene, TROOPER, places)
    assert 4 * (z_mm == 0).sum() == pytest.approx(568 * 468 - (100**2 + 4 * 100 * 16 + np.pi * 16**2), rel=0.001)
    assert 4 * (z_mm == 50).sum() == pytest.approx(100**2, rel=0.03)


def test_an_upper_floor_gives_two_levels_where_there_is_headroom():
    assert levels_at(pavilion(60), 380, 270) == [0, 64]
    assert levels_at(pavilion(30), 380, 270) == [34]


def test_the_top_of_a_thin_wall_is_no_place_to_stand():
    scene = scene_of(box("T1", 300, 100, 310, 400, 25, "wall"))
    assert [levels_at(scene, x, 250) for x in (301, 303, 305, 309)] == [[]] * 4


def test_a_gentle_slope_is_stood_on_and_a_steep_one_is_not():
    assert levels_at(ramp(40), 350, 250) == [20]
    assert levels_at(ramp(110), 350, 250) == []


def test_stacked_pieces_leave_only_the_top():
    scene = scene_of(box("T1", 200, 100, 500, 400, 50), box("T2", 300, 200, 400, 300, 30, elevation_mm=50))
    assert [levels_at(scene, x, 250) for x in (250, 290, 350)] == [[50], [], [80]]


def test_a_wood_is_stood_in_not_on():
    wood = box("T1", 300, 200, 450, 350, 100, "wood")
    assert levels_at(scene_of(wood), 380, 270) == [0]
    plate_and_canopy = join([prism(wood.outline, 0, 3), prism(wood.outline, 70, 100)])
    assert levels_at(scene_with_mesh(wood, plate_and_canopy), 380, 270) == [3]


def test_other_bases_take_room_on_their_own_level_only():
    scene = pavilion(60).but(models=(figure("M1", 380, 270),))
    assert [levels_at(scene, x, 270) for x in (380, 411, 412)] == [[64], [64], [0, 64]]
    assert levels_at(scene, 380, 270, ignore={"M1"}) == [0, 64]


def test_an_oval_base_needs_room_along_its_facing():
    scene = scene_of(box("T1", 300, 200, 400, 300, 50))
    rider = figure("X", 0, 0, base={"shape": "oval", "size_mm": (60, 35)})
    assert levels_at(scene, 280, 250, rider) == []
    assert levels_at(scene, 280, 250, rider.but(facing_deg=90)) == [0]


def test_a_model_lands_somewhere_wherever_it_is_put():
    scene = scene_of(box("T1", 300, 200, 400, 300, 50))
    assert [landings(scene, figure("X", x, y)) for x, y in ((295, 250), (301, 201), (2, 2))] == [[0], [50], [0]]
    assert landings(pavilion(30), figure("X", 380, 270)) == [0, 34]
