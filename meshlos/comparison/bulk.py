"""Games that use true sight ask for one look at a time, while rays are cheap only in bulk."""

from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from typing import TypeVar

from meshlos.rules import Ruling
from meshlos.scene import Model
from meshlos.sight.answers import SightOptions, TrueSight
from meshlos.sight.batch import Pair
from meshlos.sight.bodies import body_key
from meshlos.sight.sightlines import Sightlines

Item = TypeVar("Item")


class _NotYetError(Exception):
    """The look has been noted, and the ruling must be begun again once it is answered."""


class BulkEyes:
    """Eyes for a referee. Inside `rule_all` their looks are gathered, and outside it they are answered singly."""

    def __init__(self, sightlines: Sightlines) -> None:
        self._sightlines = sightlines
        self._margins = True
        self._asked: dict[SightOptions, dict[Hashable, Pair]] | None = None
        self._known: dict[tuple[SightOptions, Hashable], TrueSight] = {}

    def look(
        self,
        observer: Model,
        target: Model,
        *,
        any_part: bool = False,
        body_only: bool = False,
        min_share: float = 0.0,
        min_patch_mm: float = 0.0,
        ignore: Collection[str] = (),
    ) -> TrueSight:
        options = SightOptions(any_part, body_only, min_share, min_patch_mm, frozenset(ignore), self._margins)
        if self._asked is None:
            return self._sightlines.look_all([(observer, target)], options)[0]
        key = (observer.id, body_key(observer), observer.eye_mm, target.id, body_key(target))
        if (options, key) not in self._known:
            self._asked.setdefault(options, {})[key] = (observer, target)
            raise _NotYetError
        return self._known[options, key]

    def rule_all(self, rule: Callable[[Item], Ruling], items: Sequence[Item], *, margins: bool) -> list[Ruling]:
        """Begin every ruling, answer together the looks at which they stopped, and go round until none stops."""
        rulings: dict[int, Ruling] = {}
        try:
            self._margins = margins
            while waiting := [k for k in range(len(items)) if k not in rulings]:
                self._asked = {}
                for k in waiting:
                    with suppress(_NotYetError):
                        rulings[k] = rule(items[k])
                for options, pairs in self._asked.items():
                    sights = self._sightlines.look_all(list(pairs.values()), options)
                    self._known |= {(options, key): sight for key, sight in zip(pairs, sights, strict=True)}
        finally:
            self._margins, self._asked, self._known = True, None, {}
        return [rulings[k] for k in range(len(items))]
