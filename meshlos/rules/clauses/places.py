"""Tests of where the two parties stand."""

from typing import Annotated, Literal

from meshlos.errors import InputError
from meshlos.files.records import Folded
from meshlos.geometry.lengths import EQUAL_MM
from meshlos.rules.bodies import Body
from meshlos.rules.clauses.base import AboutTerrain, Side, Test, is_on_side
from meshlos.rules.measures import Lines
from meshlos.rules.trial import Finding, Trial
from meshlos.rules.values import Condition, FactKey, Length, Party, Selector, Share, picks, spoken_list, spoken_measure


class Placed(AboutTerrain, Test):
    """A test of each model of one party. In a unit, enough of them must pass."""

    party: Party = "target"
    share: Share = 0.5  # at least
    leader: bool = False  # the leader must be one of them

    def piece_for(self, trial: Trial, model: Body) -> tuple[Body, str] | None:
        """The piece that makes it pass, and how it stands to that piece."""
        raise NotImplementedError

    def find(self, trial: Trial) -> Finding | None:
        models = trial.members(self.party)
        first = self.piece_for(trial, models[0])
        if not first and (self.leader or len(models) == 1):
            return None
        found = [each for each in (first, *(self.piece_for(trial, model) for model in models[1:])) if each]
        if not found or len(found) < self.share * len(models) - 1e-9:
            return None
        where = spoken_list(dict.fromkeys(f"{how} {trial.described(piece)}" for piece, how in found), "or")
        name = trial.name_of(self.party)
        who = f"{name} is" if len(models) == 1 else f"{len(found)} of the {len(models)} models of {name} are"
        return Finding(f"{who} {where}.", tuple(dict.fromkeys(piece.id for piece, _ in found)))


class Inside(Placed):
    """The party is in some terrain."""

    by: Annotated[Literal["centre", "part", "whole", "cell"], Folded] = "centre"  # `cell`: its centre, or its cell's
    deeper_mm: Length | None = None  # from its base to the nearest edge
    at_most_mm: Length | None = None  # or from the other party, if that is in the piece too
    together: bool = False  # the other party is in the same piece
    alone: bool = False  # only the unit nearest the piece's middle counts
    screens_only: bool = False  # pieces that are not in the way, such as those far lower, do not count

    def piece_for(self, trial: Trial, model: Body) -> tuple[Body, str] | None:
        if self.by == "centre":
            pieces = [piece for piece, _ in trial.layout.around(model)]
        else:
            reach_mm = trial.layout.band_mm + (trial.grid.cell_mm if trial.grid else 0.0)
            pieces = trial.layout.terrain.near(model.shape, model.shape, reach_mm)
        for piece in pieces:
            is_in = picks(self.terrain, piece.words) and piece.id != model.id and self._is_in(trial, model, piece)
            if is_in and self.picks(trial, piece) and self._qualifies(trial, model, piece):
                return piece, "deep in" if self.deeper_mm is not None else "wholly in" if self.by == "whole" else "in"
        return None

    def _is_in(self, trial: Trial, model: Body, piece: Body) -> bool:
        if self.by != "cell":
            return trial.is_in(model, piece, self.by, trial.benefit_mm if self.party == "target" else 0.0)
        if trial.is_in(model, piece):
            return True
        if trial.grid is None:
            return False
        depth_mm = piece.shape.depth_mm(trial.grid.centre(cell := trial.cell_of(model, trial.grid)))
        check = f"look whether {piece.id} covers the middle of {model.id}'s cell"
        return trial.call(
            ("covers", piece.id, cell), depth_mm >= -EQUAL_MM, abs(depth_mm), piece.error_mm, piece.id, check
        )

    def _qualifies(self, trial: Trial, model: Body, piece: Body) -> bool:
        if trial.is_on_roof(model, piece):
            return False
        if self.screens_only:
            trial.sight.arrange()
            if piece.id in trial.sight.waived:
                return False
        other = trial.shooter if self.party == "target" else trial.target
        if self.together and not trial.is_in(other, piece):
            return False
        if self.alone:
            rivals = [m for m in trial.layout.models if m.is_friend_of(model) and trial.is_in(m, piece)] or [model]
            middle = complex(*piece.shape.polygon.centroid.coords[0])
            if min(rivals, key=lambda m: (round(abs(m.centre - middle), 6), m.id)).unit_id != model.unit_id:
                return False
        if self.deeper_mm is not None and not trial.is_deeper(model, piece, self.deeper_mm):
            return False
        if self.at_most_mm is None or not trial.is_deeper(model, piece, self.at_most_mm):
            return True
        return trial.is_in(other, piece) and trial.is_within(other, model, self.at_most_mm)


