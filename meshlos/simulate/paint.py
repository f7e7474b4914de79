"""The colours of a simulated table: a printed mat or plain paper, and the grain of paint on everything else."""

from typing import Literal

import numpy as np

from meshlos.geometry.plane import Point

Mat = Literal["printed", "paper"]
MATS = (((96, 122, 66), (140, 122, 84)), ((176, 152, 108), (132, 104, 72)), ((118, 118, 122), (78, 84, 92)))
PAPER = (236, 234, 228)
TEXEL_MM = 0.5
GRAIN_TEXELS = 512
ROW = 1024  # OpenCV samples no row longer than 32,767
SUN = np.array([0.36, -0.28, 0.89])


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], cell: float) -> np.ndarray:
    """A float32 image of about unit spread, whose features are a cell wide."""
    import cv2

    coarse = rng.standard_normal((int(shape[0] / cell) + 2, int(shape[1] / cell) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def sample(image: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """An image's values between its pixels. It is mirrored without end."""
    import cv2

    count = len(columns)
    places = np.zeros((2, (count // ROW + 1) * ROW), np.float32)
    places[0, :count], places[1, :count] = columns, rows
    x, y = places.reshape(2, -1, ROW)
    values = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return values.reshape(-1, *image.shape[2:])[:count]


class Paint:
    def __init__(self, size_mm: Point, mat: Mat, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        self._grain = np.mean([smooth_noise(rng, (GRAIN_TEXELS,) * 2, cell) for cell in (3, 7, 20)], axis=0)
        shape = (int(size_mm[1] / TEXEL_MM) + 1, int(size_mm[0] / TEXEL_MM) + 1)
        self._mat = _printed_mat(rng, shape) if mat == "printed" else np.full((1, 1, 3), PAPER, np.uint8)

    def mat(self, points_mm: np.ndarray) -> np.ndarray:
        """(n, 3) float32 RGB."""
        return sample(self._mat, points_mm[:, 0] / TEXEL_MM, points_mm[:, 1] / TEXEL_MM).astype(np.float32)

    def grain(self, points_mm: np.ndarray) -> np.ndarray:
        """(n, 1) brightness about 1, fixed to the place. Two slanting layers, so that no surface gets streaks."""
        x, y, z = points_mm.T / np.float32(TEXEL_MM)
        layers = sample(self._grain, x + 0.8 * z, y - 0.5 * z) + sample(self._grain, y + 0.6 * x, z - 0.7 * x)
        return (1 + 0.13 * layers)[:, None]


def _printed_mat(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    first, second = np.array(MATS[rng.integers(len(MATS))], np.float32)
    patches = (0.5 + 0.45 * smooth_noise(rng, shape, 240) + 0.2 * smooth_noise(rng, shape, 50)).clip(0, 1)
    speckle = 1 + 0.06 * (smooth_noise(rng, shape, 4) + smooth_noise(rng, shape, 9) + smooth_noise(rng, shape, 22))
    channels = [((a + (b - a) * patches) * speckle).clip(0, 255) for a, b in zip(first, second, strict=True)]
    return np.stack(channels, axis=-1).astype(np.uint8)
