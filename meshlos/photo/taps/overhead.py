"""A photo as the ground would look from straight above."""

import cv2
import numpy as np

from meshlos.photo.camera import Camera

MAX_SIDE_PX = 1600
MAX_PX_PER_MM = 1.5
MESH_PX = 8  # the lens is evaluated this far apart, and interpolated between
UNSEEN_GREY = 128


def picture_size_px(size_mm: tuple[float, float]) -> tuple[int, int]:
    px_per_mm = min(MAX_PX_PER_MM, MAX_SIDE_PX / max(size_mm))
    return max(1, round(size_mm[0] * px_per_mm)), max(1, round(size_mm[1] * px_per_mm))


def ground_mm(pixels_px: np.ndarray, size_mm: tuple[float, float], size_px: tuple[int, int]) -> np.ndarray:
    """The (..., 2) places that pixels of an overhead picture show. It runs edge to edge, with +Y up."""
    return ((pixels_px + 0.5) / size_px * [1, -1] + [0, 1]) * size_mm


def overhead_px(places_mm: np.ndarray, size_mm: tuple[float, float], size_px: tuple[int, int]) -> np.ndarray:
    """The inverse of `ground_mm`."""
    return (places_mm / size_mm - [0, 1]) * [1, -1] * size_px - 0.5


def from_above(
    pixels: np.ndarray, camera: Camera, size_mm: tuple[float, float], size_px: tuple[int, int], level_mm: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The picture of one level of the table, and the mask of where the photo reaches. Taller things lean in it."""
    knots = np.ceil(np.divide(size_px, MESH_PX)).astype(int) + 2
    knots_px = (np.stack(np.meshgrid(*map(np.arange, knots)), axis=-1) - 0.5) * MESH_PX - 0.5
    points_mm = np.dstack([ground_mm(knots_px, size_mm, size_px), np.full(knots[::-1], level_mm)])
    framed = camera.frames(points_mm)
    if not framed.any():
        return np.full((*size_px[::-1], *pixels.shape[2:]), UNSEEN_GREY, np.uint8), np.zeros(size_px[::-1], bool)
    # Shrink first where the photo is much finer than the picture, or its grain would alias.
    finer = camera.lens.focal_px / np.median(camera.local(points_mm[framed])[:, 2]) * size_mm[0] / size_px[0]
    if finer > 1.5:
        pixels = cv2.resize(pixels, None, fx=1.2 / finer, fy=1.2 / finer, interpolation=cv2.INTER_AREA)
        camera = camera.resized((pixels.shape[1], pixels.shape[0]))
    mesh = np.dstack([camera.project(points_mm).clip(-1e4, 1e5), framed]).astype(np.float32)
    dense = cv2.resize(mesh, None, fx=MESH_PX, fy=MESH_PX)[MESH_PX:, MESH_PX:][: size_px[1], : size_px[0]]
    picture, reached = cv2.remap(pixels, dense[..., 0], dense[..., 1], cv2.INTER_LINEAR), dense[..., 2] > 0.999
    picture[~reached] = UNSEEN_GREY
    return picture, reached
