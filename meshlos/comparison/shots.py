"""True sight beside each game's ruling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from meshlos.rules.ruling import Ruling
from meshlos.sight.answers import TrueSight

Disagreement = Literal["true-only", "rules-only", "cover"]
Reason = Literal[
    "window-or-gap", "level-too-high", "level-too-low", "area-rule", "base-against-body", "other-unit", "one-way",
    "cover-rule", "several",
]  # fmt: skip


@dataclass(frozen=True)
class Cause:
    reason: Reason
    things: tuple[str, ...]  # without these, the disagreement would vanish
    text: str


@dataclass(frozen=True)
class Call:
    """One game's ruling on a shot, held against true sight."""

    ruling: Ruling
    disagreement: Disagreement | None
    cause: Cause | None
    doubtful: bool  # the disagreement rests on an uncertain call
    between: tuple[str, str]  # the models or units that the game judged; reports count each such pair once


@dataclass(frozen=True)
class Shot:
    shooter: str  # the id of a model or unit
    target: str
    distance_mm: float  # base edge to base edge, from above
    true: TrueSight
    calls: Mapping[str, Call]  # by the rule system's id, in the order asked
    sighted: tuple[str, str]  # the two models that `true.ray_mm` joins
