"""True sight on one scene."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from meshlos.cores import core_count, on_every_core
from meshlos.geometry.rays import Engine
from meshlos.scene import Scene
from meshlos.sight.answers import SightOptions, TrueSight
from meshlos.sight.batch import Batch, Pair
from meshlos.sight.bodies import Workshop
from meshlos.sight.obstacles import Obstacles

SMALLEST_BATCH, LARGEST_BATCH = 32, 1024  # worth a thread; about 100 MB of rays

Result = TypeVar("Result")


class Sightlines:
    """The two models of a pair stand in for the scene's models of the same ids, so either may be tried elsewhere."""

    def __init__(self, scene: Scene, engine: Engine | None = None) -> None:
        self.scene = scene
        self._workshop = Workshop(engine, {}, {})

    def for_scene(self, scene: Scene) -> "Sightlines":
        """For an edited scene, reusing the ray structures of all that did not change."""
        edited = Sightlines(scene)
        edited._workshop = self._workshop.keeping(scene)
        return edited

    def look_all(self, pairs: Sequence[Pair], options: SightOptions) -> list[TrueSight]:
        return [answer for answers in self._in_batches(pairs, options, Batch.answers) for answer in answers]

    def shares(self, pairs: Sequence[Pair], options: SightOptions) -> list[tuple[bool, float]]:
        """Seen or not, and the visible share, as `look_all` gives them; quicker, since doubt is left out."""
        batches = self._in_batches(pairs, options, Batch.shares)
        return [share for seen, visible in batches for share in zip(seen.tolist(), visible.tolist(), strict=True)]

    @cached_property
    def _obstacles(self) -> Obstacles:
        return Obstacles(self.scene, self._workshop)

    def _in_batches(self, pairs: Sequence[Pair], options: SightOptions, ask: Callable[[Batch], Result]) -> list[Result]:
        obstacles, cores = self._obstacles, core_count()
        largest = LARGEST_BATCH // (4 if options.any_part else 1)
        rounds = max(1, -(-len(pairs) // (largest * cores)))
        size = int(np.clip(-(-len(pairs) // (rounds * cores)), SMALLEST_BATCH, largest))
        parts = [pairs[first : first + size] for first in range(0, len(pairs), size)]
        return on_every_core(lambda part: ask(Batch(self.scene, obstacles, self._workshop, part, options)), parts)
