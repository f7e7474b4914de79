"""From a scan as its file holds it to the levelled surface that detection takes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from meshlos.errors import CaptureError
from meshlos.geometry.mesh import Mesh
from meshlos.progress import Progress, quiet
from meshlos.scanning.formats import RawScan
from meshlos.scanning.patches import Frame, Patches, covering, drawn_from
from meshlos.scanning.placement import NOT_FLAT, Box, Hints, Placement, place_table
from meshlos.scanning.planes import Clues
from meshlos.scene import Capture
from meshlos.surface.crop import crop, reach_of
from meshlos.surface.holes import close_holes
from meshlos.surface.levelled import Surface
from meshlos.surface.quality import quality_of
from meshlos.surface.topology import area_vectors, at_corners, weld

SAMPLE_PATCHES = 60_000
PATCH_MM = 3.0


@dataclass(frozen=True, eq=False)
class Levelled:
    surface: Surface
    capture: Capture  # what was assumed on the way, and the warnings


def level(raw: RawScan, hints: Hints | None = None, progress: Progress = quiet) -> Levelled:
    """Raises a CaptureError whose message is to follow the file's name."""
    hints = hints or Hints()
    progress("finding the table", 0.0)
    centre = np.median(raw.points[:: 1 + len(raw.points) // 10_000], axis=0)
    points = (raw.points - centre).astype(np.float32)  # recentred first: a georeferenced cloud needs its float64
    clues = _clues(raw, hints, centre)
    mesh = Mesh.observed(points, raw.faces, raw.colours)
    if not area_vectors(mesh).any():
        raise CaptureError(NOT_FLAT)
    placement = place_table(drawn_from(mesh, SAMPLE_PATCHES), partial(_patches_in, mesh), clues, hints, raw.unit_mm)
    progress("levelling the table", 0.5)
    mesh = _laid_on_table(mesh, placement)
    quality = quality_of(mesh, placement.ground.gate_mm)
    mesh = crop(mesh, placement.size_mm, quality.ground_mm, quality.resolution_mm)
    progress("closing holes", 0.8)
    mesh = close_holes(mesh.with_vertices(mesh.vertices_mm.astype(float)), quality.ground_mm)
    surface = Surface(mesh, placement.size_mm, quality.resolution_mm, quality.error_mm, placement.scale_error)
    capture = Capture(
        source="scan",
        simulated=raw.simulated,
        assumed=(*raw.notes, *placement.assumed),
        warnings=(*raw.warnings, *placement.warnings),
    )
    return Levelled(surface, capture)


def _clues(raw: RawScan, hints: Hints, centre: np.ndarray) -> Clues:
    return Clues(
        unit_mm=hints.unit_mm or raw.unit_mm,
        axis=hints.axis,
        likely_up=None if raw.up is None else np.array(raw.up),
        viewpoint=None if raw.viewpoint is None else raw.viewpoint - centre,
    )


def _part_in(mesh: Mesh, frame: Frame, box: Box) -> Mesh:
    """The faces that may reach into a box of a frame, in that frame."""
    mesh = mesh.with_vertices(frame.apply(mesh.vertices_mm))
    beyond = np.zeros(len(mesh.vertices_mm), np.uint8)  # a bit for each wall of the box
    for k, column in enumerate(mesh.vertices_mm.T):
        beyond |= (column < box[0][k]).view(np.uint8) << k | (column > box[1][k]).view(np.uint8) << k + 3
    return mesh.select(np.bitwise_and.reduce(at_corners(beyond, mesh.faces)) == 0)


def _patches_in(mesh: Mesh, frame: Frame, box: Box) -> Patches:
    return covering(_part_in(mesh, frame, box), PATCH_MM).within(*box)


def _laid_on_table(mesh: Mesh, placement: Placement) -> Mesh:
    mesh = weld(_part_in(mesh, placement.table_from_scan, reach_of(placement.size_mm)))
    faces = mesh.faces[:, ::-1] if placement.inside_out else mesh.faces
    return replace(mesh, vertices_mm=placement.ground.flatten(mesh.vertices_mm), faces=faces)
