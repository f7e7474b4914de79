"""The phrases that the terminal, the pictures, the report and the app share."""

from meshlos.geometry.lengths import INCH_MM
from meshlos.scene import Scene


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_simulated(scene: Scene) -> bool:
    return bool(scene.capture and scene.capture.simulated)


def table_title(scene: Scene) -> str:
    return scene.name or (scene.capture and scene.capture.name) or "The table"


def table_summary(scene: Scene) -> str:
    width_mm, depth_mm = scene.table.size_mm
    parts = [
        f"{width_mm:,.0f} x {depth_mm:,.0f} mm ({width_mm / INCH_MM:.0f} x {depth_mm / INCH_MM:.0f} in)",
        counted(len(scene.terrain), "terrain piece"),
        counted(len(scene.models), "model"),
    ]
    return ", ".join([*parts, f"good to {scene.error_mm:.1f} mm"] if scene.error_mm else parts)
