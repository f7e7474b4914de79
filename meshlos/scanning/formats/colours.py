"""Colours at vertices, from numbers or from textures. They are a help only, so their faults are mere warnings."""

import io
import warnings
from collections.abc import Callable, Hashable

import numpy as np

from meshlos.scanning.formats.refusal import quoted
from meshlos.scanning.formats.sources import Source

GREY = 160
TEXTURE_SIDE_PX = 2048  # finer than any scan's vertices
MAX_TEXTURE_PIXELS = 70_000_000  # as decoded: an 8K PNG, or any JPEG, which is decoded small
MAX_PIXELS_IN_ALL = 1_200_000_000


def as_bytes(values: np.ndarray) -> np.ndarray:
    """(n, 3) uint8 from values that run to 1, to 255 or to 65,535."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    values = np.nan_to_num(values.astype(np.float32), posinf=0).clip(0)
    top = values.max(initial=0)
    return np.rint((values * (255 if top <= 1.001 else 1 if top <= 255 else 1 / 257)).clip(0, 255)).astype(np.uint8)


def from_linear(values: np.ndarray) -> np.ndarray:
    """sRGB bytes from linear light, 0 to 1."""
    light = np.nan_to_num(np.asarray(values, np.float32)).clip(0, 1)
    return as_bytes(np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055))


class Textures:
    """The pictures of one scan, each decoded once."""

    def __init__(self) -> None:
        self._images: dict[Hashable, np.ndarray | None] = {}
        self._pixels_left = MAX_PIXELS_IN_ALL

    def sample(self, key: Hashable, load: Callable[[], bytes | None], uv: np.ndarray) -> np.ndarray | None:
        """Colours at (n, 2) places, with v running down from the top. None if the picture cannot be had."""
        if key not in self._images:
            content = load()
            self._images[key] = self._decoded(content) if content else None
        if (image := self._images[key]) is None:
            return None
        uv = np.nan_to_num(uv, posinf=0, neginf=0)
        uv = np.where(np.abs(uv - 0.5) <= 0.501, uv, uv % 1)  # a place on the far border must not wrap round
        size = np.array(image.shape[1::-1])
        column, row = (uv * size).astype(int).clip(0, size - 1).T
        return image[row, column]

    def sample_file(self, beside: Source, reference: str, uv: np.ndarray) -> np.ndarray | None:
        """The same for a picture that a file names, with v running up from the bottom."""
        return self.sample(reference, lambda: content_of(beside, reference), uv * [1, -1] + [0, 1])

    @property
    def warnings(self) -> tuple[str, ...]:
        lost = [key for key, image in self._images.items() if image is None]
        if not lost:
            return ()
        others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        return (
            f"The texture {quoted(lost[0])}{others} could not be read, so colours are missing. Shapes are unaffected.",
        )

    def _decoded(self, content: bytes) -> np.ndarray | None:
        from PIL import Image

        try:
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP", "TIFF", "BMP"))
                image.draft("RGB", (TEXTURE_SIDE_PX, TEXTURE_SIDE_PX))
                if (pixels := image.width * image.height) > min(MAX_TEXTURE_PIXELS, self._pixels_left):
                    return None
                self._pixels_left -= pixels
                return np.asarray(image.convert("RGB").reduce(max(1, max(image.size) // TEXTURE_SIDE_PX)))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return None


def content_of(beside: Source, reference: str) -> bytes | None:
    found = beside.optional(reference)
    return found.content if found else None
