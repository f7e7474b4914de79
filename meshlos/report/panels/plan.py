"""The table from above."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike
from PIL import Image

from meshlos.errors import InputError
from meshlos.geometry.lengths import INCH_MM
from meshlos.geometry.plane import turned
from meshlos.report.drawing.fonts import shortened, width_of
from meshlos.report.drawing.labels import Label
from meshlos.report.drawing.sheet import Box, Sheet, closed, corners, rounded
from meshlos.report.palette import COLOURS, KIND_COLOURS
from meshlos.scene import Model, Piece, Scene
from meshlos.scene.things import AREA_KINDS

SCALE_BAR_INCHES = (0.25, 0.5, 1, 2, 3, 6, 12, 24, 48, 120, 480, 2400)
LABEL_SIZE = 10.5
LABEL_WIDTH = 110.0


@dataclass(frozen=True)
class Plan:
    """Which part of the table a sheet shows."""

    left_mm: float
    top_mm: float
    scale: float  # points to the millimetre
    width: float
    height: float

    @classmethod
    def fitting(cls, points_mm: ArrayLike, width: float, heights: tuple[float, float], margin: float) -> Self:
        """Centred on some points, as large as a sheet of this width and this range of heights allows."""
        low_mm, high_mm = np.min(points_mm, axis=0), np.max(points_mm, axis=0)
        span_mm, centre_mm = np.maximum(high_mm - low_mm, 1), (low_mm + high_mm) / 2
        scale = min((width - 2 * margin) / span_mm[0], (heights[1] - 2 * margin) / span_mm[1])
        height = round(max(heights[0], span_mm[1] * scale + 2 * margin))
        return cls(centre_mm[0] - width / 2 / scale, centre_mm[1] + height / 2 / scale, scale, width, height)

    def at(self, points_mm: ArrayLike) -> np.ndarray:
        return (np.asarray(points_mm, float)[..., :2] - [self.left_mm, self.top_mm]) * [self.scale, -self.scale]

    def ring(self, outline: shapely.Polygon) -> np.ndarray:
        return self.at(shapely.get_coordinates(shapely.simplify(outline.exterior, 0.12 / self.scale)))

    def box(self, left_mm: float, bottom_mm: float, right_mm: float, top_mm: float) -> Box:
        (left, top), (right, bottom) = self.at([[left_mm, top_mm], [right_mm, bottom_mm]]).tolist()
        return left, top, right, bottom

    @property
    def window(self) -> shapely.Polygon:
        bottom_mm, right_mm = self.top_mm - self.height / self.scale, self.left_mm + self.width / self.scale
        return shapely.box(self.left_mm, bottom_mm, right_mm, self.top_mm)


def extent_mm(scene: Scene) -> np.ndarray:
    """(2, 2) the corners of the table, and of whatever stands off it."""
    outlines = [shapely.box(0, 0, *scene.table.size_mm), *(thing.outline for thing in scene.things)]
    return shapely.total_bounds(outlines).reshape(2, 2)


def open_picture(scene: Scene, name: str) -> Image.Image:
    try:
        return Image.open(io.BytesIO(scene.asset(name)), formats=("JPEG", "PNG")).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{name}: is not a usable picture ({error}). Capture the table again.") from error


def has_picture(scene: Scene) -> bool:
    return bool(scene.capture and scene.capture.picture)


def table_sheet(scene: Scene, plan: Plan, *, fade: float = 0.0) -> Sheet:
    """The table's own picture, or a plain mat with the pieces filled in. Fading makes room for what is drawn on top."""
    sheet = Sheet(plan.width, plan.height, COLOURS["page"])
    table = plan.box(0, 0, *scene.table.size_mm)
    if scene.capture and scene.capture.picture:
        _lay_picture(sheet, open_picture(scene, scene.capture.picture), table, fade)
        return sheet
    sheet.image(Image.new("RGB", (1, 1), COLOURS["mat"]), _within(table, sheet))
    for piece in sorted(scene.terrain, key=lambda piece: (piece.kind not in AREA_KINDS, piece.top_mm)):
        colour = KIND_COLOURS.get(piece.kind, COLOURS["piece"])
        sheet.area(plan.ring(piece.outline), colour, (0.6 if piece.kind in AREA_KINDS else 1) * (1 - fade / 2))
    return sheet


def _within(box: Box, sheet: Sheet) -> Box:
    left, top, right, bottom = np.clip(box, 0, [sheet.width, sheet.height] * 2).tolist()
    return left, top, right, bottom


