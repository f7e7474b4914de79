"""Shares out a relief among figures and heaps of terrain."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from meshlos.detect.bases import find_bases
from meshlos.detect.dice import take_dice
from meshlos.detect.figures import find_figures
from meshlos.detect.graph import members_of
from meshlos.detect.growth import Figure
from meshlos.detect.heaps import Heap, gather
from meshlos.detect.lumps import face_owners, find_lumps, return_fragments
from meshlos.detect.relief import Relief
from meshlos.detect.rims import feet_of_faces
from meshlos.detect.summits import find_summits
from meshlos.detect.uprights import find_uprights
from meshlos.detect.vehicles import vehicle_of
from meshlos.progress import Progress


@dataclass(frozen=True, eq=False)
class Survey:
    figures: list[Figure]
    faces: list[np.ndarray]  # of each figure
    owners: np.ndarray  # (m,) each face's figure or die, or NOBODY
    heaps: list[Heap]
    near_misses: list[Figure]  # left in the terrain, though they may be models
    dice: int


def survey(relief: Relief, progress: Progress) -> Survey:
    if relief.resolves_figures:
        feet_mm = feet_of_faces(relief)
        uprights = find_uprights(relief, feet_mm)
        bases = find_bases(relief, feet_mm, uprights)
    else:
        uprights, bases = find_summits(relief), []
    progress("Separating the figures", 0.35)
    figures, near_misses, owners = find_figures(relief, bases, uprights)
    dice = take_dice(relief, uprights, owners)
    progress("Outlining the terrain", 0.55)
    lumps = [lump for lump in return_fragments(relief, find_lumps(relief, owners), owners) if not lump.is_flat_clutter]
    scenery = [lump for lump in lumps if not lump.is_die]
    heaps = gather(scenery, [figure.footing for figure in figures] + dice, partial(vehicle_of, relief))
    owners = face_owners(relief, owners)
    faces = list(members_of(owners).values())[: len(figures)]
    return Survey(figures, faces, owners, heaps, near_misses, len(dice) + len(lumps) - len(scenery))
