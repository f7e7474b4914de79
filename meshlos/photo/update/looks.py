"""What a model looks like, and whether a photo shows that at a given place."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from meshlos.geometry.plane import turned
from meshlos.geometry.rays import RayScene
from meshlos.photo.camera import Camera
from meshlos.photo.update.ground import Ground, colours_at
from meshlos.scene import Model, Scene
from meshlos.scene.solids import BASE_THICKNESS_MM, figure_of

SAMPLES, LEAST_SAMPLES = 300, 12
BRIGHTNESS_WEIGHT = 0.2  # shade changes brightness far more than it changes tint
UNLIKE = 0.22  # colours this far apart are different paints
STANDS_OUT = 0.09
FACINGS_DEG = np.arange(0.0, 360.0, 15.0)
CORE_MM = 3.0  # how near its axis a figure fills the view from every side


@dataclass(frozen=True, eq=False)
class Shot:
    """A registered photo, with what turns its colours into those of the earlier capture."""

    pixels: np.ndarray
    camera: Camera
    gain: np.ndarray  # (3,)

    def paints(self, points_mm: np.ndarray) -> np.ndarray:
        return paints_of(colours_at(self.pixels, self.camera.project(points_mm)) * self.gain)


@dataclass(frozen=True, eq=False)
class Look:
    """Coloured points of a figure, about its footing and facing +X."""

    points_mm: np.ndarray
    paints: np.ndarray
    figure: RayScene | None  # None where only the colours round its axis are known


def paints_of(colours: np.ndarray) -> np.ndarray:
    """(..., 3) RGB as two measures of tint and one of brightness, in which distances compare paints."""
    red, green, blue = np.moveaxis(np.log(colours.astype(np.float32) + 16), -1, 0)
    tint = np.stack([red - green, (red + green) / 2 - blue], axis=-1)
    tint /= 1 + np.linalg.norm(tint, axis=-1, keepdims=True)  # blur pales a strong colour, and leaves its hue
    return np.concatenate([tint, BRIGHTNESS_WEIGHT * (red + green + blue)[..., None] / 3], axis=-1)


def shot_of(pixels: np.ndarray, camera: Camera, ground: Ground) -> Shot:
    """The mat is the same as before, so any change in its colour is the light's."""
    places_mm = np.random.default_rng(0).uniform(0, ground.size_mm, (SAMPLES, 2))
    points_mm = np.c_[places_mm, np.zeros(SAMPLES)]
    usable = ground.shows(camera, points_mm) & ground.is_bare(places_mm, 0.0)
    if ground.picture is None or usable.sum() < LEAST_SAMPLES:
        return Shot(pixels, camera, np.ones(3))
    ratios = (ground.colours(places_mm[usable]) + 8) / (colours_at(pixels, camera.project(points_mm[usable])) + 8)
    return Shot(pixels, camera, np.median(ratios, axis=0))


def look_of(scene: Scene, model: Model, earlier: list[Shot], ground: Ground) -> Look | None:
    """From its own coloured mesh, or else from the photos that the scene kept."""
    figure = figure_of(scene, model)
    if figure.colours is not None:
        corners_mm = figure.vertices_mm[figure.faces]
        areas = np.linalg.norm(np.cross(*(corners_mm[:, 1:] - corners_mm[:, :1]).swapaxes(0, 1)), axis=1)
        areas *= (corners_mm[:, :, 2].min(axis=1) > BASE_THICKNESS_MM + 1) & ~figure.unseen
        if areas.any():
            random = np.random.default_rng(0)
            faces = random.choice(len(areas), SAMPLES, p=areas / areas.sum(dtype=float))
            shares = random.dirichlet(np.ones(3), SAMPLES)[..., None]
            colours = (figure.colours[figure.faces[faces]] * shares).sum(axis=1)
            rays = RayScene(figure.vertices_mm, figure.faces)
            return Look((corners_mm[faces] * shares).sum(axis=1), paints_of(colours), rays)
    foot_mm = np.array([*model.position_mm, model.elevation_mm])
    core = np.random.default_rng(0).uniform([-1, -1, 0.3], [1, 1, 0.8], (SAMPLES // 4, 3))
    core_mm = core * [1.5 * CORE_MM, 1.5 * CORE_MM, model.body_mm or model.height_mm]
    for shot in earlier:
        if ground.shows(shot.camera, foot_mm + core_mm).all():
            return Look(core_mm, shot.paints(foot_mm + core_mm), None)
    return None


def misfits(look: Look, shot: Shot, foot_mm: np.ndarray, facings_deg: np.ndarray, ground: Ground) -> np.ndarray | None:
    """For each facing, how unlike the photo is to the figure standing there, from 0 to 1. None if it is hidden."""
    points_mm = np.array([turned(look.points_mm, facing_deg) for facing_deg in facings_deg]) + foot_mm
    visible = np.tile(ground.shows(shot.camera, points_mm[0]), (len(facings_deg), 1))  # turning hardly changes this
    if visible.mean() < 0.4:
        return None
    seen = shot.paints(points_mm)
    if look.figure is None:
        gaps = cdist(look.paints, seen[0][visible[0]])  # from another side the same paints show at other heights
        gap = (np.minimum(gaps.min(axis=0), UNLIKE).mean() + np.minimum(gaps.min(axis=1), UNLIKE).mean()) / 2
        return np.full(len(facings_deg), min(1.0, 1.5 * gap / UNLIKE))
    eyes_mm = np.array([turned(shot.camera.position_mm - foot_mm, -facing_deg) for facing_deg in facings_deg])
    spans_mm = (eyes_mm[:, None] - look.points_mm).reshape(-1, 3)
    starts_mm = eyes_mm.repeat(SAMPLES, axis=0) - spans_mm * (1 - 0.5 / np.linalg.norm(spans_mm, axis=1, keepdims=True))
    visible &= ~look.figure.blocked(starts_mm, spans_mm).reshape(visible.shape)
    gaps = np.minimum(np.linalg.norm(seen - look.paints, axis=-1) / UNLIKE, 1)
    return ((gaps * visible).sum(axis=1) + 1) / (visible.sum(axis=1) + 1)


def standing_share(shot: Shot, foot_mm: np.ndarray, radius_mm: float, height_mm: float, ground: Ground) -> float | None:
    """How much of the space over a base differs from what lies on both sides of it: little for a token or bare ground.

    None where that space is hidden, or is seen only against the base itself.
    """
    towards = shot.camera.position_mm - foot_mm
    across = np.array([-towards[1], towards[0], 0]) / (np.linalg.norm(towards[:2]) + 1e-9)
    past_base_mm = BASE_THICKNESS_MM + (radius_mm + 1) * towards[2] / (np.linalg.norm(towards[:2]) + 1e-9)
    if past_base_mm > 0.7 * height_mm:
        return None
    axis_mm = foot_mm + np.outer(np.linspace(max(past_base_mm, 0.4 * height_mm), 0.8 * height_mm, 8), [0, 0, 1])
    core_mm = (axis_mm[:, None] + np.outer(np.linspace(-CORE_MM, CORE_MM, 5), across)).reshape(-1, 3)
    aside_mm = radius_mm * np.array([-1.5, -1.3, -1.1, -0.9, 0.9, 1.1, 1.3, 1.5])
    core_mm = core_mm[ground.shows(shot.camera, core_mm)]
    if len(core_mm) < LEAST_SAMPLES:
        return None
    gaps = cdist(shot.paints(core_mm), shot.paints((axis_mm[:, None] + np.outer(aside_mm, across)).reshape(-1, 3)))
    return float(np.mean(np.percentile(gaps, 15, axis=1) > STANDS_OUT))
