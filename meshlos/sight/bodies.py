"""Each thing as its own small ray scene, built on first use. Moving one thing never rebuilds another."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from meshlos.geometry.mesh import Mesh, prism
from meshlos.geometry.plane import rotation
from meshlos.geometry.rays import Engine, RayScene
from meshlos.scene import Model, Piece, Scene
from meshlos.scene.solids import figure_of, solid_of
from meshlos.scene.things import AREA_KINDS

OVERHANG_MM = 2.0  # this far outside its base, a part is still the body
_FANS = np.stack([rotation(turn_deg) for turn_deg in range(0, 90, 3)])


class _LazyRays:
    def __init__(self, mesh: Mesh, faces: np.ndarray | slice, engine: Engine | None) -> None:
        self._mesh, self._faces, self._engine = mesh, faces, engine
        self._lock = threading.Lock()
        self._scene: RayScene | None = None

    def get(self) -> RayScene:
        with self._lock:
            if self._scene is None:
                self._scene = RayScene(self._mesh.vertices_mm, self._mesh.faces[self._faces], self._engine)
            return self._scene


class Body:
    """A thing as an obstacle, in the table's frame."""

    def __init__(
        self, mesh: Mesh, engine: Engine | None, filled: shapely.Polygon | None = None, *, is_haze: bool = False
    ) -> None:
        self.is_haze = is_haze  # a wood or the like with no mesh: it hides nothing, but casts doubt
        # A ray that starts inside a prism may meet no face. The outline is a copy, as testing points changes it.
        self._filled = filled and shapely.Polygon(filled.exterior.coords)
        self._lock = threading.Lock()
        self.corners_mm = _tight_box(mesh.vertices_mm[:, :2])
        self.bottom_mm, self.top_mm = float(mesh.vertices_mm[:, 2].min()), float(mesh.vertices_mm[:, 2].max())
        self._observed = None if mesh.unseen.all() else _LazyRays(mesh, ~mesh.unseen, engine)
        self._guessed = _LazyRays(mesh, mesh.unseen, engine) if mesh.unseen.any() else None

    def blocks(self, starts_mm: np.ndarray, spans_mm: np.ndarray, *, surely: bool = False) -> np.ndarray:
        """(n,) bool. With `surely`, only surface that the capture observed counts."""
        hit = self._observed.get().blocked(starts_mm, spans_mm) if self._observed else np.zeros(len(spans_mm), bool)
        if self._guessed and not surely and len(rest := np.flatnonzero(~hit)):
            hit[rest] = self._guessed.get().blocked(starts_mm.take(rest, 0), spans_mm.take(rest, 0))
        hit[self._inside(starts_mm)] = True
        return hit

    def first_hit(self, starts_mm: np.ndarray, spans_mm: np.ndarray) -> np.ndarray:
        parts = [part.get().first_hit(starts_mm, spans_mm) for part in (self._observed, self._guessed) if part]
        shares = np.minimum.reduce(parts)
        shares[self._inside(starts_mm)] = 0
        return shares

    def _inside(self, points_mm: np.ndarray) -> np.ndarray:
        """The indices of the (n, 3) points that lie in the prism."""
        if self._filled is None:
            return np.zeros(0, int)
        (x_mm, y_mm, z_mm), (west_mm, south_mm, east_mm, north_mm) = points_mm.T, self._filled.bounds
        boxed = (west_mm < x_mm) & (x_mm < east_mm) & (south_mm < y_mm) & (y_mm < north_mm)
        near = np.flatnonzero(boxed & (self.bottom_mm < z_mm) & (z_mm < self.top_mm))
        with self._lock:  # a prepared outline builds its index on first use
            return near[shapely.contains_xy(self._filled, x_mm[near], y_mm[near])]


class Figure:
    """A model as a target, about its own footing and facing +X."""

    def __init__(self, mesh: Mesh, engine: Engine | None) -> None:
        self._mesh = mesh
        self.rays = _LazyRays(mesh, slice(None), engine)

    @cached_property
    def hull_mm(self) -> np.ndarray:
        """(n, 3) the vertices that stand out furthest, one for each of many directions."""
        vertices_mm = self._mesh.vertices_mm.astype(np.float32)
        return vertices_mm[np.unique((_hull_directions() @ vertices_mm.T).argmax(axis=1))]


