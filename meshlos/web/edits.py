"""The page's edits, as calls to the edit API. Lengths, bases and facts may come as people type them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field

from meshlos.errors import InputError, suggestion
from meshlos.files.records import Record
from meshlos.geometry.lengths import parse_length_mm, parse_size_mm
from meshlos.scene import Scene, edit
from meshlos.scene.edit.typed import parse_base, parse_fact
from meshlos.scene.fields import Text

ACTIONS: dict[str, Callable[..., Scene]] = {name: getattr(edit, name) for name in edit.__all__ if name != "blank"}


class Step(Record):
    action: str
    args: tuple[Any, ...] = ()
    fields: dict[str, Any] = Field(default_factory=dict)


class Edit(Record):
    """Steps that are saved, and undone, together."""

    revision: str
    label: Text
    steps: Annotated[tuple[Step, ...], Field(min_length=1, max_length=500)]


def applied(scene: Scene, steps: Sequence[Step]) -> Scene:
    for step in steps:
        if step.action not in ACTIONS:
            raise InputError(f"{step.action!r} is not an edit. {suggestion(step.action, ACTIONS)}")
        action, fields = ACTIONS[step.action], {key: _read(key, value) for key, value in step.fields.items()}
        try:
            call = inspect.signature(action).bind(scene, *step.args, **fields)
        except TypeError as error:
            raise InputError(f"{step.action}: {error}. Reload the page.") from error
        _check_names(step.action, call.arguments)
        scene = action(*call.args, **call.kwargs)
    return scene


def _read(key: str, value: Any) -> Any:
    if key == "facts" and isinstance(value, dict):
        return {name: parse_fact(fact) if isinstance(fact, str) else fact for name, fact in value.items()}
    if not isinstance(value, str):
        return value
    if key == "base":
        return parse_base(value)
    if key == "size_mm":
        return parse_size_mm(value)
    return parse_length_mm(value, "mm") if key.endswith("_mm") else value


def _check_names(action: str, arguments: dict[str, Any]) -> None:
    """The edit API validates values, and trusts a caller to name things with text."""
    single = [arguments[key] for key in ("name", "shooter", "target") if key in arguments and action != "change_table"]
    several = arguments.get("names", arguments.get("models", ()))
    if not (isinstance(several, list | tuple) and all(isinstance(name, str) for name in (*single, *several))):
        raise InputError(f"{action}: things are named by their ids. Reload the page.")
