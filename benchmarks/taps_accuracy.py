"""How well one photo and its taps measure bases and heights, on simulated tables whose every measure is known.

    python benchmarks/taps_accuracy.py CASE...

A CASE is a folder with photos/, truth.json and taps.json, which gives for some photos the pixels of each model's base
and top, about 2 px off. Each photo is measured alone, with elevations given but no base sizes, and its scene is laid
over the truth by a turn and a shift only.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from meshlos.geometry.plane import fit_motion, turned
from meshlos.photo.taps import ModelTaps, PhotoTaps, Taps, scene_from_taps

TARGETS_MM = {"base": 2.0, "height": 3.0}  # at the 90th percentile


def misses(photo: Path, tapped: list[dict], true_models: list[dict]) -> dict[str, np.ndarray]:
    models = [
        ModelTaps(id=f"M{tap['model']}", base_px=tap["base_px"], top_px=tap["top_px"], elevation_mm=tap["stands_at_mm"])
        for tap in tapped
    ]
    found = scene_from_taps([photo], Taps(photos=(PhotoTaps(models=tuple(models)),))).models
    true = [true_models[tap["model"]] for tap in tapped]
    found_mm, true_mm = np.array([model.position_mm for model in found]), np.array([each["position"] for each in true])
    return {
        "base": np.linalg.norm(turned(found_mm, *fit_motion(found_mm, true_mm)) - true_mm, axis=1),
        "height": np.abs(np.subtract([model.height_mm for model in found], [each["height"] for each in true])),
        "size": np.abs(np.subtract([model.base.diameter_mm for model in found], [each["diameter"] for each in true])),
        "stated": np.array([model.error_mm for model in found]),
    }


def measure(case: Path) -> bool:
    """Print one case's figures, and say whether they meet the targets."""
    truth, taps = (json.loads((case / name).read_text()) for name in ("truth.json", "taps.json"))
    start = time.process_time()
    photos = [misses(case / "photos" / name, tapped, truth["models"]) for name, tapped in taps.items()]
    seconds = (time.process_time() - start) / len(photos)
    every = {key: np.concatenate([photo[key] for photo in photos]) for key in photos[0]}
    print(
        f"{case.name} (simulated): {len(every['base'])} models in {len(photos)} photos, {seconds:.1f} s of CPU a photo"
    )
    met = {key: np.percentile(every[key], 90) <= target_mm for key, target_mm in TARGETS_MM.items()}
    for key, target_mm in TARGETS_MM.items():
        verdict = "met" if met[key] else "MISSED"
        print(f"  {key} error, p90: {np.percentile(every[key], 90):.2f} mm (target {target_mm:g}: {verdict})")
    print(f"  base size right: {np.mean(every['size'] <= 1.5):.0%}")
    within = np.maximum(every["base"], every["height"]) <= every["stated"]
    print(f"  within the stated error: {within.mean():.0%} (median stated {np.median(every['stated']):.1f} mm)")
    return all(met.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    met = [measure(case) for case in parser.parse_args().cases]
    raise SystemExit(not all(met))