@dataclass
class Workshop:
    """Bodies and figures by their geometry, so that an edited scene reuses all that did not change."""

    engine: Engine | None
    bodies: dict[Hashable, Body | None]
    figures: dict[tuple[Hashable, ...], Figure]

    def body(self, scene: Scene, thing: Piece | Model) -> Body | None:
        if (key := body_key(thing)) not in self.bodies:
            if (mesh := solid_of(scene, thing)) is not None:
                self.bodies[key] = Body(
                    mesh, self.engine, thing.outline if isinstance(thing, Piece) and not thing.mesh else None
                )
            elif isinstance(thing, Piece) and thing.kind in AREA_KINDS and thing.height_mm > 0:
                self.bodies[key] = Body(
                    prism(thing.outline, thing.elevation_mm, thing.top_mm), self.engine, thing.outline, is_haze=True
                )
            else:
                self.bodies[key] = None
        return self.bodies[key]

    def figure(self, scene: Scene, model: Model, body_only: bool) -> Figure:
        if (key := (*figure_key(model), body_only)) not in self.figures:
            mesh = figure_of(scene, model)
            self.figures[key] = Figure(_body_alone(mesh, model) if body_only else mesh, self.engine)
        return self.figures[key]

    def keeping(self, scene: Scene) -> "Workshop":
        """A workshop with only what this scene still uses."""
        bodies = {key: self.bodies[key] for key in map(body_key, scene.things) if key in self.bodies}
        shapes = {figure_key(model) for model in scene.models}
        figures = {key: f for key, f in list(self.figures.items()) if key[:-1] in shapes}
        return Workshop(self.engine, bodies, figures)


def figure_key(model: Model) -> tuple[Hashable, ...]:
    base = model.base
    return (model.mesh, base.shape, base.diameter_mm, base.size_mm, base.points_mm, model.height_mm, model.body_mm)


def body_key(thing: Piece | Model) -> Hashable:
    if isinstance(thing, Model):
        return (*figure_key(thing), thing.position_mm, thing.elevation_mm, thing.facing_deg)
    return (thing.mesh, thing.kind in AREA_KINDS, thing.footprint_mm, thing.elevation_mm, thing.height_mm)


def protrudes(model: Model, points_mm: np.ndarray) -> np.ndarray:
    """Which (n, 3) points in a model's own frame lie above its head or outside its base."""
    over_base = shapely.contains_xy(shapely.polygons(model.base.rim_mm).buffer(OVERHANG_MM), *points_mm[:, :2].T)
    return ~over_base | (points_mm[:, 2] > (model.body_mm or np.inf))


def _body_alone(mesh: Mesh, model: Model) -> Mesh:
    corners_mm = mesh.vertices_mm[mesh.faces]
    body = ~protrudes(model, np.c_[corners_mm[..., :2].mean(axis=1), corners_mm[..., 2].min(axis=1)])
    mesh = mesh.select(body) if body.any() else mesh
    return mesh.with_vertices(np.minimum(mesh.vertices_mm, [np.inf, np.inf, model.body_mm or np.inf]))


def _tight_box(points_mm: np.ndarray) -> np.ndarray:
    """(4, 2) corners of a small turned rectangle round the points."""
    some_mm = points_mm[:: max(1, len(points_mm) // 256)]
    axes = _FANS[np.ptp(_FANS @ some_mm.T, axis=2).prod(axis=1).argmin()]
    along_mm = axes @ points_mm.T
    (x0, y0), (x1, y1) = along_mm.min(axis=1), along_mm.max(axis=1)
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) @ axes


def _hull_directions() -> np.ndarray:
    rings = [(pitch_deg, 32 if abs(pitch_deg) < 70 else 12) for pitch_deg in (-80, -45, 0, 25, 55, 82)]
    pitch = np.radians(np.concatenate([np.full(count, pitch_deg) for pitch_deg, count in rings]))
    yaw = np.concatenate([np.arange(count) * 2 * np.pi / count for _, count in rings])
    return np.c_[np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)].astype(np.float32)
