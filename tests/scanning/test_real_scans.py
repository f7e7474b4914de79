"""Scans that other people made. Their heights were measured on the labelled points of each object."""

import pytest

from meshlos.errors import CaptureError
from meshlos.scanning import scan


def heights_mm(shared, name):
    return sorted(thing.top_mm for thing in scan(shared / "real/scans" / name).things)


def test_three_things_on_a_table(shared):
    assert heights_mm(shared, "test36.pcd") == pytest.approx([71, 128, 209], abs=6)


@pytest.mark.parametrize(("name", "tallest_mm"), [("test18.pcd", 186), ("test55.pcd", 198)])
def test_the_tallest_of_things_that_touch(shared, name, tallest_mm):
    assert heights_mm(shared, name)[-1] == pytest.approx(tallest_mm, abs=6)


@pytest.mark.parametrize("name", ["table_scene_mug_stereo_textured.pcd", "polycam-shoe.glb"])
def test_one_object_and_none_of_its_background(shared, name):
    (height_mm,) = heights_mm(shared, name)
    assert 90 < height_mm < 150


@pytest.mark.parametrize("name", ["lidar-chair.obj", "polycam-dessert.gltf"])
def test_a_scan_with_no_table_is_refused(shared, name):
    with pytest.raises(CaptureError, match=f"{name}: .*no table"):
        scan(shared / "real/scans" / name)
