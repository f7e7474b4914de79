"""A sight map over the table. Where places lie above one another, each storey gets its own plan."""

import numpy as np
import shapely
from PIL import Image

from meshlos.comparison.findings import OUTCOMES, SightMap
from meshlos.report import wording
from meshlos.report.drawing.fonts import shortened
from meshlos.report.drawing.labels import place_labels
from meshlos.report.drawing.raster import PIXELS_PER_POINT, pattern_cover
from meshlos.report.drawing.sheet import PATTERN_PITCH, Sheet, circle, closed
from meshlos.report.palette import COLOURS, OUTCOME_LOOKS, Look, ink_on, rgb
from meshlos.report.panels.page import MARGIN, draw_heading, swatch
from meshlos.report.panels.plan import Plan, draw_outlines, draw_scale_bar, id_labels, table_sheet
from meshlos.scene import Scene

WIDTH = 640.0
INSET_WIDTH = 152.0
MOST_INSETS = 12
# Agreement is split into light and shade, which shows the shadows that the terrain casts.
LOOKS = (
    Look("Agree: in sight", "", COLOURS["paper"]),
    *(OUTCOME_LOOKS[outcome] for outcome in OUTCOMES[1:]),
    Look("Agree: out of sight", "", COLOURS["shade"]),
)
KEY_ORDER = (0, len(OUTCOMES), *range(1, len(OUTCOMES)))
OPACITIES = np.array([0.5, *[0.85] * (len(OUTCOMES) - 1), 0.8])


def storeys(sight_map: SightMap) -> np.ndarray:
    """(n,) for each place, how many others lie above it."""
    cells = _cells(sight_map)
    order = np.lexsort((-sight_map.places_mm[:, 2], cells[:, 1], cells[:, 0]))
    first = np.r_[True, np.diff(cells[order], axis=0).any(axis=1)]
    below = np.empty(len(order), int)
    below[order] = np.arange(len(order)) - np.flatnonzero(first)[np.cumsum(first) - 1]
    return below


