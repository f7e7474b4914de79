"""One scene as one game sees it, with the geometry that its rulings share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from operator import is_
from typing import Any, TypeVar

import numpy as np

from meshlos.geometry.corridor import Corridor
from meshlos.geometry.lengths import MARGIN_CAP_MM
from meshlos.geometry.shapes import Shape
from meshlos.rules.bodies import Body, Group, Lens
from meshlos.rules.values import Value
from meshlos.scene import Model, Piece, Scene

MAX_KEPT = 60_000  # results of one kind; past it they are dropped, which bounds memory on a huge table
FEW = 60  # bodies, which a loop gets through sooner than numpy does
T = TypeVar("T")


class Crowd:
    """Bodies with their bounding circles, for finding those near a line."""

    def __init__(self, bodies: Sequence[Body]) -> None:
        self.bodies = bodies
        self._circles = [body.shape.bounds for body in bodies]
        self._arrays = np.array(self._circles).T if len(bodies) > FEW else None

    def near(self, one: Shape, other: Shape, band_mm: float) -> list[Body]:
        """At least those within the band of the hull of two shapes."""
        (start, first_mm), (stop, second_mm) = one.bounds, other.bounds
        length_mm = abs(stop - start)
        turn = (stop - start).conjugate() / length_mm if length_mm else 1
        middle, half_mm, band_mm = (start + stop) / 2, length_mm / 2, band_mm + max(first_mm, second_mm)
        if self._arrays is not None:
            local, reaches_mm = (self._arrays[0] - middle) * turn, self._arrays[1].real + band_mm
            is_near = (abs(local.imag) <= reaches_mm) & (abs(local.real) <= reaches_mm + half_mm)
            return [self.bodies[index] for index in is_near.nonzero()[0].tolist()]
        return [
            body
            for body, (centre, reach_mm) in zip(self.bodies, self._circles, strict=True)
            if abs((at := (centre - middle) * turn).imag) <= reach_mm + band_mm >= abs(at.real) - half_mm
        ]


class Layout:
    def __init__(
        self, scene: Scene, lens: Lens, options: Mapping[str, Mapping[str, Value]], earlier: "Layout | None" = None
    ) -> None:
        """`options` holds facts by a thing's id or by role. What `earlier` knows of unchanged things is kept."""
        self.scene, self._lens, self._options = scene, lens, options
        self.scale_error = scene.capture.scale_error if scene.capture else 0.0
        self._units = {member: unit for unit in scene.units for member in unit.models}
        everything = self._bodies_of(scene, earlier if earlier and earlier.scene.error_mm == scene.error_mm else None)
        self.bodies = {body.id: body for body in everything}
        pieces, self.models = everything[: len(scene.terrain)], everything[len(scene.terrain) :]
        same_terrain = earlier is not None and pieces == earlier.terrain.bodies
        self.terrain: Crowd = earlier.terrain if earlier and same_terrain else Crowd(pieces)
        self._around: dict[Shape, list[tuple[Body, float]]] = earlier._around if earlier and same_terrain else {}
        self._kept: dict[Hashable, Any] = earlier._kept if earlier else {}
        self._corridors: dict[tuple[Shape, Shape], Corridor] = earlier._corridors if earlier else {}
        self.error_mm = max([body.error_mm for body in everything], default=0.0)  # the largest
        self.band_mm = max(MARGIN_CAP_MM, 2 * self.error_mm)  # nothing further from a line can matter

    def _bodies_of(self, scene: Scene, earlier: "Layout | None") -> list[Body]:
        things = scene.things
        if earlier is None:
            return [self._body(thing, None) for thing in things]
        known = list(earlier.bodies.values())
        if (
            earlier.scene.units is scene.units
            and len(known) <= len(things)
            and all(map(is_, earlier.scene.things, things))
        ):
            return known + [self._added(thing, earlier) for thing in things[len(known) :]]
        return [self._body(thing, earlier.bodies.get(thing.id)) for thing in things]

    def _added(self, thing: Model | Piece, earlier: "Layout") -> Body:
        body = self._body(thing, None)
        if isinstance(thing, Model) and body.unit is None:
            stated = (thing.traits, *thing.facts.items(), None, *thing.levels.items())
            body.learn_from(earlier.kept(("twin", thing.id, body.height_mm, stated), lambda: body))
        return body

    def _body(self, thing: Model | Piece, known: Body | None) -> Body:
        unit = self._units.get(thing.id)
        if known and known.thing is thing and known.unit is unit:
            return known
        options = {**self._options.get(unit.id, {})} if unit else {}
        options |= self._options.get(thing.id, {})
        return Body(thing, unit, self.scene.outline_error_of(thing), self._lens, options)

    def kept(self, key: Hashable, make: Callable[..., T], *arguments: Any) -> T:
        """A result that depends only on the bodies and shapes in its key."""
        if (found := self._kept.get(key)) is None:
            if len(self._kept) > MAX_KEPT:
                self._kept.clear()
            found = self._kept[key] = make(*arguments)
        return found

    def in_role(self, body: Body, role: str) -> Body:
        """The body with the facts that were given for whoever is shooter or target."""
        options = self._options.get(role)
        return self.kept((role, body), body.with_options, options) if options else body

    def unit_of(self, body: Body) -> tuple[Body, ...]:
        """Its unit's models, the leader first."""
        if body.unit is None:
            return (body,)
        leader_id = body.unit.leader_id
        return (self.bodies[leader_id], *(self.bodies[name] for name in body.unit.models if name != leader_id))

    def group(self, members: tuple[Body, ...]) -> Body:
        return members[0] if len(members) == 1 else self.kept(members, Group, members)

    @cached_property
    def figures(self) -> Crowd:
        return Crowd(self.models)

    @cached_property
    def units(self) -> Crowd:
        leaders = [model for model in self.models if model.unit is None or model.unit.leader_id == model.id]
        return Crowd([self.group(self.unit_of(leader)) if leader.unit else leader for leader in leaders])

    def around(self, body: Body) -> list[tuple[Body, float]]:
        """The pieces at or near its centre, highest foot first, each with how far inside the centre is."""
        if (found := self._around.get(body.point)) is None:
            if len(self._around) > MAX_KEPT:
                self._around.clear()
            near = [piece for piece in self.terrain.near(body.point, body.point, self.band_mm) if piece.id != body.id]
            depths = [(piece, piece.shape.depth_mm(body.centre)) for piece in near]
            found = [(piece, depth_mm) for piece, depth_mm in depths if depth_mm >= -self.band_mm]
            found.sort(key=lambda each: (-each[0].thing.elevation_mm, each[0].thing.height_mm, each[0].id))
            self._around[body.point] = found
        return found

    def corridor(self, one: Shape, other: Shape, error_mm: float) -> Corridor:
        """Lines run both ways, so the two directions of a shot share one corridor, whichever end comes first."""
        if (found := self._corridors.get((one, other)) or self._corridors.get((other, one))) is None:
            if len(self._corridors) > MAX_KEPT:
                self._corridors.clear()
            found = self._corridors[one, other] = Corridor(one, other, error_mm)
        return found

    def gap_mm(self, one: Body, other: Body) -> float:
        if len(one.shape.corners) == len(other.shape.corners) == 1:
            return one.shape.gap_mm(other.shape)
        return self.kept(("gap", one.shape, other.shape), one.shape.gap_mm, other.shape)

    def inset_mm(self, piece: Body, body: Body) -> float:
        return self.kept(("inset", piece.shape, body.shape), piece.shape.inset_mm, body.shape)
