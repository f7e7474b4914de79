"""Small known tables, and ways to set what was detected beside their truth."""

import dataclasses

import numpy as np

from meshlos.detect import detect
from meshlos.geometry.mesh import join
from meshlos.geometry.rays import RayScene
from meshlos.scene import Base
from meshlos.scene.capture import Capture
from meshlos.scene.solids import solid_of
from meshlos.simulate import surface_of
from meshlos.simulate.figures import draw_figure
from meshlos.simulate.scenery import Scenery
from meshlos.simulate.shapes import block
from meshlos.surface.holes import close_holes

GREY = (140, 140, 140)
SCAN = Capture(source="scan")


def miniature(build="trooper", seed=0, **base):
    return draw_figure(np.random.default_rng(seed), build, base=Base(**(base or {"diameter_mm": 32})))


def cuboid(length_mm, width_mm, height_mm, kind="building"):
    return Scenery(kind, [block((length_mm, width_mm, height_mm), (0, 0, 0), GREY)])


def scanned(known, voxel_mm=1.5):
    surface = surface_of(known, voxel_mm=voxel_mm)
    return dataclasses.replace(surface, mesh=close_holes(surface.mesh))


def detected(known, voxel_mm=1.5, **options):
    return detect(scanned(known, voxel_mm), SCAN, **options)


def nearest_model(scene, model):
    def apart_mm(other):
        return np.linalg.norm(
            np.subtract((*other.position_mm, other.elevation_mm), (*model.position_mm, model.elevation_mm))
        )

    return min(scene.models, key=apart_mm)


def nearest_piece(scene, piece):
    return min(scene.terrain, key=lambda other: other.outline.centroid.distance(piece.outline.centroid))


def rays_at(scene, *things):
    mesh = join([solid_of(scene, thing) for thing in things])
    return RayScene(mesh.vertices_mm, mesh.faces)


def parallel_rays(corner_mm, across_mm, up_mm, span_mm, count=23):
    """Starts and spans of a square grid of rays."""
    a, b = (share.reshape(-1, 1) for share in np.mgrid[0 : 1 : count * 1j, 0 : 1 : count * 1j])
    starts_mm = np.array(corner_mm) + a * across_mm + b * up_mm
    return starts_mm, np.tile(np.array(span_mm, float), (len(starts_mm), 1))
