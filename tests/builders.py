"""Short ways to type a scene in a test."""

from dataclasses import replace

import numpy as np
import shapely

from meshlos.geometry.mesh import join, prism
from meshlos.scene import Model, Piece, Scene
from meshlos.scene.assets import with_mesh


def box(id, x0, y0, x1, y1, height_mm, kind="building", **more):
    footprint = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
    return Piece(id=id, kind=kind, footprint_mm=footprint, height_mm=height_mm, **more)


def figure(id, x, y, height_mm=40, diameter_mm=32, **more):
    more.setdefault("base", {"shape": "round", "diameter_mm": diameter_mm})
    return Model(id=id, position_mm=(x, y), height_mm=height_mm, **more)


def scene_of(*things, size_mm=(800, 600), **more):
    terrain = [thing for thing in things if isinstance(thing, Piece)]
    models = [thing for thing in things if isinstance(thing, Model)]
    return Scene(table={"size_mm": size_mm}, terrain=terrain, models=models, **more)


def block(x0, y0, z0, x1, y1, z1, unseen=False):
    """A closed box of triangles."""
    mesh = prism(shapely.box(x0, y0, x1, y1), z0, z1)
    return replace(mesh, unseen=np.full(len(mesh.faces), unseen))


def shaped(scene, name, *meshes):
    """The scene with these meshes, given in the table's frame, as one thing's own surface."""
    assets = {}
    thing = with_mesh(scene.find(name), join(meshes), assets)
    key = "terrain" if isinstance(thing, Piece) else "models"
    return scene.but(**{key: tuple(thing if t.id == name else t for t in getattr(scene, key))}).with_assets(assets)


def window_wall(x0, x1, y_window, z_window, y_wall=(100, 500), top_mm=100):
    """The four blocks of a wall round an opening."""
    (y0, y1), (z0, z1) = y_window, z_window
    return (
        block(x0, y_wall[0], 0, x1, y0, top_mm),
        block(x0, y1, 0, x1, y_wall[1], top_mm),
        block(x0, y0, 0, x1, y1, z0),
        block(x0, y0, z1, x1, y1, top_mm),
    )
