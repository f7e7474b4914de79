import pytest

from meshlos import simulate
from tests.builders import box, figure, scene_of

PLATE = {"shape": "rectangle", "size_mm": (0.1, 30)}


@pytest.mark.parametrize(("wall_mm", "share"), [(10, 1.0), (23, 0.75), (33, 0.25), (50, 0.0)])
def test_a_wall_halfway_hides_what_similar_triangles_say(wall_mm, share):
    """From an eye at 36, a wall of h hides the target up to 2h - 36."""
    things = figure("M1", 100, 300), figure("M2", 500, 300, base=PLATE), box("T1", 299.95, 200, 300.05, 400, wall_mm)
    assert simulate.visible_shares(scene_of(*things))["M1", "M2"] == pytest.approx(share, abs=0.01)


def test_a_third_model_blocks_but_the_observer_does_not():
    shares = simulate.visible_shares(
        scene_of(figure("M1", 100, 300), figure("M2", 200, 300, 60), figure("M3", 400, 300))
    )
    assert (len(shares), shares["M1", "M2"], shares["M1", "M3"]) == (6, 1, 0)
