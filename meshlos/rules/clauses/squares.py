"""Clauses for games on a square grid, where lines run between squares and corners decide."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Annotated, Literal

import numpy as np
import shapely

from meshlos.files.records import Folded
from meshlos.geometry.grids import Cell, Lattice
from meshlos.geometry.lengths import INCH_MM
from meshlos.geometry.shapes import Shape, coordinates
from meshlos.geometry.squares import Box, Hindrance, box_of, cells_of, corner_cover, corners_of, sight_line, touch
from meshlos.rules.bodies import Body
from meshlos.rules.clauses.base import Clause, Stage, Test
from meshlos.rules.sighting import Sighting
from meshlos.rules.trial import Finding, Trial
from meshlos.rules.values import Selector, picks, spoken_list

OVERHANG = 0.75  # of a square: a base must be this much wider than its squares to take another


@dataclass
class Board:
    """The two parties' squares, what the clauses have put between them, and the exceptions that hold."""

    trial: Trial
    grid: Lattice
    walls: list[tuple["SquareWalls", Body]] = field(default_factory=list)
    thickets: list[tuple["SquareEdges", Body]] = field(default_factory=list)
    exceptions: dict[str, str] = field(default_factory=dict)  # the id of the clause that grants each
    _cells: dict[Body, frozenset[Cell]] = field(default_factory=dict)

    def space(self, model: Body) -> Box:
        width_mm = min(model.frontage_mm, 2 * model.shape.bounds[1])
        side = max(1, math.floor(width_mm / self.grid.cell_mm + 1 - OVERHANG))
        to_first_square = (self.grid.centre((0, 0)) - self.grid.centre((side - 1, side - 1))) / 2
        return box_of(self.trial.cell_of(model, self.grid, to_first_square), side)

    @cached_property
    def spaces(self) -> tuple[Box, Box]:
        return self.space(self.trial.shooter), self.space(self.trial.target)

    def on_table(self, box: Box) -> Shape:
        return Shape(Shape(tuple(self.grid.on_table(complex(*corner)) for corner in corners_of(box))).hull)

    def pieces(self, terrain: Selector) -> list[Body]:
        one, other = self.trial.shooter.shape, self.trial.target.shape
        near = self.trial.layout.terrain.near(one, other, 3 * self.grid.cell_mm)
        return [piece for piece in near if picks(terrain, piece.words) and piece.id != self.trial.target.id]

    @cached_property
    def _lane(self) -> tuple[complex, complex, float]:
        viewer, target = self.spaces
        start, stop = (complex(box[0] + box[2], box[1] + box[3]) / 2 for box in (viewer, target))
        return start, stop, (max(viewer[2] - viewer[0], target[2] - target[0]) + 1) * math.sqrt(0.5) + 1e-6

    def is_near(self, box: Box) -> bool:
        """False only for a square or an edge that no line can touch."""
        start, stop, reach = self._lane
        at = complex(box[0] + box[2], box[1] + box[3]) / 2
        share = min(1.0, max(0.0, ((at - start) / (stop - start)).real)) if stop != start else 0.0
        return abs(at - start - share * (stop - start)) <= reach

    def cells(self, piece: Body) -> frozenset[Cell]:
        """The squares near the lines whose centres the piece covers.

        More squares only ever hinder, so the close ones of all pieces are called together, each way.
        """
        if piece not in self._cells:
            self._cells[piece] = self._filled(piece)
        return self._cells[piece]

    def _near_depths(self, piece: Body) -> list[tuple[Cell, float]]:
        depths = self.trial.layout.kept(("depths", piece.shape, self.grid), _depths, piece.shape, self.grid)
        return [(cell, depth_mm) for cell, depth_mm in depths if self.is_near(box_of(cell))]

    def _filled(self, piece: Body) -> frozenset[Cell]:
        trial = self.trial
        near = trial.layout.kept(("near", piece.shape, self.grid, self.spaces), self._near_depths, piece)
        error_mm = piece.error_mm + trial.layout.scale_error * abs(piece.centre - self.grid.origin)
        filled, check = {cell for cell, depth_mm in near if depth_mm >= 0}, f"agree which squares {piece.id} fills"
        for is_filled, is_doubtful in product((True, False), repeat=2):
            alike = [
                (abs(d), cell) for cell, d in near if (d >= 0) == is_filled and (abs(d) <= error_mm) == is_doubtful
            ]
            alike = [(slack_mm, cell) for slack_mm, cell in alike if slack_mm < trial.layout.band_mm]
            if alike and trial.call(("fills", is_filled, is_doubtful), False, min(alike)[0], error_mm, piece.id, check):
                filled ^= {cell for _, cell in alike}
        return frozenset(filled)

    def wall_boxes(self, piece: Body) -> list[Box]:
        """A wall fills squares, and lies on each edge between two free squares whose centres it parts."""
        filled, parties = self.cells(piece), (self.trial.shooter, self.trial.target)
        taken = {cell: party.centre for party, box in zip(parties, self.spaces, strict=True) for cell in cells_of(box)}
        key = ("wall", piece.shape, self.grid, filled, *taken.items())
        return self.trial.layout.kept(key, self._wall_boxes, piece, filled, taken)

    def _wall_boxes(self, piece: Body, filled: frozenset[Cell], taken: dict[Cell, complex]) -> list[Box]:
        stood_in = {cell: at for cell, at in taken.items() if cell in filled}
        key = ("edges", piece.shape, self.grid, *stood_in.items())
        edges = self.trial.layout.kept(key, _edges, piece.shape, self.grid, stood_in)
        filled -= set(taken)
        between = [box for box, one, other in edges if one not in filled and other not in filled and self.is_near(box)]
        return [*map(box_of, filled), *between]

    def trace(self, trial: Trial, looker: Body, target: Body) -> Sighting:
        viewer, goal = self.spaces
        screens = {piece.id: (clause.id, piece) for clause, piece in (*self.thickets, *self.walls)}
        walls = {Hindrance(p.id, box, c.touching) for c, p in self.walls for box in self.wall_boxes(p)}
        granted = set(self.exceptions)
        line, killers = sight_line(viewer, goal, frozenset(walls | self._thicket_hindrances(granted)))
        if line is None:
            causes = tuple(screens[name] for name in killers)
            stopped = spoken_list([trial.described(piece) for _, piece in causes], "or")
            text = f"No line from {looker.label}'s square into {target.label}'s gets past {stopped}."
            return Sighting(
                "blocked", None, causes, text, trial.corridor(looker, target, *map(self.on_table, self.spaces))
            )
        for exception, clause_id in self.exceptions.items() if self.thickets and not trial.flipped else ():
            if not sight_line(viewer, goal, frozenset(walls | self._thicket_hindrances(granted - {exception})))[0]:
                trial.cite(clause_id)
        return Sighting("open", (self.grid.on_table(line[0]), self.grid.on_table(line[1])))

    def _thicket_hindrances(self, granted: set[str]) -> set[Hindrance]:
        viewer, goal = self.spaces
        if "adjacent" in granted and touch(viewer, goal):
            return set()
        squares = [(piece.id, cell) for _, piece in self.thickets for cell in self.cells(piece)]
        own, entered = cells_of(viewer), cells_of(goal)
        excused = "origin-corner" in granted and any(cell in own for _, cell in squares)
        found = {Hindrance(name, box_of(cell), True, excused) for name, cell in squares if cell not in own + entered}
        for name, cell in squares if "into" not in granted else ():
            if cell in entered:  # a line ends after one edge of this square, unless it comes in by a corner
                found |= {Hindrance(name, (*corner, *corner), True) for corner in corners_of(box_of(cell))}
        return found


