"""How far the outlines of a levelled scan lie from those of the true table."""

import numpy as np
from scipy import ndimage

from meshlos.geometry.mesh import join
from meshlos.geometry.plane import turned
from meshlos.geometry.rays import RayScene
from meshlos.scene.solids import solid_of

PIXEL_MM = 0.35


def outline_errors_mm(surface, truth, views=2):
    """For each point of the scan's outline, seen level from several sides, its distance from the true outline."""
    true = join([solid for thing in truth.things if (solid := solid_of(truth, thing))])
    size_mm, errors = np.array(truth.table.size_mm), []
    true_rays = RayScene(true.vertices_mm - [*size_mm / 2, 0], true.faces)
    reach_mm, top_mm = np.hypot(*size_mm) / 2, true.vertices_mm[:, 2].max() + 10
    across_mm, up_mm = np.meshgrid(np.arange(-reach_mm, reach_mm, PIXEL_MM), np.arange(5, top_mm, PIXEL_MM))
    starts_mm = np.c_[np.full(up_mm.size, -reach_mm), across_mm.ravel(), up_mm.ravel()]

    def shadow(rays, turn_deg):
        spans_mm = np.broadcast_to(turned([2 * reach_mm, 0, 0], turn_deg), starts_mm.shape)
        return rays.blocked(turned(starts_mm, turn_deg), spans_mm).reshape(up_mm.shape)

    def outline(solid):
        return solid & ~ndimage.binary_erosion(solid, border_value=1)

    rays = RayScene(surface.mesh.vertices_mm - [*np.divide(surface.size_mm, 2), 0], surface.mesh.faces)
    first = shadow(true_rays, 17)
    half_turn_deg = min((0, 180), key=lambda deg: np.count_nonzero(shadow(rays, 17 + deg) != first))
    for turn_deg in 17 + np.arange(views) * 180 / views:
        distances_mm = PIXEL_MM * ndimage.distance_transform_edt(~outline(shadow(true_rays, turn_deg)))
        errors.append(distances_mm[outline(shadow(rays, turn_deg + half_turn_deg))])
    return np.concatenate(errors)