def _lay_picture(sheet: Sheet, picture: Image.Image, table: Box, fade: float) -> None:
    shown, per_point = _within(table, sheet), np.divide(picture.size, np.subtract(table[2:], table[:2]))
    crop_px = np.round((np.reshape(shown, (2, 2)) - table[:2]) * per_point).astype(int)
    if (crop_px[1] <= crop_px[0]).any():
        return
    picture = picture.crop(tuple(crop_px.ravel().tolist()))
    if fade:
        picture = picture.point(lambda value: value + fade * (255 - value))
    sheet.image(picture, tuple((crop_px / per_point + table[:2]).ravel().tolist()))


def draw_outlines(sheet: Sheet, scene: Scene, plan: Plan) -> None:
    """Every footprint and base. What detection doubted has a yellow, broken outline."""
    pictured, window = has_picture(scene), plan.window
    for thing in scene.things:
        if not thing.outline.intersects(window):
            continue
        ring = plan.ring(thing.outline)
        if isinstance(thing, Model) and not pictured:
            sheet.area(ring, COLOURS["paper"])
        if thing.doubts:
            sheet.lines([ring], COLOURS["doubt"], 3.6)
            sheet.lines([ring], COLOURS["ink"], 1.2, dash=3, role="doubted")
        else:
            sheet.lines([ring], COLOURS["ink"], 1 if isinstance(thing, Model) else 0.8, cased=pictured)
        if isinstance(thing, Model) and thing.facing_deg and not pictured:
            nose_mm = thing.base.rim_mm[:, 0].max()
            tick_mm = turned([[nose_mm / 2, 0], [nose_mm, 0]], thing.facing_deg, thing.position_mm)
            sheet.lines([plan.at(tick_mm)], COLOURS["ink"], 1.4)


def label_of(thing: Piece | Model, plan: Plan, text: str, colour: str, *, optional: bool = False) -> Label:
    text = shortened(text, LABEL_WIDTH * (1 if optional else 1.5), LABEL_SIZE, True)
    shown = thing.outline & plan.window
    centre_mm, rim_mm = shapely.get_coordinates(
        shapely.maximum_inscribed_circle(shown if shown.area else thing.outline)
    )
    radius = float(np.linalg.norm(rim_mm - centre_mm)) * plan.scale
    roomy = isinstance(thing, Piece) and radius > 1.2 * LABEL_SIZE
    return Label(text, plan.at(centre_mm), 0 if roomy else radius, colour, LABEL_SIZE, optional)


def name_labels(scene: Scene, plan: Plan) -> list[Label]:
    """Every thing's id and name or kind. Models come first, the most hemmed in before the rest."""
    places_mm = np.array([model.position_mm for model in scene.models]).reshape(-1, 2)
    crowding = [-(np.linalg.norm(places_mm - place_mm, axis=1) < 70).sum() for place_mm in places_mm]
    labels = []
    for thing in (*(scene.models[index] for index in np.argsort(crowding, kind="stable")), *scene.terrain):
        name = thing.name or (thing.kind if isinstance(thing, Piece) else "")
        text = shortened(f"{thing.id} {name}".strip(), LABEL_WIDTH, LABEL_SIZE, True)
        colour = COLOURS["paper" if isinstance(thing, Model) else "blocked"]
        labels.append(label_of(thing, plan, *((f"{text} ?", COLOURS["doubt"]) if thing.doubts else (text, colour))))
    return labels


def id_labels(scene: Scene, plan: Plan, leading: Mapping[str, tuple[str, str]]) -> list[Label]:
    """The leading things with their own text and colour; then the ids of others in view, where there is room."""
    window = plan.window
    in_view = {thing.id: thing for thing in (*scene.models, *scene.terrain) if (thing.outline & window).area}
    labels = [label_of(in_view.pop(name), plan, *leading[name]) for name in leading if name in in_view]
    return labels + [label_of(thing, plan, name, COLOURS["paper"], optional=True) for name, thing in in_view.items()]


def draw_scale_bar(sheet: Sheet, x: float, y: float, scale: float, longest: float) -> float:
    """A bar from (x, y) in the inches that most games use, with millimetres beside it. Gives the x after it."""
    inches = max([length for length in SCALE_BAR_INCHES if length * INCH_MM * scale <= longest], default=0.25)
    end, text = x + inches * INCH_MM * scale, f"{inches:g} in \u00b7 {inches * INCH_MM:,.0f} mm"
    right = end + 5 + width_of(text, 10)
    sheet.area(rounded((x - 5, y - 8, right + 5, y + 8), 3), COLOURS["paper"], 0.85)
    sheet.area(corners((x, y - 2, (x + end) / 2, y + 2)), COLOURS["ink"])
    sheet.lines([closed(corners((x, y - 2, end, y + 2)))], COLOURS["ink"], 0.8, role="scale-bar")
    sheet.text(end + 5, y, text, 10)
    return right + 5
