"""From a levelled surface to a scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from meshlos.detect import catalogue
from meshlos.detect.bases import find_bases
from meshlos.detect.figures import Figure, find_figures
from meshlos.detect.footings import WELL_SEEN
from meshlos.detect.graph import members_of
from meshlos.detect.heaps import Heap, gather
from meshlos.detect.lumps import face_owners, find_lumps, return_fragments
from meshlos.detect.picture import top_picture
from meshlos.detect.relief import Relief
from meshlos.detect.rims import feet_of_faces
from meshlos.detect.shares import model_share, piece_share, seam_of
from meshlos.detect.things import model_of, piece_of
from meshlos.detect.uprights import find_uprights
from meshlos.progress import Progress, quiet
from meshlos.scene.assets import store, with_mesh
from meshlos.scene.capture import Capture
from meshlos.scene.table import Scene, Table
from meshlos.scene.things import Model, Piece
from meshlos.surface.levelled import Surface

ROW_MM = 100.0
T = TypeVar("T", Piece, Model)


@dataclass(frozen=True)
class Detection:
    scene: Scene
    diameters_mm: dict[str, float]  # of each well-seen round base, by id, before it was snapped to a standard size


def detect(surface: Surface, capture: Capture, *, silhouettes: bool = False, progress: Progress = quiet) -> Scene:
    """Find the models and the terrain, each with its own share of the surface.

    With `silhouettes`, figures that the capture is too coarse to resolve get standard shapes instead.
    """
    return detect_in_detail(surface, capture, silhouettes=silhouettes, progress=progress).scene


def detect_in_detail(
    surface: Surface, capture: Capture, *, silhouettes: bool = False, progress: Progress = quiet
) -> Detection:
    """`detect`, with the measurements that a check of the scale needs."""
    progress("Finding bases", 0.0)
    assets: dict[str, bytes] = {}
    models: list[Model] = []
    pieces: list[Piece] = []
    figures: list[Figure] = []
    if relief := Relief.of(surface):
        feet_mm = feet_of_faces(relief)
        uprights = find_uprights(relief, feet_mm)
        bases = find_bases(relief, feet_mm, uprights)
        progress("Separating the figures", 0.35)
        figures, owners = find_figures(relief, bases, uprights)
        progress("Outlining the terrain", 0.55)
        lumps = return_fragments(relief, find_lumps(relief, owners), owners)
        heaps = gather(
            [lump for lump in lumps if not (lump.is_flat_clutter or lump.is_die)],
            [figure.footing for figure in figures],
        )
        owners = face_owners(relief, owners)
        seam, shares = seam_of(relief, owners), members_of(owners)
        sizes = catalogue.standard_sizes([figure.footing for figure in figures], surface.scale_error)
        for index, figure in enumerate(figures):
            model = model_of(relief, figure, shares[index], sizes[index])
            models.append(with_mesh(model, model_share(relief, shares[index], seam, figure.footing), assets))
        pieces = [_piece(relief, heap, seam, assets) for heap in heaps]
    progress("Drawing the table", 0.85)
    models = _numbered(models, "M", lambda model: model.position_mm, surface.size_mm[1])
    pieces = _numbered(pieces, "T", lambda piece: piece.outline.centroid.coords[0], surface.size_mm[1])
    scene = Scene(
        table=Table(size_mm=surface.size_mm),
        error_mm=round(surface.error_mm, 2),
        terrain=tuple(sorted(pieces, key=lambda piece: int(piece.id[1:]))),
        models=tuple(sorted(models, key=lambda model: int(model.id[1:]))),
        capture=capture.but(
            resolution_mm=round(surface.resolution_mm, 2),
            scale_error=surface.scale_error,
            picture=store(assets, top_picture(surface, relief), "jpg"),
        ),
    )
    diameters_mm = {
        model.id: float(catalogue.size_at_foot_mm(figure.footing)[0])
        for model, figure in zip(models, figures, strict=False)
        if figure.footing.shape.form == "round" and figure.footing.seen_share > WELL_SEEN
    }
    progress("Drawing the table", 1.0)
    return Detection(scene.with_assets(assets), diameters_mm)


def _piece(relief: Relief, heap: Heap, seam: np.ndarray, assets: dict[str, bytes]) -> Piece:
    faces = np.concatenate([heap.faces, *(speck.faces for speck in heap.specks)])
    return with_mesh(piece_of(relief, heap), piece_share(relief, faces, seam, heap.footings_near), assets)


def _numbered(things: list[T], letter: str, place: Callable[[T], Sequence[float]], depth_mm: float) -> list[T]:
    """The same things in the same order, with ids that run as a page is read: in rows, from the far left."""
    rows = [(int((depth_mm - y_mm) // ROW_MM), x_mm) for x_mm, y_mm in map(place, things)]
    ranks = np.argsort(sorted(range(len(things)), key=rows.__getitem__))
    return [thing.but(id=f"{letter}{rank + 1}") for thing, rank in zip(things, ranks, strict=True)]
