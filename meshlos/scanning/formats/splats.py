"""A Gaussian splat as a point cloud. Splats are fitted to look right, not to lie on the surface."""

from collections.abc import Mapping

import numpy as np

from meshlos.scanning.formats.colours import as_bytes
from meshlos.scanning.formats.raw import RawScan
from meshlos.scanning.formats.refusal import Refusal

BASE_HARMONIC = 0.28209479  # 1 / (2 sqrt(pi)): turns the first coefficient into a colour about mid-grey
LEAST_OPACITY = 0.25  # fainter splats are haze, not surface
LARGEST_SHARE = 8.0  # of the usual size; larger splats paint the background


def is_splat(fields: Mapping[str, np.ndarray]) -> bool:
    return "f_dc_0" in fields or {"opacity", "scale_0", "rot_0"} <= fields.keys()


def splat_cloud(centres: np.ndarray, fields: Mapping[str, np.ndarray]) -> RawScan:
    radii = np.exp(np.sort([values for name, values in fields.items() if name.startswith("scale_")], axis=0))
    size = radii[-2:].mean(axis=0)  # a splat is a flake: its thinnest axis says nothing of its reach
    kept = (1 / (1 + np.exp(-fields["opacity"])) >= LEAST_OPACITY) & np.isfinite(size)
    if not kept.any():
        raise Refusal("is a Gaussian splat with nothing solid in it. Export a mesh as GLB.")
    usual = float(np.median(size[kept]))
    kept &= size <= LARGEST_SHARE * usual
    colours = None
    if "f_dc_2" in fields:
        harmonics = np.stack([fields[f"f_dc_{channel}"][kept] for channel in range(3)], axis=1)
        colours = as_bytes((0.5 + BASE_HARMONIC * harmonics).clip(0, 1))
    return RawScan(
        "Gaussian-splat PLY",
        centres[kept],
        colours=colours,
        extra_error=usual,
        notes=(f"read the centres of {kept.sum():,} solid splats, of {len(kept):,}, as a point cloud",),
        warnings=("A splat only looks like a surface, so the error is wider. A mesh export gives more certain calls.",),
    )