def _depths(shape: Shape, grid: Lattice) -> list[tuple[Cell, float]]:
    cells = grid.cells_near(shape, INCH_MM)
    centres = shapely.points(coordinates([grid.centre(cell) for cell in cells]))
    apart_mm = shapely.distance(shape.edge, centres).round(6)
    depths_mm = np.where(shapely.contains(shape.polygon, centres), apart_mm, -apart_mm) + 0.0
    return [(cell, depth_mm) for cell, depth_mm in zip(cells, depths_mm.tolist(), strict=True) if depth_mm > -INCH_MM]


def _edges(shape: Shape, grid: Lattice, stood_in: dict[Cell, complex]) -> list[tuple[Box, Cell, Cell]]:
    """In a square that a party stands in, its own place says which side of the wall the square is on."""
    edges = []
    for column, row in grid.cells_near(shape, 0.0):
        edges.append(((column + 1, row, column + 1, row + 1), (column, row), (column + 1, row)))
        edges.append(((column, row + 1, column + 1, row + 1), (column, row), (column, row + 1)))
    ends = [stood_in.get(cell, grid.centre(cell)) for _, *cells in edges for cell in cells]
    parted = shapely.intersects(shape.polygon, shapely.linestrings(coordinates(ends).reshape(-1, 2, 2)))
    return [edge for edge, is_parted in zip(edges, parted, strict=True) if is_parted]