def layer_image(sight_map: SightMap, plan: Plan, storey: int = 0) -> Image.Image:
    """RGBA, covering the plan; clear where nothing can stand."""
    cells, chosen = _cells(sight_map), storeys(sight_map) == storey
    grid = np.full(cells.max(axis=0)[::-1] + 3, len(LOOKS))  # with an empty border
    grid[cells[chosen, 1] + 1, cells[chosen, 0] + 1] = _look_indices(sight_map)[chosen]
    corner_mm = sight_map.places_mm[:, :2].min(axis=0) - 1.5 * sight_map.cell_mm
    width_px, height_px = round(plan.width * PIXELS_PER_POINT), round(plan.height * PIXELS_PER_POINT)
    x_mm = plan.left_mm + (np.arange(width_px) + 0.5) / PIXELS_PER_POINT / plan.scale - corner_mm[0]
    y_mm = plan.top_mm - (np.arange(height_px) + 0.5) / PIXELS_PER_POINT / plan.scale - corner_mm[1]
    rows, columns = (
        np.clip(along_mm // sight_map.cell_mm, 0, count - 1).astype(int)
        for along_mm, count in zip((y_mm, x_mm), grid.shape, strict=True)
    )
    looks = grid.astype(np.uint8)[rows][:, columns]
    colours = [(*rgb(look.colour), 255 * opacity) for look, opacity in zip(LOOKS, OPACITIES, strict=True)]
    pixels = np.array([*colours, (0, 0, 0, 0)], np.uint8)[looks]
    for index, look in enumerate(LOOKS):
        if look.pattern and (here := looks == index).any():
            pitch_px = round(PATTERN_PITCH * PIXELS_PER_POINT)
            cover = pattern_cover(look.pattern, width_px, height_px, pitch_px)[here][:, None] * (0.55 / 255)
            pixels[here, :3] = rgb(look.colour) + cover * np.subtract(rgb(ink_on(look.colour)), rgb(look.colour))
    return Image.fromarray(pixels)


def layer_sheet(scene: Scene, sight_map: SightMap, storey: int) -> Sheet:
    """The colours alone, from edge to edge of the table."""
    width_mm, depth_mm = scene.table.size_mm
    scale = WIDTH / max(width_mm, depth_mm)
    plan = Plan(0, depth_mm, scale, width_mm * scale, depth_mm * scale)
    sheet = Sheet(plan.width, plan.height, None)
    sheet.image(layer_image(sight_map, plan, storey), sheet.box)
    return sheet


def map_plan(scene: Scene, sight_map: SightMap, width: float = WIDTH) -> Sheet:
    """The top storey, then close-ups of what lies under floors, roofs and arches."""
    plan = Plan.fitting([(0, 0), scene.table.size_mm], width, (120, width), 6)
    sheet = Sheet(width, 0)
    table = _storey_sheet(scene, sight_map, plan, 0)
    draw_scale_bar(sheet, 5, sheet.inset(table, 0, 0) + 13, plan.scale, 110)
    sheet.text(width, plan.height + 13, "Uncoloured: nowhere to stand", 11, COLOURS["muted"], anchor="end")
    sheet.height = plan.height + 24

    across, insets = max(int(width // INSET_WIDTH), 1), _insets(scene, sight_map)
    for index, (caption, inset) in enumerate(insets[:MOST_INSETS]):
        x, y = index % across * (INSET_WIDTH + 10), plan.height + 30 + index // across * (inset.height + 26)
        sheet.paragraph(x, y, INSET_WIDTH, caption, 11, bold=True)
        sheet.height = sheet.inset(inset, x, y + 17) + 4
    if len(insets) > MOST_INSETS:
        more = f"{wording.counted(len(insets) - MOST_INSETS, 'smaller covered area')} count in the shares too."
        sheet.height = sheet.paragraph(0, sheet.height, width, more, 11, COLOURS["muted"])
    return sheet


def shares(sight_map: SightMap) -> list[tuple[Look, float]]:
    """The key's rows."""
    counts = np.bincount(_look_indices(sight_map), minlength=len(LOOKS))
    return [(LOOKS[index], float(counts[index] / counts.sum())) for index in KEY_ORDER if counts[index]]


def map_page(scene: Scene, sight_map: SightMap, game: str) -> Sheet:
    page = Sheet(WIDTH + 2 * MARGIN, 0)
    title = f"{wording.map_title(sight_map, wording.labels_of(scene))}: {game} against true sight"
    y = draw_heading(page, scene, title, wording.map_summary(sight_map))
    rows = shares(sight_map)
    for index, (look, share) in enumerate(rows):
        x, middle = MARGIN + index % 3 * WIDTH / 3, y + 8 + index // 3 * 20
        page.inset(swatch(look), x, middle - 6)
        page.text(x + 60, middle, f"{share:.1%}", 12.5, bold=True, anchor="end")
        page.text(x + 65, middle, look.label, 12.5)
    y += 20 * ((len(rows) + 2) // 3) + 4
    page.height = page.inset(map_plan(scene, sight_map), MARGIN, round(y)) + 8
    return page


def _cells(sight_map: SightMap) -> np.ndarray:
    places_mm = sight_map.places_mm[:, :2]
    return np.round((places_mm - places_mm.min(axis=0)) / sight_map.cell_mm).astype(int)


def _look_indices(sight_map: SightMap) -> np.ndarray:
    return np.where(
        (sight_map.outcomes == OUTCOMES.index("agree")) & ~sight_map.seen, len(OUTCOMES), sight_map.outcomes
    )


def _storey_sheet(scene: Scene, sight_map: SightMap, plan: Plan, storey: int) -> Sheet:
    sheet = table_sheet(scene, plan, fade=0.25)
    sheet.image(layer_image(sight_map, plan, storey), sheet.box)
    draw_outlines(sheet, scene, plan)
    if storey:
        return sheet
    party = [model for model in scene.models if sight_map.model in (model.id, scene.unit_of(model.id).id)]
    for model in party:
        sheet.area(plan.ring(model.outline), COLOURS["ink"])
        sheet.lines([closed(circle(plan.at(model.position_mm), 14))], COLOURS["ink"], 1.6, cased=True)
    part = "target" if sight_map.reverse else "shooter"
    tags = {model.id: (f"{sight_map.model} {part}", COLOURS["ink"]) for model in party[:1]}
    tags |= {piece.id: (piece.id, COLOURS["paper"]) for piece in scene.terrain}
    place_labels(sheet, id_labels(scene, plan, tags))
    return sheet


def _insets(scene: Scene, sight_map: SightMap) -> list[tuple[str, Sheet]]:
    """One for each covered area on each storey, the largest first."""
    below, areas = storeys(sight_map), []
    for storey in range(1, below.max() + 1):
        places = shapely.multipoints(sight_map.places_mm[below == storey, :2])
        areas += [(part, storey) for part in shapely.get_parts(places.buffer(2 * sight_map.cell_mm, quad_segs=1))]
    insets = []
    for area, storey in sorted(areas, key=lambda item: -item[0].area):
        over = max(scene.terrain, key=lambda piece: (piece.outline & area).area, default=None)
        name = shortened(over.id, 60, 11, True) if over else "a roof"
        caption = f"Under {name}" + (f", {storey} floors down" if storey > 1 else "")
        plan = Plan.fitting(shapely.get_coordinates(area.buffer(20)), INSET_WIDTH, (100, 100), 2)
        insets.append((caption, _storey_sheet(scene, sight_map, plan, storey)))
    return insets
