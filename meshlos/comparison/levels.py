"""Trying and adopting other Heights and Sizes."""

from collections.abc import Mapping
from typing import TypeVar

from meshlos.comparison.findings import Audit
from meshlos.errors import InputError
from meshlos.rules import RuleSystem
from meshlos.scene import Model, Piece, Scene, Unit

MAX_LEVEL = 1000
T = TypeVar("T", Piece, Model)


def with_levels(scene: Scene, system: RuleSystem, levels: Mapping[str, int]) -> Scene:
    """The scene with these pieces, models or units declared at these levels in one game."""
    key, by_id = system.level_key, dict[str, int]()
    for name, level in levels.items():
        if key is None:
            raise InputError(f"{system.id} has no Heights or Sizes, so {name} cannot be given one.")
        if not (isinstance(level, int) and 0 <= level <= MAX_LEVEL):
            raise InputError(f"{name}: a level is a whole number from 0 to {MAX_LEVEL}, not {level!r}.")
        found = scene.find(name)
        by_id |= dict.fromkeys(found.models if isinstance(found, Unit) else [found.id], level)

    def declared(thing: T) -> T:
        return thing.but(levels={**thing.levels, key: by_id[thing.id]}) if key and thing.id in by_id else thing

    return scene.but(terrain=tuple(map(declared, scene.terrain)), models=tuple(map(declared, scene.models)))


def suggested_levels(audit: Audit) -> dict[str, int]:
    return {p.piece: p.best_level for p in audit.pieces if p.best_level is not None and p.best_level != p.level}
