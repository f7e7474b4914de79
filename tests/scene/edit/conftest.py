import pytest
import shapely

from meshlos.geometry.mesh import join, prism
from meshlos.scene import Capture, Unit
from meshlos.scene.assets import with_mesh
from meshlos.scene.storage import as_measured
from tests.builders import box, figure, scene_of


@pytest.fixture
def village():
    """M2 stands on the house T1, and M3 on the crate T2 that is on its roof."""
    return scene_of(
        box("T1", 300, 200, 500, 400, 50),
        box("T2", 420, 320, 480, 380, 20, elevation_mm=50),
        figure("M1", 100, 300),
        figure("M2", 340, 240, elevation_mm=50),
        figure("M3", 450, 350, elevation_mm=70),
        units=[Unit(id="red", side="red", models=("M1", "M2"), leader="M2")],
    )


@pytest.fixture
def scanned():
    """T1 is a gatehouse: towers 80 and 40 tall, joined by a bridge from 25 to 35 up. M1 holds a lance along +X."""
    assets = {}
    blocks = [(300, 360, 0, 80), (360, 440, 25, 35), (440, 500, 0, 40)]
    gate = join([prism(shapely.box(x0, 200, x1, 260), z0, z1) for x0, x1, z0, z1 in blocks])
    lancer = join([prism(shapely.Point(100, 400).buffer(12), 0, 40), prism(shapely.box(100, 399, 150, 401), 20, 22)])
    scene = scene_of(
        with_mesh(box("T1", 300, 200, 500, 260, 80, doubts=["may be two pieces"]), gate, assets),
        with_mesh(figure("M1", 100, 400, eye_mm=34), lancer, assets),
        figure("M2", 700, 400),
        capture=Capture(source="scan"),
    )
    return as_measured(scene.with_assets(assets))
