"""How fine a capture is and how far it may be off, judged from its own surface."""

from dataclasses import dataclass

import numpy as np

from meshlos.geometry.mesh import Mesh
from meshlos.surface.topology import at_corners


@dataclass(frozen=True)
class Quality:
    resolution_mm: float
    error_mm: float
    ground_mm: float  # what is this near zero may be the bare table


def quality_of(mesh: Mesh, gate_mm: float) -> Quality:
    raised = mesh.faces[at_corners(mesh.vertices_mm[:, 2], mesh.faces).min(axis=0) > 2 * gate_mm]
    faces = raised if len(raised) > 100 else mesh.faces
    resolution_mm = float(np.median(np.linalg.norm(np.subtract(*mesh.vertices_mm[faces[:, :2].T]), axis=1)))
    return Quality(round(resolution_mm, 2), round(0.5 * resolution_mm + 0.5 * gate_mm, 2), max(1.0, 1.5 * gate_mm))
