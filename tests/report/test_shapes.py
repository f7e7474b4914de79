import base64

import numpy as np
import trimesh

from meshlos.geometry.mesh import Mesh
from meshlos.report import shapes
from meshlos.scene.assets import with_mesh
from tests.builders import box
from tests.report.records import duel, window_scene


def unpacked(mesh):
    steps, faces = (np.frombuffer(base64.b64decode(mesh[key]), "<u2").reshape(-1, 3) for key in ("steps", "faces"))
    return mesh["corner_mm"] + steps * mesh["step_mm"], faces


def test_simple_shapes_arrive_whole():
    [wall, *_] = shapes.shapes_document(window_scene())["things"]
    vertices_mm, faces = unpacked(wall["mesh"])
    assert len(faces) == 48
    assert np.allclose(np.unique(vertices_mm[:, 2].round(1)), [0, 25, 50, 80])


def test_dense_shapes_are_cut_to_the_budget_and_stay_in_place(monkeypatch):
    monkeypatch.setattr(shapes, "TRIANGLE_BUDGET", 6000)
    ball, assets = trimesh.creation.icosphere(5, 40), {}
    rock = with_mesh(
        box("T1", 260, 260, 340, 340, 80), Mesh.observed(np.add(ball.vertices, [300, 300, 40]), ball.faces), assets
    )
    meshes = [unpacked(thing["mesh"]) for thing in shapes.shapes_document(duel(rock).with_assets(assets))["things"]]
    assert 4000 < sum(len(faces) for _, faces in meshes) <= 6000
    assert np.abs(np.linalg.norm(meshes[0][0] - [300, 300, 40], axis=1) - 40).max() < 0.2


def test_a_wood_with_no_shape_lies_flat():
    [wood, *_] = shapes.shapes_document(duel(box("T1", 200, 200, 400, 400, 90, "wood")))["things"]
    assert not wood["solid"]
    assert unpacked(wood["mesh"])[0][:, 2].max() < 1
