from importlib.util import find_spec

import numpy as np
import pytest
import shapely
import trimesh

from meshlos.geometry import rays
from meshlos.geometry.mesh import prism
from meshlos.geometry.rays import RayScene

ENGINES = ["open3d", *(["embreex"] if find_spec("embreex") else [])]


def slow_first_hit(triangles, starts, spans):
    """Solve start + t * span = a + u * (b - a) + v * (c - a) for every ray and triangle, in float64."""
    a, b, c = triangles.transpose(1, 0, 2)
    columns = np.broadcast_arrays(-spans[:, None], (b - a)[None], (c - a)[None])
    t, u, v = np.linalg.solve(np.stack(columns, axis=-1), (starts[:, None] - a)[..., None])[..., 0].transpose(2, 0, 1)
    return np.where((t > 0) & (t < 1) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("seed", range(3))
def test_embree_agrees_with_a_slow_reference(engine, seed):
    rng = np.random.default_rng(seed)
    triangles = rng.uniform(0, 1000, (60, 1, 3)) + rng.normal(0, 150, (60, 3, 3))
    starts, ends = rng.uniform(0, 1000, (2, 500, 3))
    scene = RayScene(triangles.reshape(-1, 3), np.arange(180).reshape(-1, 3), engine)
    expected = slow_first_hit(triangles, starts, ends - starts)
    hit = np.isfinite(expected).any(axis=1)

    assert 50 < hit.sum() < 450
    assert np.array_equal(scene.blocked(starts, ends - starts), hit)
    assert np.allclose(scene.first_hit(starts, ends - starts), expected.min(axis=1), atol=1e-3)
    assert np.array_equal(scene.first_face(starts, ends - starts), np.where(hit, expected.argmin(axis=1), -1))


@pytest.mark.parametrize("engine", ENGINES)
def test_rays_aimed_exactly_at_vertices_and_edges_hit(engine):
    ball = trimesh.creation.icosphere(4, radius=100).apply_translation([700, 400, 50])
    aims = np.concatenate([ball.vertices, ball.vertices[ball.edges_unique].mean(axis=1)])
    starts = np.broadcast_to([700.0, 400, 50], aims.shape)
    assert RayScene(ball.vertices, ball.faces, engine).blocked(starts, 2 * (aims - starts)).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_thing_behind_the_end_does_not_block(engine):
    wall = prism(shapely.box(100, -50, 110, 50), 0, 50)
    scene = RayScene(wall.vertices_mm, wall.faces, engine)
    assert scene.blocked(np.array([[0, 0, 20.0]] * 2), np.array([[99.9, 0, 0], [100.1, 0, 0]])).tolist() == [
        False,
        True,
    ]


def test_a_batch_split_over_threads_keeps_its_order():
    wall = prism(shapely.box(100, -50, 110, 50), 0, 50)
    spans = np.zeros((5 * rays.BULK_RAYS + 7, 3))
    spans[:, 0] = np.where(np.arange(len(spans)) % 3 == 0, 200, 50)
    blocked = RayScene(wall.vertices_mm, wall.faces).blocked(np.broadcast_to([0, 0, 20.0], spans.shape), spans)
    assert np.array_equal(blocked, spans[:, 0] == 200)


@pytest.mark.parametrize(
    ("vertices", "faces"),
    [(np.eye(3), np.zeros((0, 3), int)), (np.eye(3), [[0, 1, 3]]), (np.eye(3) * np.nan, [[0, 1, 2]])],
)
def test_geometry_that_would_read_as_clear_is_refused(vertices, faces):
    with pytest.raises(ValueError, match="at least one triangle"):
        RayScene(vertices, np.array(faces))


def test_a_ray_that_is_not_finite_is_refused():
    with pytest.raises(ValueError, match="not finite"):
        RayScene(np.eye(3), np.array([[0, 1, 2]])).blocked(np.zeros((1, 3)), np.full((1, 3), np.nan))
