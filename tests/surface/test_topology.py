import numpy as np
import pytest

from meshlos.geometry.mesh import Mesh, join
from meshlos.surface.topology import open_edges, parts, weld
from tests.scanning.rooms import block


@pytest.mark.parametrize("rounding_mm", [0, 0.03])
def test_seams_are_welded_even_when_compression_has_rounded_them_apart(rounding_mm):
    box = block(0, 0, 100, 80, 0, 60)
    corners_mm = box.vertices_mm[box.faces].reshape(-1, 3)
    corners_mm += np.random.default_rng(0).uniform(-rounding_mm, rounding_mm, corners_mm.shape)
    welded = weld(Mesh.observed(corners_mm, np.arange(len(corners_mm)).reshape(-1, 3)))
    assert (len(welded.vertices_mm), len(welded.faces), len(open_edges(welded.faces))) == (8, 12, 0)


def test_things_a_hair_apart_stay_apart():
    welded = weld(join([block(0, 0, 100, 80, 0, 60), block(100.2, 0, 200, 80, 0, 60)]))
    assert len(set(parts(welded.faces, len(welded.vertices_mm)))) == 2


def test_open_edges_run_as_their_faces_do():
    assert sorted(open_edges(np.array([[0, 1, 2], [0, 2, 3]])).tolist()) == [[0, 1], [1, 2], [2, 3], [3, 0]]
