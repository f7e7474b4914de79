"""The earlier scene's terrain as a camera meets it, and its picture from above."""

import cv2
import numpy as np
import shapely

from meshlos.geometry.mesh import join, prism
from meshlos.geometry.rays import RayScene
from meshlos.photo.camera import Camera
from meshlos.photo.images import decode_asset
from meshlos.photo.taps.overhead import overhead_px
from meshlos.scene import Scene
from meshlos.scene.solids import BASE_THICKNESS_MM, solid_of
from meshlos.scene.things import AREA_KINDS

REACH_MM = 10_000.0
APRON_MM = 3_000.0  # the ground runs on past the table, so that every falling ray lands
SKIN_MM = 4.0  # a point this close to a scanned surface is not hidden by it
SURVEY_STEP_MM = 12.0


class Ground:
    def __init__(self, scene: Scene) -> None:
        self.size_mm = scene.table.size_mm
        plane = prism(shapely.box(-APRON_MM, -APRON_MM, *np.add(self.size_mm, APRON_MM)), -1.0, 0.0)
        solids = [(piece, solid) for piece in scene.terrain if (solid := solid_of(scene, piece))]
        # A block that only stands in for a wood or a ruin may hide things, but nothing stands on it.
        firm = [solid for piece, solid in solids if not solid.unseen.all() or piece.kind not in {*AREA_KINDS, "ruin"}]
        everything, footing = join([plane, *(solid for _, solid in solids)]), join([plane, *firm])
        self._hiding = RayScene(everything.vertices_mm, everything.faces)
        self._bearing = self._hiding if len(firm) == len(solids) else RayScene(footing.vertices_mm, footing.faces)
        name = scene.capture and scene.capture.picture
        self.picture = decode_asset(name, scene.asset(name)) if name else None
        self._covered = shapely.union_all([thing.outline for thing in scene.things if thing.height_mm > SKIN_MM])

    def shows(self, camera: Camera, points_mm: np.ndarray) -> np.ndarray:
        """Whether each of (n, 3) points is in the photo, with no terrain before it."""
        spans_mm = points_mm - camera.position_mm
        spans_mm *= 1 - SKIN_MM / np.linalg.norm(spans_mm, axis=1, keepdims=True)
        return camera.frames(points_mm) & ~self._hiding.blocked(
            np.broadcast_to(camera.position_mm, spans_mm.shape), spans_mm
        )

    def footing_mm(self, camera: Camera, base_px: np.ndarray) -> np.ndarray:
        """Where bases stand whose upper faces are at (n, 2) pixels, as (n, 3); NaN for a ray that never lands."""
        spans_mm, start_mm = camera.rays(base_px) * REACH_MM, camera.position_mm - [0, 0, BASE_THICKNESS_MM]
        shares = self._bearing.first_hit(np.broadcast_to(start_mm, spans_mm.shape), spans_mm)
        points_mm = start_mm + spans_mm * np.where(np.isfinite(shares), shares, np.nan)[:, None]
        points_mm[:, 2] = np.where(points_mm[:, 2] < 0.05, 0.0, points_mm[:, 2])
        return points_mm

    def level_mm(self, places_mm: np.ndarray, below_mm: float) -> np.ndarray:
        """The height of the first surface under (n, 2) places, looking down from a height."""
        starts_mm = np.c_[places_mm, np.full(len(places_mm), below_mm)]
        shares = self._bearing.first_hit(starts_mm, np.broadcast_to([0, 0, -below_mm - 1], starts_mm.shape))
        return np.maximum(below_mm - shares * (below_mm + 1), 0)

    def is_on_table(self, places_mm: np.ndarray) -> np.ndarray:
        return np.asarray(((places_mm[..., :2] >= 0) & (places_mm[..., :2] <= self.size_mm)).all(axis=-1))

    def is_bare(self, places_mm: np.ndarray, clear_mm: float) -> np.ndarray:
        """Whether the picture shows the table itself at (n, 2) places, and for some way round."""
        return ~shapely.dwithin(self._covered, shapely.points(places_mm), clear_mm)

    def share_shown_twice(self, cameras: list[Camera]) -> float:
        """Of the places where a base could be, on the table or on top of terrain: those in two photos or more."""
        axes = [np.arange(SURVEY_STEP_MM / 2, side_mm, max(SURVEY_STEP_MM, side_mm / 150)) for side_mm in self.size_mm]
        places_mm = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        points_mm = np.c_[places_mm, self.level_mm(places_mm, APRON_MM) + BASE_THICKNESS_MM]
        return float(np.mean(np.sum([self.shows(camera, points_mm) for camera in cameras], axis=0) >= 2))

    def colours(self, places_mm: np.ndarray) -> np.ndarray:
        """(n, 3) colours of the picture at (n, 2) places."""
        assert self.picture is not None
        size_px = self.picture.shape[1], self.picture.shape[0]
        return colours_at(self.picture, overhead_px(places_mm, self.size_mm, size_px))


def colours_at(pixels: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    """The colours at (n, 2) or (m, n, 2) pixels, as floats."""
    grid = np.asarray(points_px, np.float32).reshape(-1, *points_px.shape[-2:])
    found = cv2.remap(pixels, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return found.reshape(*points_px.shape[:-1], 3).astype(np.float32)
