"""Say what a thing is: its name, kind, measures, levels, traits and facts."""

from collections.abc import Mapping
from typing import Any

from meshlos.errors import InputError, suggestion
from meshlos.files.records import fold
from meshlos.scene.adrift import anchored
from meshlos.scene.edit.settling import settled
from meshlos.scene.edit.steps import finished, put, put_with_mesh, revised
from meshlos.scene.solids import solid_of
from meshlos.scene.table import Scene
from meshlos.scene.things import Model, Piece, Unit

SHARED_FIELDS = ("name", "traits", "facts")
CHANGEABLE = {
    Model: (*SHARED_FIELDS, "height_mm", "levels", "error_mm", "base", "facing_deg", "eye_mm", "body_mm"),
    Piece: (*SHARED_FIELDS, "height_mm", "levels", "error_mm", "kind", "openings_mm"),
    Unit: (*SHARED_FIELDS, "side", "leader"),
}


def change(scene: Scene, name: str, /, **fields: Any) -> Scene:
    """Declare fields of a model, piece or unit, spelt as in scene.json. None clears one that is optional.

    `levels` and `facts` are added to those it has, and a value of None takes one away. A new height stretches a
    scanned shape. On a round base, `facing_deg` only says where the figure's front is; `turn` turns the figure too.
    """
    item = scene.find(name)
    allowed = CHANGEABLE[type(item)]
    for key in fields:
        if key not in allowed:
            noun = type(item).__name__.lower()
            raise InputError(f"{item.id}: a {noun} has no {key!r} to change. {suggestion(key, allowed)}")
    for key in ("levels", "facts"):
        if isinstance(fields.get(key), Mapping):
            merged = {**getattr(item, key), **{fold(entry): value for entry, value in fields[key].items()}}
            fields[key] = {entry: value for entry, value in merged.items() if value is not None}
    if isinstance(item, Unit) and isinstance(fields.get("leader"), str):
        fields["leader"] = scene.model(fields["leader"]).id
    changed = revised(item, **fields)
    changed = changed.but(name=(changed.name or "").strip() or None, traits=tuple(dict.fromkeys(changed.traits)))
    if changed.name != item.id and changed.name in scene.ids:
        raise InputError(f"{item.id}: the name {changed.name!r} is already the id of something else. Choose another.")
    if isinstance(item, Model) and isinstance(changed, Model):
        return finished(scene, _with_model(scene, item, changed, fields))
    reshaped = isinstance(item, Piece) and ("height_mm" in fields or ("kind" in fields and not item.mesh))
    return settled(scene, put(scene, changed), *([item] if isinstance(item, Piece) and reshaped else []))


def confirm(scene: Scene, *names: str) -> Scene:
    """Dismiss what detection was unsure of in these models and pieces, once someone has looked at them."""
    things = [anchored(item) if isinstance(item, Model) else item for item in map(scene.find, names)]
    return finished(scene, put(scene, *(thing.but(doubts=()) for thing in things if not isinstance(thing, Unit))))


def _with_model(scene: Scene, was: Model, model: Model, declared: Mapping[str, Any]) -> Scene:
    for key in ("eye_mm", "body_mm"):
        if (above_mm := getattr(model, key)) is None:
            continue
        if key not in declared and model.height_mm != was.height_mm:  # it stays at the same place on the figure
            model = model.but(**{key: min(round(above_mm * model.height_mm / was.height_mm, 2), model.height_mm)})
        elif key in declared and above_mm > model.height_mm:
            raise InputError(
                f"{model.id}: {key} of {above_mm:g} is above its height of {model.height_mm:g}. Change one of them."
            )
    if model.mesh and model.facing_deg != was.facing_deg and model.base.shape == "round":
        return put_with_mesh(scene, model, solid_of(scene, model.but(facing_deg=was.facing_deg)))
    return put(scene, model)
