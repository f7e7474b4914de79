"""What the players found with a laser outranks what was measured."""

import math
from dataclasses import replace

from meshlos.geometry.plane import Point3
from meshlos.scene import Finding, Model
from meshlos.sight.answers import TrueSight

SAME_PLACE_MM = 0.5


def with_finding(sight: TrueSight, finding: Finding, shooter: Model, target: Model) -> TrueSight:
    if not (_still_at(shooter, finding.shooter_at_mm) and _still_at(target, finding.target_at_mm)):
        return sight
    note = f"the players found it {'seen' if finding.seen else 'hidden'}{f': {finding.note}' if finding.note else ''}"
    settled = replace(sight, certain=True, doubt=None, note=note)
    if finding.seen == sight.seen:
        return settled
    if finding.seen:
        return replace(settled, verdict="partial", stop_mm=None, margin_mm=0.0)
    return replace(settled, verdict="blocked", visible=0.0, margin_mm=0.0)


def _still_at(model: Model, place_mm: Point3 | None) -> bool:
    return place_mm is None or math.dist((*model.position_mm, model.elevation_mm), place_mm) <= SAME_PLACE_MM