class Behind(Placed):
    """The party is near a piece that the lines cross."""

    within_mm: Length
    inclusive: bool = True  # exactly that far is within it
    lines: Annotated[Lines, Folded] = "centre"
    inside: Selector = ()  # being in one of these will do as well
    occupied: bool = False  # a piece that either party is in or on counts
    flanked_by: FactKey | None = None  # names other shooters; one on the party's own side of the piece undoes it

    def piece_for(self, trial: Trial, model: Body) -> tuple[Body, str] | None:
        for piece, _ in trial.layout.around(model) if self.inside else ():
            if picks(self.inside, piece.words) and trial.is_sheltered_in(model, piece):
                return piece, "in"
        other = trial.shooter if self.party == "target" else trial.target
        for piece in trial.sight.near("terrain"):
            if trial.layout.gap_mm(model, piece) > self.within_mm + trial.layout.band_mm or not self.picks(
                trial, piece
            ):
                continue
            if not self.occupied and (trial.is_in(model, piece) or trial.is_in(other, piece)):
                continue
            if trial.is_within(model, piece, self.within_mm - (0 if self.inclusive else 2 * EQUAL_MM)) and all(
                trial.crosses(each, model, piece, self.lines) for each in (other, *self._flankers(trial))
            ):
                gap_mm, is_alone = trial.layout.gap_mm(model, piece), len(trial.members(self.party)) == 1
                return piece, f"{spoken_measure(gap_mm)} behind" if is_alone and gap_mm > EQUAL_MM else "behind"
        return None

    def _flankers(self, trial: Trial) -> list[Body]:
        if not self.flanked_by:
            return []
        fact, found = self.flanked_by.partition(".")[2], []
        names = ",".join(str(party.fact(fact)[0] or "") for party in (trial.shooter, trial.target))
        for name in filter(None, (name.strip("-") for name in names.split(","))):
            try:
                thing = trial.layout.scene.find(name)
            except InputError as error:
                raise InputError(f"the fact {self.flanked_by!r}: {error}") from None
            found.append(trial.layout.bodies[getattr(thing, "leader_id", thing.id)])
        return [body for body in found if body.id != trial.target.id]


class Crossing(AboutTerrain, Test):
    """The lines cross some terrain, or some other model, anywhere between the parties."""

    lines: Annotated[Lines, Folded] = "every"
    occupied: bool = False
    models: bool = False  # it is about other models, not terrain
    at_least_mm: Length | None = None  # every line crosses this much of it, in all

    def find(self, trial: Trial) -> Finding | None:
        shooter, target = trial.shooter, trial.target
        near = trial.sight.near("figures") if self.models else trial.sight.near("terrain")
        screens = [screen for screen in near if self.models or self.picks(trial, screen)]
        if not (self.occupied or self.models):
            screens = [
                screen for screen in screens if not (trial.is_in(shooter, screen) or trial.is_in(target, screen))
            ]
        crossed = [screen for screen in screens if trial.crosses(shooter, target, screen, self.lines)]
        if not crossed and self.lines == "every" and len(screens) > 1:
            is_open, passage = trial.passage(trial.corridor(shooter, target), screens)
            crossed = [] if is_open else [screen for screen in screens if screen.id in passage.names]
        if not crossed or not self._is_deep_enough(trial, screens):
            return None
        crossed.sort(key=lambda screen: (round(trial.layout.gap_mm(shooter, screen), 6), screen.id))
        lines = {"any": "A line", "every": "Every line", "centre": "The line"}[self.lines]
        text = f"{lines} from {shooter.label} to {target.label} crosses {spoken_list(map(trial.described, crossed))}."
        return Finding(text, tuple(screen.id for screen in crossed))

    def _is_deep_enough(self, trial: Trial, screens: list[Body]) -> bool:
        corridor = trial.corridor(trial.shooter, trial.target)
        return not (self.at_least_mm and trial.depth(corridor, screens, self.at_least_mm - 3 * EQUAL_MM, [])[0])


class Higher(Test):
    """The party stands higher than the other."""

    party: Party = "shooter"
    by_mm: Length
    storeys: bool = False  # count whole steps of that height from the table, and compare those

    def find(self, trial: Trial) -> Finding | None:
        high, low = (trial.shooter, trial.target) if self.party == "shooter" else (trial.target, trial.shooter)
        by_mm = self.by_mm
        if self.storeys and by_mm:
            by_mm = by_mm * ((low.thing.elevation_mm + EQUAL_MM) // by_mm + 1) - low.thing.elevation_mm
        if not trial.is_higher(high, low, by_mm):
            return None
        rise = spoken_measure(high.thing.elevation_mm - low.thing.elevation_mm)
        return Finding(f"{high.label} stands {rise} higher than {low.label}.")


class Raised(Test):
    """The party stands above the table."""

    party: Party = "shooter"
    by_mm: Length

    def find(self, trial: Trial) -> Finding | None:
        model = trial.party(self.party)
        spare_mm, check = model.thing.elevation_mm - self.by_mm, f"measure how high {model.id} stands"
        raised = trial.call(("raised", model.id), spare_mm >= -EQUAL_MM, abs(spare_mm), model.error_mm, model.id, check)
        return Finding(f"{model.label} is on high ground.") if raised else None


class Nearby(Test):
    """Some other model is near the target."""

    within_mm: Length
    side: Side = "any"
    hostile: bool = False  # to the target; then the shooter counts too
    which: Condition = ()

    def find(self, trial: Trial) -> Finding | None:
        target = trial.target
        for model in trial.layout.figures.near(target.shape, target.shape, self.within_mm + trial.layout.band_mm):
            if model.id == target.id or not is_on_side(self.side, model, trial.shooter):
                continue
            if model.is_friend_of(target) if self.hostile else model.unit_id == trial.shooter.unit_id:
                continue
            counts = not self.which or trial.matching(self.which, model) is not None
            if counts and trial.is_within(target, model, self.within_mm):
                gap = spoken_measure(trial.layout.gap_mm(target, model))
                return Finding(f"{model.label} is {gap} from {target.label}.", (model.id,))
        return None
