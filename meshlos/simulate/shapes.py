"""Closed solids of one colour, from which scenery and figures are built. They may overlap."""

from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from meshlos.geometry.mesh import Mesh, prism
from meshlos.geometry.plane import Point, turned

Colour = tuple[int, int, int]


def painted(mesh: Mesh, colour: Colour) -> Mesh:
    return replace(mesh, colours=np.tile(np.array(colour, np.uint8), (len(mesh.vertices_mm), 1)))


def placed(mesh: Mesh, at_mm: ArrayLike = (0, 0), turn_deg: float = 0, lift_mm: float = 0) -> Mesh:
    vertices_mm = turned(mesh.vertices_mm, turn_deg, at_mm)
    vertices_mm[:, 2] += lift_mm
    return mesh.with_vertices(vertices_mm)


def rectangle(width_mm: float, depth_mm: float, at_mm: Point = (0, 0)) -> shapely.Polygon:
    x, y = at_mm
    return shapely.box(x - width_mm / 2, y - depth_mm / 2, x + width_mm / 2, y + depth_mm / 2)


def slab(outline: shapely.Polygon, bottom_mm: float, top_mm: float, colour: Colour) -> Mesh:
    return painted(prism(outline, bottom_mm, top_mm), colour)


def block(size_mm: ArrayLike, foot_mm: ArrayLike, colour: Colour) -> Mesh:
    """A box, by the middle of its underside."""
    corners = np.array([[0.5, 0.5, 0], [-0.5, 0.5, 0], [-0.5, -0.5, 0], [0.5, -0.5, 0]])
    return loft(np.array([corners, corners + np.array([0, 0, 1])]) * size_mm + foot_mm, colour)


def panel(elevation: shapely.Geometry, thickness_mm: float, colour: Colour) -> list[Mesh]:
    """A shape drawn in x and z, stood upright about y = 0."""
    parts = [slab(part, -thickness_mm / 2, thickness_mm / 2, colour) for part in shapely.get_parts(elevation)]
    return [part.with_vertices(part.vertices_mm[:, [0, 2, 1]] * [1, -1, 1]) for part in parts]


def loft(rings_mm: np.ndarray, colour: Colour) -> Mesh:
    """A skin over (rings, points, 3), with both ends capped. Rings run anticlockwise seen from the last."""
    rings, count = rings_mm.shape[:2]
    here = np.arange(rings * count).reshape(rings, count)
    beside = np.roll(here, -1, axis=1)
    first_cap, last_cap = np.full(count, here.size), np.full(count, here.size + 1)
    faces = [
        np.stack([here[:-1], beside[:-1], beside[1:]], -1).reshape(-1, 3),
        np.stack([here[:-1], beside[1:], here[1:]], -1).reshape(-1, 3),
        np.c_[first_cap, beside[0], here[0]],
        np.c_[last_cap, here[-1], beside[-1]],
    ]
    vertices_mm = np.concatenate([rings_mm.reshape(-1, 3), rings_mm[[0, -1]].mean(axis=1)])
    return painted(Mesh.observed(vertices_mm, np.concatenate(faces).astype(np.int32)), colour)


def circle(count: int) -> np.ndarray:
    angles = np.arange(count) * (2 * np.pi / count)
    return np.c_[np.cos(angles), np.sin(angles)]


def stacked(outline_mm: np.ndarray, scales: ArrayLike, heights_mm: ArrayLike, colour: Colour) -> Mesh:
    """Copies of an outline, scaled about the origin and skinned from the bottom up."""
    flat_mm = outline_mm * np.reshape(scales, (np.size(heights_mm), 1, -1))
    z_mm = np.broadcast_to(np.reshape(heights_mm, (-1, 1, 1)), (*flat_mm.shape[:2], 1))
    return loft(np.concatenate([flat_mm, z_mm], axis=2), colour)


def rod(start_mm: ArrayLike, end_mm: ArrayLike, radii_mm: ArrayLike, colour: Colour, sides: int = 8) -> Mesh:
    """A cylinder, or a cone if given two radii."""
    ends_mm = np.array([start_mm, end_mm], float)
    axis = (ends_mm[1] - ends_mm[0]) / np.linalg.norm(ends_mm[1] - ends_mm[0])
    across = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    across /= np.linalg.norm(across)
    ring = circle(sides) @ np.array([across, np.cross(axis, across)])
    return loft(ends_mm[:, None] + ring * np.broadcast_to(radii_mm, 2)[:, None, None], colour)


def ball(centre_mm: ArrayLike, radii_mm: ArrayLike, colour: Colour, sides: int = 10) -> Mesh:
    """An ellipsoid, a little flat at its poles."""
    latitudes = np.linspace(-1.35, 1.35, sides // 2 + 2)
    unit = stacked(circle(sides), np.cos(latitudes), np.sin(latitudes) / np.sin(1.35), colour)
    return unit.with_vertices(unit.vertices_mm * radii_mm + centre_mm)


def lump(rng: np.random.Generator, centre_mm: ArrayLike, radii_mm: ArrayLike, colour: Colour) -> Mesh:
    """A rough ball, cut off flat where it would sink into the ground."""
    unit = ball((0, 0, 0), 1.0, colour)
    vertices_mm = unit.vertices_mm * rng.uniform(0.85, 1.1, (len(unit.vertices_mm), 1)) * radii_mm + centre_mm
    vertices_mm[:, 2] = vertices_mm[:, 2].clip(0)
    return unit.with_vertices(vertices_mm)


def blob(rng: np.random.Generator, width_mm: float, depth_mm: float, count: int = 36) -> np.ndarray:
    """(count, 2) points round an irregular oval."""
    angles = np.arange(count) * (2 * np.pi / count)
    swell = 1 + sum(rng.uniform(0, 0.22 / k) * np.cos(k * angles + rng.uniform(0, 7)) for k in (2, 3, 4, 5))
    return circle(count) * np.reshape(swell, (-1, 1)) * [width_mm / 2, depth_mm / 2]


def shade(rng: np.random.Generator, *colours: Colour) -> Colour:
    """One of the colours, mixed a little differently each time."""
    mixed = np.array(colours[rng.integers(len(colours))]) * rng.uniform(0.85, 1.15) + rng.uniform(-6, 6, 3)
    red, green, blue = mixed.clip(0, 255).astype(int).tolist()
    return red, green, blue
