"""Square and hex grids laid over a table."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meshlos.geometry.lengths import EQUAL_MM
from meshlos.geometry.shapes import Shape

Cell = tuple[int, int]
SIXTH = cmath.exp(1j * math.pi / 3)
SQUARE_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))
HEX_STEPS = ((1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1))


@dataclass(frozen=True)
class Lattice:
    """Square (0, 0) has a corner at the origin. Hex (0, 0) has its centre there, and a neighbour along +X."""

    is_hex: bool
    cell_mm: float  # across the flats
    origin: complex = 0j
    turn_deg: float = 0.0

    @cached_property
    def _step(self) -> complex:
        return self.cell_mm * cmath.exp(1j * math.radians(self.turn_deg))

    def on_table(self, in_cells: complex) -> complex:
        return self.origin + in_cells * self._step

    def centre(self, cell: Cell) -> complex:
        return self.on_table(cell[0] + cell[1] * SIXTH if self.is_hex else complex(cell[0] + 0.5, cell[1] + 0.5))

    def cell_at(self, at: complex) -> Cell:
        """A place on an edge belongs to the higher cell, however the arithmetic rounds."""
        local = (at - self.origin) / self._step + complex(1, 1) * EQUAL_MM / self.cell_mm
        if not self.is_hex:
            return math.floor(local.real), math.floor(local.imag)
        row = math.floor(local.imag / SIXTH.imag)
        column = math.floor(local.real - local.imag / SIXTH.imag / 2)
        around = [(column + i, row + j) for i in (0, 1) for j in (0, 1)]
        return min(around, key=lambda cell: abs(cell[0] + cell[1] * SIXTH - local))

    def neighbours(self, at: complex) -> list[tuple[Cell, float]]:
        """The cells beside a place's own, each with the distance to the edge that leads there, nearest first."""
        column, row = own = self.cell_at(at)
        found = []
        for i, j in HEX_STEPS if self.is_hex else SQUARE_STEPS:
            outward = (self.centre((column + i, row + j)) - self.centre(own)) / self.cell_mm
            found.append(((column + i, row + j), abs(self.cell_mm / 2 - ((at - self.centre(own)) / outward).real)))
        return sorted(found, key=lambda each: each[1])

    def steps(self, one: Cell, other: Cell) -> int:
        """Moves from cell to cell; a square's diagonal is one."""
        i, j = other[0] - one[0], other[1] - one[1]
        return max(abs(i), abs(j), abs(i + j) if self.is_hex else 0)

    def outline(self, cell: Cell) -> Shape:
        first, turn, count = (complex(0.5, 0.5 / math.sqrt(3)), SIXTH, 6) if self.is_hex else (0.5 + 0.5j, 1j, 4)
        return Shape(tuple(self.centre(cell) + self._step * first * turn**index for index in range(count)))

    def cells_near(self, shape: Shape, within_mm: float) -> list[Cell]:
        """At least every cell whose centre is that near the shape."""
        cells = np.array([self.cell_at(corner) for corner in shape.hull])
        spare = math.ceil(1.2 * (within_mm + shape.radius_mm) / self.cell_mm) + 1
        (left, bottom), (right, top) = (cells.min(0) - spare).tolist(), (cells.max(0) + spare).tolist()
        return [(column, row) for column in range(left, right + 1) for row in range(bottom, top + 1)]
