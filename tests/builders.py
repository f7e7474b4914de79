"""Short ways to type a scene in a test."""

from meshlos.scene import Model, Piece, Scene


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