def board_of(trial: Trial) -> Board:
    if not isinstance(trial.sight.tracer, Board):
        grid = trial.grid if trial.grid and not trial.grid.is_hex else Lattice(False, INCH_MM)
        trial.sight.tracer = Board(trial, grid)
    return trial.sight.tracer


class SquareLines(Clause):
    """Lines run from anywhere on the viewer's boundary to strictly inside the target's squares."""

    stage = Stage.SCREEN

    def apply(self, trial: Trial) -> None:
        board_of(trial)
        trial.cite(self.id)


class SquareWalls(Clause):
    """Terrain that kills a line which crosses it or, if `touching`, touches it."""

    stage = Stage.OBSTRUCT

    terrain: Selector
    touching: bool = True

    def apply(self, trial: Trial) -> None:
        if isinstance(board := trial.sight.tracer, Board):
            for piece in board.pieces(self.terrain):
                if not (trial.is_in(trial.shooter, piece) or trial.is_in(trial.target, piece)):
                    board.walls.append((self, piece))


class SquareEdges(Clause):
    """Terrain whose squares kill a line that touches two edges of one of them. A corner is two edges."""

    stage = Stage.OBSTRUCT

    terrain: Selector

    def apply(self, trial: Trial) -> None:
        if isinstance(board := trial.sight.tracer, Board):
            board.thickets += [(self, piece) for piece in board.pieces(self.terrain)]


class SquareException(Clause):
    """An exception to `square-edges`."""

    stage = Stage.OBSTRUCT

    case: Annotated[Literal["adjacent", "into", "origin-corner"], Folded]

    def apply(self, trial: Trial) -> None:
        if isinstance(board := trial.sight.tracer, Board):
            board.exceptions[self.case] = self.id


class InSquare(Test):
    """One of the target's squares is filled by some terrain."""

    terrain: Selector

    def find(self, trial: Trial) -> Finding | None:
        board = board_of(trial)
        for piece in board.pieces(self.terrain):
            if board.cells(piece) & set(cells_of(board.spaces[1])):
                return Finding(f"{trial.target.label} stands in a square of {trial.described(piece)}.", (piece.id,))
        return None


class CornerCover(Test):
    """From the attacker's best corner, a line to a corner of the target's best square passes through something."""

    terrain: Selector = ()  # as well as walls
    enemies: bool = True

    def find(self, trial: Trial) -> Finding | None:
        trial.sight.arrange()
        board, shooter, target = board_of(trial), trial.shooter, trial.target
        taken = [cell for box in board.spaces for cell in cells_of(box)]
        boxes = [(piece.id, box) for _, piece in board.walls for box in board.wall_boxes(piece)]
        squares = [(piece.id, cell) for piece in board.pieces(self.terrain) for cell in board.cells(piece)]
        for model in trial.layout.figures.near(shooter.shape, target.shape, 2 * board.grid.cell_mm):
            if self.enemies and model.id != target.id and not model.is_friend_of(shooter):
                squares += [(model.id, cell) for cell in cells_of(board.space(model))]
        boxes += [(name, box_of(cell)) for name, cell in squares if cell not in taken and board.is_near(box_of(cell))]
        if not boxes or not (names := corner_cover(*board.spaces, frozenset(boxes))):
            return None
        through = spoken_list(trial.described(trial.layout.bodies[name]) for name in names)
        return Finding(f"From {shooter.label}'s best corner, a line to {target.label} passes through {through}.", names)
