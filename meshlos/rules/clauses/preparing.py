"""Clauses that settle how a shot is measured, before anything is tested."""

from typing import Annotated, Literal

from pydantic import Field

from meshlos.files.records import Folded
from meshlos.geometry.grids import Lattice
from meshlos.geometry.shapes import place
from meshlos.rules.clauses.base import Clause, Stage
from meshlos.rules.sighting import Start, Stop
from meshlos.rules.trial import Trial
from meshlos.rules.values import Condition, Length, Selector, picks, spoken_length

MIN_CELL_MM = 5.0


class Lines(Clause):
    """Where lines start and end."""

    stage = Stage.PREPARE

    from_: Annotated[Start, Folded] = "base"  # `widest` joins the outermost points, and needs both lines
    to: Annotated[Stop, Folded] = "base"
    leader: bool = False  # only the leader looks
    tally: bool = False  # `share` clauses give the verdict, even when no line is left

    def apply(self, trial: Trial) -> None:
        sight = trial.sight
        sight.start, sight.stop, sight.decides = self.from_, self.to, not self.tally
        sight.lookers = (trial.shooter,) if self.leader else trial.shot.shooters
        if self.leader or (self.from_, self.to) != ("base", "base"):
            trial.cite(self.id)


class Grid(Clause):
    """The grid that the game is played on. A scene's own grid of that shape takes its place."""

    stage = Stage.PREPARE

    shape: Annotated[Literal["square", "hex"], Folded]
    cell_mm: Annotated[Length, Field(ge=MIN_CELL_MM)]

    def apply(self, trial: Trial) -> None:
        grid, is_hex = trial.layout.scene.grid, self.shape == "hex"
        if grid and grid.shape == self.shape and grid.cell_mm >= MIN_CELL_MM:
            trial.grid = Lattice(is_hex, grid.cell_mm, place(grid.origin_mm), grid.turn_deg)
        else:
            trial.grid = Lattice(is_hex, self.cell_mm)
            trial.assumed.append(f"a {self.shape} grid of {spoken_length(self.cell_mm)} from the table's corner")


class CountsAs(Clause):
    """Facts that hold for this shot, whatever the scene says."""

    stage = Stage.PREPARE

    gives: Condition

    def apply(self, trial: Trial) -> None:
        trial.counts_as |= {key: values[0] for terms in self.gives for key, values in terms}
        trial.cite(self.id)


class Elevation(Clause):
    """Terrain that adds its level to whatever stands on it."""

    stage = Stage.PREPARE

    terrain: Selector
    sums: bool = True  # pieces stacked on each other all count; or else only the top one
    screens: bool = True  # a piece under the shooter or the target is still in the way

    def apply(self, trial: Trial) -> None:
        trial.lifts.append((self.id, self.terrain, self.sums))
        for model in () if self.screens else (*trial.sight.lookers, *trial.shot.targets):
            for piece in trial.supports(model):
                if picks(self.terrain, piece.words):
                    trial.sight.waived.add(piece.id)


class Doubt(Clause):
    """A line that only just clears is stopped, and a target that only just misses cover has it."""

    stage = Stage.PREPARE

    margin_mm: Length

    def apply(self, trial: Trial) -> None:
        trial.benefit_mm = self.margin_mm
        trial.cite(self.id)
