"""Tests that measure nothing themselves."""

from typing import Annotated, Literal

from meshlos.files.records import Folded
from meshlos.rules.clauses.base import Test
from meshlos.rules.sighting import State
from meshlos.rules.trial import Finding, Shot, Trial
from meshlos.rules.values import Count, FactKey, Listed, Share


class Rule(Test):
    """Its conditions alone."""

    def find(self, trial: Trial) -> Finding | None:
        return Finding()


class Itself(Test):
    """The shooter is the target. With no such clause, that is ineligible."""

    def find(self, trial: Trial) -> Finding | None:
        return Finding() if trial.shooter.id == trial.target.id else None


class Tally(Test):
    """Enough of some tests and yes-or-no facts hold."""

    of: Annotated[tuple[FactKey, ...], Listed]
    plus: FactKey | None = None  # a number to add
    at_least: Count = 1

    def find(self, trial: Trial) -> Finding | None:
        held = tuple(key for key in self.of if trial.value(key) is True)
        return Finding(because=held) if len(held) + (trial.number(self.plus) or 0) >= self.at_least else None


class Portion(Test):
    """The best line to a share of the target's models is open, obscured or blocked."""

    state: Annotated[State | Literal["any"], Folded]
    over: Share | None = None
    at_least: Share = 0.0

    def find(self, trial: Trial) -> Finding | None:
        sightings = trial.sight.sightings()
        counted = [sighting for sighting in sightings if self.state in (sighting.state, "any")]
        share = len(counted) / len(sightings)
        if share < self.at_least - 1e-9 or (self.over is not None and share <= self.over + 1e-9):
            return None
        for sighting in counted:
            for clause_id, screen in sighting.causes:
                trial.cite(clause_id, screen.id)
        text = next((sighting.text for sighting in counted if sighting.text), "")
        if len(sightings) > 1:
            states = [sighting.state for sighting in sightings]
            tally = ", ".join(f"{states.count(s)} {s}" for s in ("open", "obscured", "blocked") if s in states)
            text = f"Of the {len(states)} models of {trial.name_of('target')}: {tally}. {text}".strip()
        return Finding(text)


class Reverse(Test):
    """The target has no line back to the shooter."""

    def find(self, trial: Trial) -> Finding | None:
        shot = trial.shot
        back = Trial(
            Shot(shot.system, shot.layout, shot.eyes, shot.targets, shot.shooters, shot.enough_mm, {}), trial.flipped
        )
        back.apply(shot.system.stages.preparing)
        return (
            Finding(f"{trial.name_of('target')} cannot see {trial.name_of('shooter')}.")
            if back.sight.all_blocked()
            else None
        )
