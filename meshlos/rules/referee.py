"""One game's rulings on one scene."""

import copy
from collections.abc import Mapping
from dataclasses import replace

from meshlos.errors import InputError
from meshlos.files.records import fold
from meshlos.geometry.lengths import MARGIN_CAP_MM
from meshlos.rules.bodies import Body
from meshlos.rules.doubt import MAX_GRID_MARGIN_RUNS, MAX_MARGIN_RUNS, Calls, Key, deciding_doubt, margin_mm
from meshlos.rules.eyes import Eyes
from meshlos.rules.layout import Layout
from meshlos.rules.ruling import Ruling
from meshlos.rules.system import RuleSystem
from meshlos.rules.trial import Shot, Trial
from meshlos.rules.values import Value
from meshlos.rules.verdicts import ruling_of
from meshlos.scene import Scene, Unit

ROLES = ("shooter", "target")
BEST_FIRST = ("clear", "cover", "needs-input", "blocked", "ineligible")


def by_holder(facts: Mapping[str, Value], scene: Scene) -> dict[str, dict[str, Value]]:
    """Facts keyed `name` (the shooter's), `shooter.name`, `target.name` or `ID.name`, sorted by role or id."""
    held: dict[str, dict[str, Value]] = {}
    for key, value in facts.items():
        holder, _, name = key.strip().rpartition(".")
        try:
            holder = fold(holder or ROLES[0]) if fold(holder) in ("", *ROLES) else scene.find(holder).id
        except InputError as error:
            raise InputError(f"the fact {key!r} should start with shooter, target or an id, and {error}") from None
        held.setdefault(holder, {})[fold(name)] = fold(value)
    return held


class Referee:
    def __init__(
        self, system: RuleSystem, scene: Scene, eyes: Eyes | None = None, facts: Mapping[str, Value] | None = None
    ) -> None:
        """`eyes` serves the games that use true sight. `facts` go before what the scene says."""
        self.system, self.eyes = system, eyes
        self._options = by_holder(facts or {}, scene)
        self.layout = Layout(scene, system.lens, self._options)

    def for_scene(self, scene: Scene, eyes: Eyes | None = None) -> "Referee":
        """A referee for an edited scene, keeping what is known of unchanged things. Eyes must be for that scene."""
        referee = copy.copy(self)
        referee.layout, referee.eyes = Layout(scene, self.system.lens, self._options, self.layout), eyes or self.eyes
        return referee

    def level_of(self, thing_id: str) -> int | None:
        """A thing's own Height or Size, declared or inferred. None in a game that has none."""
        return self.members(thing_id)[0].level if self.system.level_name else None

    def lookers(self, name: str) -> tuple[str, ...]:
        """The models that look for a model or unit."""
        party = self._party(name)
        return tuple(body.id for body in (party[:1] if self.system.only_leader_looks else party))

    def members(self, name: str) -> tuple[Body, ...]:
        """A model or piece alone, or a unit's models with the leader first."""
        bodies = self.layout.bodies
        if name in bodies:
            return (bodies[name],)
        found = self.layout.scene.find(name)
        return self.layout.unit_of(bodies[found.leader_id]) if isinstance(found, Unit) else (bodies[found.id],)

    def _party(self, name: str) -> tuple[Body, ...]:
        members = self.members(name)
        return self.layout.unit_of(members[0]) if self.system.judges_units else members

    def rule(self, shooter: str, target: str, *, margins: bool = True) -> Ruling:
        """The ruling on a shot between models or units. Without `margins`, only `certain` is worked out.

        Where a game judges model against model, a unit takes its best shot. A target may also be a terrain piece.
        """
        shooters, targets = self._party(shooter), self._party(target)
        if not shooters[0].is_model or (self.system.uses_true_sight and not targets[0].is_model):
            name = target if shooters[0].is_model else shooter
            raise InputError(f"{name!r} is terrain. Name a model or a unit.")
        if self.system.judges_units:
            if shooters[0].unit_id == targets[0].unit_id:
                return Ruling("ineligible", "A unit cannot shoot at its own models.")
            return self._judge(shooters, targets, margins)
        if len(shooters) == len(targets) == 1:
            return self._judge(shooters, targets, margins)
        return self._best_pair(shooters, targets, margins)

    def _best_pair(self, shooters: tuple[Body, ...], targets: tuple[Body, ...], margins: bool) -> Ruling:
        pairs = [(one, other) for one in shooters for other in targets if one is not other] or [
            (shooters[0], targets[0])
        ]
        pairs.sort(key=lambda pair: (round(self.layout.gap_mm(*pair), 6), pair[0].id, pair[1].id))
        rulings = [self._judge((one,), (other,), margins) for one, other in pairs]
        best = min(rulings, key=lambda r: (BEST_FIRST.index(r.verdict), not r.certain, -r.margin_mm))
        rivals = [ruling for ruling in rulings if ruling is not best] if best.verdict != "clear" else []
        doubt = best.doubt or next((ruling.doubt for ruling in rivals if ruling.doubt), None)
        least_mm = min(ruling.margin_mm for ruling in (best, *rivals))
        pieces = (
            best.pieces if best.verdict != "blocked" else tuple(dict.fromkeys(p for r in rulings for p in r.pieces))
        )
        return replace(best, certain=doubt is None, doubt=doubt, margin_mm=least_mm, pieces=pieces)

    def _judge(self, shooters: tuple[Body, ...], targets: tuple[Body, ...], margins: bool) -> Ruling:
        layout = self.layout
        if self._options:
            shooters = tuple(layout.in_role(body, "shooter") for body in shooters)
            targets = tuple(layout.in_role(body, "target") for body in targets)
        shot = Shot(self.system, layout, self.eyes, shooters, targets, MARGIN_CAP_MM if margins else 0.0, {})
        trial = Trial(shot)
        verdict = trial.run()
        if not trial.calls:
            return ruling_of(trial)
        retried: dict[frozenset[Key], tuple[str, Calls]] = {}

        def retry(flipped: frozenset[Key]) -> tuple[str, Calls]:
            if flipped not in retried:
                other = Trial(shot, flipped, sight_only=verdict in ("blocked", "ineligible"))
                retried[flipped] = other.run(), other.calls
            return retried[flipped]

        doubt = deciding_doubt(verdict, trial.calls, retry)
        most_runs = MAX_GRID_MARGIN_RUNS if trial.sight.tracer else MAX_MARGIN_RUNS
        least_mm = margin_mm(verdict, trial.calls, retry, most_runs) if margins else MARGIN_CAP_MM
        return ruling_of(trial, min(least_mm, doubt.slack_mm) if doubt else least_mm, doubt)
