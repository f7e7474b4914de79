"""One scene under one or more games: every question about shots starts here."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import permutations, product
from typing import Any

import numpy as np
import shapely

from meshlos.comparison.agreement import disagreement_of, unit_sight
from meshlos.comparison.bulk import BulkEyes
from meshlos.comparison.causes import find_causes
from meshlos.comparison.experiments import Dispute, Experiments
from meshlos.comparison.players import with_finding
from meshlos.comparison.shots import Call, Shot
from meshlos.cores import in_processes, process_count
from meshlos.errors import InputError
from meshlos.geometry.lengths import MARGIN_CAP_MM
from meshlos.progress import Progress, part_of, quiet
from meshlos.rules import Referee, RuleSystem, Ruling
from meshlos.scene import Model, Piece, Scene, Unit
from meshlos.sight.answers import SightOptions, TrueSight
from meshlos.sight.sightlines import Sightlines

Ids = tuple[str, str]
MAX_COMPARED_MODELS = 600  # 360,000 shots
PAIRS_WORTH_SHARING = 100
PAIRS_PER_STEP = 4096  # between reports of progress


class Bench:
    def __init__(
        self,
        scene: Scene,
        systems: Sequence[RuleSystem],
        sight: SightOptions | None = None,
        facts: Mapping[str, Any] | None = None,
    ) -> None:
        self.scene, self.systems, self.options = scene, tuple(systems), sight or SightOptions()
        self.facts = facts or {}
        self.sightlines = Sightlines(scene)
        self._sights: dict[Ids, TrueSight] = {}
        self._rulings: dict[tuple[str, Ids], Ruling] = {}

    def for_scene(self, scene: Scene) -> "Bench":
        edited = Bench(scene, self.systems, self.options, self.facts)
        edited.sightlines = self.sightlines.for_scene(scene)
        return edited

    @cached_property
    def eyes(self) -> BulkEyes:
        return BulkEyes(self.sightlines)

    @cached_property
    def referees(self) -> dict[str, Referee]:
        return {system.id: Referee(system, self.scene, self.eyes, self.facts) for system in self.systems}

    def check(self, shooter: str, target: str) -> tuple[Shot, Shot]:
        """Both ways between two models or units."""
        a, b = self.party(shooter), self.party(target)
        if a == b and a in self._models:  # some games have a rule for this
            eye_mm = self._models[a].eye_point_mm
            self._sights[a, a] = TrueSight("clear", 1.0, True, MARGIN_CAP_MM, 0.0, (), (eye_mm, eye_mm))
        elif shared := set(self.members(a)) & set(self.members(b)):
            raise InputError(f"{min(shared)} is on both sides of {a} against {b}. Name two different parties.")
        there, back = self._shots([(a, b), (b, a)], quiet)
        return there, back

    def all_shots(self, progress: Progress = quiet) -> list[Shot]:
        """Every ordered pair of models."""
        if len(self._models) > MAX_COMPARED_MODELS:
            raise InputError(
                f"{len(self._models):,} models are past the limit of {MAX_COMPARED_MODELS} for comparing every pair. "
                "Use `check`, `map` or `audit`, or remove some."
            )
        numbers = {name: k for k, name in enumerate(self._models)}
        asked = list(permutations(numbers, 2))
        count = process_count() if len(asked) >= PAIRS_WORTH_SHARING else 1
        # Both ways of a pair go to one process, since the rules work out their geometry once.
        shares = [[(a, b) for a, b in asked if (numbers[a] + numbers[b]) % count == k] for k in range(count)]
        shots = {(s.shooter, s.target): s for some in in_processes(self._shots, shares, progress) for s in some}
        return [shots[ids] for ids in asked]

    def party(self, name: str) -> str:
        """The id of the model or unit that a name stands for."""
        if isinstance(found := self.scene.find(name), Piece):
            raise InputError(f"{found.id} is terrain. Name a model or a unit.")
        return found.id

    def members(self, party: str) -> tuple[str, ...]:
        return (party,) if party in self._models else self._units[party].models

    def lookers(self, system: RuleSystem | None, party: str) -> tuple[str, ...]:
        """The models whose eyes count for a party: under some games, only a unit's leader."""
        return self.referees[system.id].lookers(party) if system and party in self._units else self.members(party)

    def judged_as(self, system: RuleSystem, party: str) -> str:
        """The party that this game judges in place of a model or unit."""
        return self._unit_ids.get(party, party) if system.judges_units else party

    @cached_property
    def _models(self) -> dict[str, Model]:
        return {model.id: model for model in self.scene.models}

    @cached_property
    def _units(self) -> dict[str, Unit]:
        return {unit.id: unit for unit in self.scene.units}

    @cached_property
    def _unit_ids(self) -> dict[str, str]:
        return {member: unit.id for unit in self.scene.units for member in unit.models}

    def _shots(self, asked: Sequence[Ids], progress: Progress) -> list[Shot]:
        first = next((system for system in self.systems if system.judges_units), None)
        looks = [self._looks(first, a, b) for a, b in asked]
        self._rule_and_look(asked, [pair for rows in looks for row in rows for pair in row], part_of(progress, 0, 0.6))
        step = 0.4 / max(len(self.systems), 1)
        calls = {
            system.id: self._calls(system, asked, part_of(progress, 0.6 + k * step, 0.6 + (k + 1) * step))
            for k, system in enumerate(self.systems)
        }
        shots = []
        for k, ((a, b), rows, distance_mm) in enumerate(zip(asked, looks, self._distances_mm(asked), strict=True)):
            sight, (row, column) = self._together(rows)
            shots.append(Shot(a, b, distance_mm, sight, {name: c[k] for name, c in calls.items()}, rows[row][column]))
        return shots

    def _looks(self, system: RuleSystem | None, shooter: str, target: str) -> list[list[Ids]]:
        """The pairs of models that a shot between two parties rests on: a row for each target."""
        lookers = self.lookers(system, shooter)
        return [[(looker, member) for looker in lookers] for member in self.members(target)]

    def _rule_and_look(self, asked: Sequence[Ids], pairs: Sequence[Ids], progress: Progress) -> None:
        steps = -(-len(pairs) // PAIRS_PER_STEP)
        for step in range(steps):
            progress("casting rays and applying rules", step / steps)
            self._look(pairs[step * PAIRS_PER_STEP : (step + 1) * PAIRS_PER_STEP])
            for system in self.systems:
                self._rule(system, asked[step * len(asked) // steps : (step + 1) * len(asked) // steps])

    def _rule(self, system: RuleSystem, asked: Sequence[Ids]) -> None:
        judged = dict.fromkeys((self.judged_as(system, a), self.judged_as(system, b)) for a, b in asked)
        new = [between for between in judged if (system.id, between) not in self._rulings]
        rulings = self.eyes.rule_all(lambda between: self.referees[system.id].rule(*between), new, margins=True)
        self._rulings |= {(system.id, between): ruling for between, ruling in zip(new, rulings, strict=True)}

    def _look(self, wanted: Iterable[Ids]) -> None:
        new = [ids for ids in dict.fromkeys(wanted) if ids not in self._sights]
        findings = {(finding.shooter, finding.target): finding for finding in self.scene.findings}
        pairs = [(self._models[a], self._models[b]) for a, b in new]
        for ids, pair, sight in zip(new, pairs, self.sightlines.look_all(pairs, self.options), strict=True):
            self._sights[ids] = with_finding(sight, findings[ids], *pair) if ids in findings else sight

    def _together(self, rows: list[list[Ids]]) -> tuple[TrueSight, tuple[int, int]]:
        return unit_sight([[self._sights[ids] for ids in row] for row in rows])

    def _calls(self, system: RuleSystem, asked: Sequence[Ids], progress: Progress) -> list[Call]:
        referee = self.referees[system.id]
        judged = [(self.judged_as(system, a), self.judged_as(system, b)) for a, b in asked]
        calls: dict[Ids, Call] = {}
        looks: dict[Ids, list[list[Ids]]] = {}
        for between in judged:
            if between[0] == between[1]:
                calls.setdefault(between, Call(self._rulings[system.id, between], None, None, False, between))
            elif between not in looks:
                looks[between] = self._looks(system, *between)
        self._look(pair for rows in looks.values() for row in rows for pair in row)

        disputes = []
        for between, rows in looks.items():
            ruling, (sight, _) = self._rulings[system.id, between], self._together(rows)
            if disagreement := disagreement_of(sight.seen, sight.visible, ruling.verdict):
                pairs = [[(self._models[a], self._models[b]) for a, b in row] for row in rows]
                disputes.append(Dispute(between, pairs, sight, ruling, disagreement))
            else:
                calls[between] = Call(ruling, None, None, False, between)

        experiments = Experiments(self.scene, system, referee, self.sightlines, self.options, disputes)
        for dispute, cause in zip(disputes, find_causes(experiments, progress), strict=True):
            doubtful = not (dispute.sight.certain and dispute.ruling.certain)
            calls[dispute.between] = Call(dispute.ruling, dispute.disagreement, cause, doubtful, dispute.between)
        return [calls[between] for between in judged]

    def _distances_mm(self, asked: Sequence[Ids]) -> list[float]:
        """Between the nearest bases. Round bases are points with a radius, so that theirs is exact."""
        pairs = [list(product(self.members(a), self.members(b))) for a, b in asked]
        if not pairs:
            return []
        index = {name: k for k, name in enumerate(self._models)}
        first, second = np.array([(index[a], index[b]) for some in pairs for a, b in some]).T
        models = self.scene.models
        cores = np.array([shapely.Point(m.position_mm) if m.base.diameter_mm else m.outline for m in models])
        radii_mm = np.array([(model.base.diameter_mm or 0) / 2 for model in models])
        gaps_mm = shapely.distance(cores[first], cores[second]) - radii_mm[first] - radii_mm[second]
        return np.minimum.reduceat(gaps_mm.clip(0), np.cumsum([0, *map(len, pairs[:-1])])).tolist()
